"""Runs reviewers side by side on one change, and sends what they find through the gate."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from checkrein.errors import BadInput
from checkrein.review.checkout import Checkout
from checkrein.review.diff.file import Diff
from checkrein.review.diff.parser import parse_diff
from checkrein.review.findings.finding import Finding
from checkrein.review.findings.from_linters import levels_down_to
from checkrein.review.findings.reader import read_findings
from checkrein.review.gate import gate_review
from checkrein.review.prepare import numbered_diff
from checkrein.review.verdict import Report
from checkrein.reviewers import prompts
from checkrein.reviewers.answer import Answer, failed
from checkrein.reviewers.command import run_command, stated_cost
from checkrein.reviewers.config import ReviewConfig
from checkrein.reviewers.parts import hidden_text, split
from checkrein.reviewers.secrets import reviewers_environment, without_secrets
from checkrein.reviewers.spending import Allowance, OverLimit, Spent


class Attempt(NamedTuple):
    """One reviewer's work on the diff, or on one part of it."""

    reviewer: str
    part: str | None
    answer: Answer
    findings: list[Finding]
    seconds: float
    over_limit: bool = False

    @property
    def doubt(self) -> str | None:
        what = f"its review of {self.part}" if self.part else "its review"
        return self.answer.failure and f"{self.reviewer} didn't finish {what}: {self.answer.failure}."

    def as_json(self) -> dict[str, Any]:
        about = {"reviewer": self.reviewer, "part": self.part, "failure": self.answer.failure}
        return about | {"findings": len(self.findings), "seconds": round(self.seconds, 3)} | self.answer.spent.as_json()


class Review(NamedTuple):
    report: Report
    attempts: list[Attempt]
    gaps: list[str]
    """What went unreviewed, and why."""

    @property
    def spent(self) -> Spent:
        return sum((attempt.answer.spent for attempt in self.attempts), Spent())


class _Task(NamedTuple):
    reviewer: str
    part: str | None
    ask: Callable[[], Answer]


Progress = Callable[[Attempt, int, int], None]
"""Told of each attempt as it ends, with how many have ended and how many there are."""


