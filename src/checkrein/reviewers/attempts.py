"""Asks reviewers and validators side by side, and keeps what each of them said and spent."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, NamedTuple

from checkrein.errors import BadInput
from checkrein.review.findings.finding import Finding
from checkrein.reviewers.answer import Answer, failed
from checkrein.reviewers.secrets import without_secrets
from checkrein.reviewers.spending import OverLimit


class Attempt(NamedTuple):
    """One reviewer's work on the diff or on one part of it, or the validator's on one finding."""

    reviewer: str
    part: str | None
    answer: Answer
    findings: list[Finding]
    seconds: float
    over_limit: bool = False
    outcome: str | None = None
    """What came of it, where that isn't a number of findings."""

    @property
    def doubt(self) -> str | None:
        what = f"its review of {self.part}" if self.part else "its review"
        return self.answer.failure and f"{self.reviewer} didn't finish {what}: {self.answer.failure}."

    def as_json(self) -> dict[str, Any]:
        about = {"reviewer": self.reviewer, "part": self.part, "failure": self.answer.failure}
        return about | {"findings": len(self.findings), "seconds": round(self.seconds, 3)} | self.answer.spent.as_json()


class Task(NamedTuple):
    reviewer: str
    part: str | None
    ask: Callable[[], Answer]
    read: Callable[[Attempt], Attempt]
    """Fills in what the answer's text says."""


Progress = Callable[[Attempt, int, int], None]
"""Told of each attempt as it ends, with how many have ended and how many there are."""


def attempt_all(tasks: Sequence[Task], parallel: int, stop: threading.Event, progress: Progress) -> list[Attempt]:
    pool = ThreadPoolExecutor(parallel)
    try:
        futures = [pool.submit(_attempt, task) for task in tasks]
        for ended, future in enumerate(as_completed(futures), 1):
            progress(future.result(), ended, len(tasks))
        return [future.result() for future in futures]
    except BaseException:
        stop.set()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def unusable(attempt: Attempt, why: str) -> Attempt:
    return attempt._replace(answer=failed(why, attempt.answer.text, attempt.answer.spent), findings=[])


def _attempt(task: Task) -> Attempt:
    started, attempt = time.monotonic(), Attempt(task.reviewer, task.part, Answer(), [], 0)
    try:
        answer = task.ask()
        failure = answer.failure and without_secrets(answer.failure)
        attempt = attempt._replace(answer=answer._replace(text=without_secrets(answer.text), failure=failure))
        if answer.is_usable and answer.text.strip():
            attempt = task.read(attempt)
        elif answer.failure is None:
            attempt = unusable(attempt, "it printed nothing")
    except OverLimit as error:
        return unusable(attempt, error.message)._replace(over_limit=True)
    except BadInput as error:
        attempt = unusable(attempt, error.message.rstrip("."))
    return attempt._replace(seconds=time.monotonic() - started)
