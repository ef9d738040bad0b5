"""Runs a program as a reviewer."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, BinaryIO

import msgspec

from checkrein.review.findings.reader import MAX_FINDINGS_BYTES
from checkrein.reviewers.answer import Answer, failed
from checkrein.reviewers.config import Reviewer
from checkrein.text import shortened

_POLL_SECONDS = 0.05
_STDERR_TAIL = 2000


def run_command(
    reviewer: Reviewer, diff: bytes, prompt: str, root: Path, environment: Mapping[str, str], stop: threading.Event
) -> tuple[Answer, int | None]:
    """Also returns the exit status, if there is one."""
    # Files rather than pipes, so that nothing waits on a program that doesn't read or on a child that it left behind.
    with tempfile.TemporaryDirectory(prefix="checkrein-") as name:
        folder = Path(name)
        (folder / "diff").write_bytes(diff)
        (folder / "prompt.md").write_text(prompt, encoding="utf-8")
        with (
            (folder / "diff").open("rb") as given,
            (folder / "out").open("w+b") as out,
            (folder / "err").open("w+b") as err,
        ):
            try:
                process = subprocess.Popen(
                    reviewer.command or "",
                    shell=isinstance(reviewer.command, str),
                    cwd=root,
                    env={**environment, "CHECKREIN_PROMPT_FILE": str(folder / "prompt.md")},
                    stdin=given,
                    stdout=out,
                    stderr=err,
                    start_new_session=True,
                )
            except (OSError, ValueError) as error:
                return failed(f"it can't be run: {getattr(error, 'strerror', error)}"), None
            if why := _watch(process, reviewer.timeout_seconds, (out, err), stop):
                return failed(why), None
            out.seek(0)
            text, status = out.read(MAX_FINDINGS_BYTES).decode("utf-8-sig", errors="replace"), process.returncode
            if status == 0 or (status == 1 and reviewer.linter and text.strip()):
                return Answer(text), status
            ending = f"it exited with status {status}" if status > 0 else f"it was killed by signal {-status}"
            return failed(ending + _last_words(err), text), status


class _Priced(msgspec.Struct):
    cost: Annotated[float, msgspec.Meta(ge=0)]


def stated_cost(output: str) -> float | None:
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


def _last_words(stderr: BinaryIO) -> str:
    stderr.seek(max(0, stderr.seek(0, os.SEEK_END) - _STDERR_TAIL))
    last = stderr.read().decode(errors="replace").strip().rpartition("\n")[2]
    return f" ({shortened(last, 300)})" if last else ""
