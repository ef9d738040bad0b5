"""Runs a program as a reviewer or a validator."""

import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, BinaryIO, NamedTuple

import msgspec

from checkrein.review.findings.agents import agent_result
from checkrein.review.findings.answers import json_values
from checkrein.review.findings.reader import MAX_FINDINGS_BYTES
from checkrein.reviewers.answer import Answer, failed
from checkrein.reviewers.config import ModelOrCommand
from checkrein.reviewers.spending import Allowance, Spent
from checkrein.text import flattened, shortened

_POLL_SECONDS = 0.05
_ERROR_LINE = re.compile(r"^(?:error|fatal)\b.*", re.IGNORECASE | re.MULTILINE)


class Output(NamedTuple):
    text: str = ""
    errors: str = ""
    status: int | None = None
    cut_short: str | None = None
    """Why it has no exit status."""

    @property
    def ending(self) -> str:
        """A clause that says how it failed."""
        if self.status is None:
            return str(self.cut_short)
        how = f"it exited with status {self.status}" if self.status > 0 else f"it was killed by signal {-self.status}"
        # Many programs follow the cause with their usage, or with a hint to try --help.
        cause = (_ERROR_LINE.findall(self.errors) or [self.errors.strip().rpartition("\n")[2]])[-1].strip()
        return f"{how} ({shortened(cause, 300)})" if cause else how


class Shell(NamedTuple):
    """Where commands run."""

    root: Path
    environment: Mapping[str, str]
    stop: threading.Event


class PaidCommands:
    """A command's cost is known only if it says, so the dearest run so far stands for the next."""

    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self.dearest = 0.0

    def ask(self, config: ModelOrCommand, given: bytes, prompt: str, shell: Shell) -> Answer:
        with self._allowance.reserve(Spent(cost=self.dearest)) as charge:
            answer = _answer_in(run_command(config, given, prompt, shell))
            self.dearest = max(self.dearest, answer.spent.cost or 0)
            charge(Spent(cost=answer.spent.cost or 0))
        return answer


def run_command(config: ModelOrCommand, given: bytes, prompt: str, shell: Shell) -> Output:
    """`given` is its standard input."""
    # Files rather than pipes, so that nothing waits on a program that doesn't read or on a child that it left behind.
    with tempfile.TemporaryDirectory(prefix="checkrein-") as name:
        folder = Path(name)
        (folder / "in").write_bytes(given)
        (folder / "prompt.md").write_text(prompt, encoding="utf-8", errors="replace")
        with (
            (folder / "in").open("rb") as stdin,
            (folder / "out").open("w+b") as out,
            (folder / "err").open("w+b") as err,
        ):
            try:
                process = subprocess.Popen(
                    config.command or "",
                    shell=isinstance(config.command, str),
                    cwd=shell.root,
                    env={**shell.environment, "CHECKREIN_PROMPT_FILE": str(folder / "prompt.md")},
                    stdin=stdin,
                    stdout=out,
                    stderr=err,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                return Output(cut_short=f"it can't be run: {getattr(error, 'strerror', error)}")
            if why := _watch(process, config.timeout_seconds, (out, err), shell.stop):
                return Output(cut_short=why)
            return Output(_text_of(out), _text_of(err), process.returncode)


def _answer_in(output: Output) -> Answer:
    # When Gemini CLI fails, its envelope is the last thing on standard error.
    last_envelope = output.errors[output.errors.rfind("\n{\n") + 1 :] if output.status else ""
    printed = output.text.strip() or last_envelope
    agent = agent_result(json_values(printed)[0])
    if agent is None:
        spent = Spent(cost=_stated_cost(output.text))
        return Answer(output.text, spent=spent) if output.status == 0 else failed(output.ending, output.text, spent)
    spent = Spent(agent.input_tokens, agent.output_tokens, agent.cost)
    if agent.failure:
        return failed(f"the agent failed ({flattened(agent.failure, 300)})", output.text, spent)
    return Answer(agent.text, spent=spent) if output.status == 0 else failed(output.ending, output.text, spent)


class _Priced(msgspec.Struct):
    cost: Annotated[float, msgspec.Meta(ge=0)]


def _stated_cost(output: str) -> float | None:
    """In US dollars, from an answer such as `{"findings": [], "cost": 0.02}`."""
    try:
        return msgspec.json.decode(output, type=_Priced).cost
    except (msgspec.DecodeError, RecursionError):
        return None


def _watch(
    process: subprocess.Popen[bytes], seconds: float, outputs: tuple[BinaryIO, ...], stop: threading.Event
) -> str | None:
    """Waits for its end, ends all that it started, and says why if it was cut short."""
    deadline = time.monotonic() + seconds
    waiter = threading.Thread(target=process.wait, daemon=True)  # A wait with a timeout polls, and wakes late.
    waiter.start()
    try:
        while True:
            waiter.join(_POLL_SECONDS)
            if any(os.fstat(file.fileno()).st_size > MAX_FINDINGS_BYTES for file in outputs):
                return f"it printed more than {MAX_FINDINGS_BYTES // 2**20} MiB"
            if not waiter.is_alive():
                return None
            if stop.is_set() or time.monotonic() > deadline:
                return "it was interrupted" if stop.is_set() else f"it timed out after {seconds:g} seconds"
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        waiter.join()


def _text_of(file: BinaryIO) -> str:
    file.seek(0)
    return file.read(MAX_FINDINGS_BYTES).decode("utf-8-sig", errors="replace")