class Panel:
    def __init__(
        self,
        config: ReviewConfig,
        prompt_texts: Sequence[str | None],
        allowance: Allowance | None = None,
        token_variables: Collection[str] = (),
    ) -> None:
        """`prompt_texts` has each reviewer's prompt, or None for the shipped one."""
        if not config.reviewers:
            raise BadInput("Name a reviewer, with --command, --linter or --model, or in .checkrein/review.toml.")
        self._config = config
        self._levels = levels_down_to(config.block_on)
        self._instructions = [prompts.instructions(text) for text in prompt_texts]
        self._names = list(_numbered_apart([reviewer.title for reviewer in config.reviewers]))
        self._environment = reviewers_environment(token_variables)
        self._models = {}
        self._allowance = allowance or Allowance(config.max_cost, config.max_tokens)
        self.dearest = 0.0
        for name, reviewer in zip(self._names, config.reviewers, strict=True):
            if reviewer.model:
                from checkrein.reviewers.model import Model

                self._models[name] = Model(reviewer, self._allowance)
        self.stop = threading.Event()

    def review(
        self,
        diff: bytes,
        checkout: Checkout,
        description: str = "",
        progress: Progress = lambda *_: None,
        variables: Mapping[str, str] | None = None,
    ) -> Review:
        """`variables` are added to a command's environment."""
        parsed = parse_diff(diff, checkout)
        doubts = [
            f"{path} went unreviewed: it is text, but the diff calls it binary."
            for path in hidden_text(parsed, checkout)
        ]
        tasks: list[_Task] = []
        for name, reviewer, told in zip(self._names, self._config.reviewers, self._instructions, strict=True):
            if reviewer.model:
                parts, too_wide = split(parsed, reviewer.part_characters)
                doubts += [f"{name} didn't see all of {path}: a line is too long for one part." for path in too_wide]
                for number, part in enumerate(parts, 1):
                    question = prompts.question(part.text, description)
                    ask = partial(self._models[name].ask, told, question, prompts.FINDINGS_SCHEMA)
                    tasks.append(_Task(name, f"part {number} ({part.title})" if len(parts) > 1 else None, ask))
            else:
                prompt = f"{told}\n\n{prompts.question(''.join(numbered_diff(parsed)), description)}\n"
                environment, root = {**self._environment, **(variables or {})}, checkout.root or Path.cwd()
                run = partial(run_command, reviewer, diff, prompt, root, environment, self.stop)
                tasks.append(_Task(name, None, partial(self._lint if reviewer.linter else self._pay_for, run)))
        attempts = self._attempt_all(tasks, progress)
        doubts += filter(None, (attempt.doubt for attempt in attempts))
        return self._gate(parsed, checkout, attempts, doubts)

    def _pay_for(self, run: Callable[[], tuple[Answer, int | None]]) -> Answer:
        """A command's cost is known only if it says, so the dearest so far stands for the next."""
        with self._allowance.reserve(Spent(cost=self.dearest)) as charge:
            answer, _ = run()
            cost = stated_cost(answer.text)
            self.dearest = max(self.dearest, cost or 0)
            charge(Spent(cost=cost or 0))
        return answer._replace(spent=Spent(cost=cost))

    def _lint(self, run: Callable[[], tuple[Answer, int | None]]) -> Answer:
        answer, status = run()
        if answer.failure:
            return answer
        if not answer.text.strip():
            return Answer("[]")
        if status == 1 and not read_findings(answer.text, self._levels):
            return failed("it exited with status 1, and reported nothing", answer.text)
        return answer

    def _attempt_all(self, tasks: Sequence[_Task], progress: Progress) -> list[Attempt]:
        pool = ThreadPoolExecutor(self._config.parallel)
        try:
            futures = [pool.submit(self._attempt, task) for task in tasks]
            for ended, future in enumerate(as_completed(futures), 1):
                progress(future.result(), ended, len(tasks))
            return [future.result() for future in futures]
        except BaseException:
            self.stop.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def _attempt(self, task: _Task) -> Attempt:
        started, findings, answer = time.monotonic(), [], Answer()
        try:
            answer = task.ask()
            failure = answer.failure and without_secrets(answer.failure)
            answer = answer._replace(text=without_secrets(answer.text), failure=failure)
            if answer.is_usable and answer.text.strip():
                findings = read_findings(answer.text, self._levels)
            elif answer.failure is None:
                answer = failed("it printed nothing", spent=answer.spent)
        except OverLimit as error:
            return Attempt(task.reviewer, task.part, failed(error.message), [], 0, over_limit=True)
        except BadInput as error:
            answer = failed(error.message.rstrip("."), answer.text, answer.spent)
        if not answer.failure and findings and all(finding.problem for finding in findings):
            answer, findings = failed(f"its answer can't be read: {findings[0].problem}", answer.text, answer.spent), []
        return Attempt(task.reviewer, task.part, answer, findings, time.monotonic() - started)

    def _gate(self, diff: Diff, checkout: Checkout, attempts: list[Attempt], doubts: list[str]) -> Review:
        findings = [one._replace(reviewer=attempt.reviewer) for attempt in attempts for one in attempt.findings]
        if len(self._names) > 1:
            findings = [one._replace(id=f"{one.reviewer}/{one.id}") for one in findings]
        ids = _numbered_apart([finding.id for finding in findings])
        named = [finding._replace(id=id_) for finding, id_ in zip(findings, ids, strict=True)]
        gate = partial(gate_review, diff, named, root=checkout, anchoring=self._config.anchoring)
        report = gate(doubts=doubts)
        strays = list(_about_no_real_file(attempts, report))
        return Review(gate(doubts=doubts + strays) if strays else report, attempts, doubts + strays)


def _about_no_real_file(attempts: Sequence[Attempt], report: Report) -> Iterator[str]:
    """A weak model may only echo the form of the answer, which is then no sign that it read anything."""
    decisions = iter(report.decisions)
    for attempt in attempts:
        own = list(islice(decisions, len(attempt.findings)))
        if own and all(one.rule == "unknown_path" and not one.finding.from_linter for one in own):
            yield f"{attempt.reviewer} named only files that don't exist, so it may not have read the change."


def _numbered_apart(names: Sequence[str]) -> Iterator[str]:
    seen: Counter[str] = Counter()
    for name in names:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}#{seen[name]}"
