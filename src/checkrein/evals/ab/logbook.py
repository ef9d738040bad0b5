"""The folder in which an A/B keeps each run as it ends, so that an interruption loses none."""

import fcntl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TypeVar

import msgspec

from checkrein.errors import BadInput
from checkrein.evals.ab.results import FORMAT, Plan, Result, Run

Document = TypeVar("Document")

PLAN, RUNS = "plan.json", "runs.jsonl"


class Logbook:
    def __init__(self, result: Result, file: BinaryIO) -> None:
        self.result, self._file = result, file
        self._writing = threading.Lock()

    def add(self, run: Run) -> None:
        with self._writing:
            self._file.write(msgspec.json.encode(run) + b"\n")
            self._file.flush()
            self.result.runs.append(run)


@contextmanager
def open_logbook(folder: Path, plan: Plan, *, same_seed: bool = False) -> Iterator[Logbook]:
    """If the folder has the same plan already, its runs are taken up. Its seed is too, unless that must be the same."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / RUNS).open("a+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BadInput(f"Another A/B is writing to {folder}.") from None
        if not (folder / PLAN).exists():
            file.truncate(0)
            (folder / f"{PLAN}.new").write_bytes(msgspec.json.encode(plan))
            (folder / f"{PLAN}.new").replace(folder / PLAN)
        result = read_result(folder)
        differences = plan.differences_from(result.plan)
        differences += ["number of repeats"] * (plan.repeats != result.plan.repeats)
        differences += ["seed"] * (same_seed and plan.seeds != result.plan.seeds)
        if differences:
            raise BadInput(f"{folder} holds an A/B with another {', '.join(differences)}. Give another --out.")
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)
        yield Logbook(result, file)


def read_result(path: Path) -> Result:
    """Of an A/B's folder, or any file in it."""
    folder = path.parent if path.is_file() else path
    plan = read_plan(folder)
    *whole_lines, _cut_short = _read(folder / RUNS).split(b"\n")
    runs = [_decode(line, Run, folder / RUNS) for line in whole_lines if line.strip()]
    defects = {case.id: {defect.key for defect in case.defects} for case in plan.cases}
    if any(
        defects.get(run.case) != set(run.catches) or not 0 <= run.repeat < plan.repeats for run in runs if run.is_whole
    ):
        raise BadInput(f"{folder / RUNS} has runs that aren't of {PLAN}.")
    return Result(plan, runs)


def read_plan(folder: Path) -> Plan:
    plan = _decode(_read(folder / PLAN), Plan, folder / PLAN)
    if plan.format != FORMAT or len(plan.arms) != 2:
        raise BadInput(f"{folder} was written by another release of Checkrein, in format {plan.format}.")
    return plan


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInput(f"{path} can't be read: {error.strerror}. A result is the --out folder of eval ab.") from None


def _decode(content: bytes, form: type[Document], path: Path) -> Document:
    try:
        return msgspec.json.decode(content, type=form)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"{path} isn't as eval ab writes it: {error}.") from None
