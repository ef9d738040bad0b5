"""A workspace's capture, beside snapshots by `git add -A && git write-tree` into a separate repository."""

import itertools
import json
import os
import random
import resource
import shutil
import statistics
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.measure import Ratio
from checkrein.app.installation import Installation
from checkrein.app.locations import Locations
from checkrein.workspaces.config import WorkspaceConfig
from checkrein.workspaces.workspace import Workspace

ROUNDS = 15


def make_tree(root: Path, files: int, mean_bytes: int) -> None:
    """Each file is a different stretch of Python's standard library, twenty to a folder."""
    library = Path(sysconfig.get_path("stdlib"))
    text = b"".join(path.read_bytes() for path in sorted([*library.glob("*.py"), *library.glob("[a-r]*/*.py")]))
    chance = random.Random(1)
    for number in range(files):
        folder = root / f"package{number // 1000}" / f"part{number // 20 % 50}"
        if number % 20 == 0:
            folder.mkdir(parents=True)
        start, size = chance.randrange(len(text)), int(chance.expovariate(1 / mean_bytes))
        (folder / f"module{number}.py").write_bytes(text[start : start + size])


def processor_seconds(*pids: int) -> float:
    """Of this process, the children that it has waited for, and all the threads of those named."""
    spent = resource.getrusage(resource.RUSAGE_CHILDREN)
    others = sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)  # Linux's id for a process's processor clock.
    return time.process_time() + spent.ru_utime + spent.ru_stime + others


def timed(work: Callable[[], object], *pids: int) -> tuple[float, float]:
    clock, processor = time.perf_counter(), processor_seconds(*pids)
    work()
    return time.perf_counter() - clock, processor_seconds(*pids) - processor


def both_ratios(name: str, ours: tuple[float, ...], theirs: tuple[float, ...], target: float) -> Iterator[Ratio]:
    for how, measured, baseline in zip(("elapsed", "processor"), ours, theirs, strict=True):
        yield Ratio(f"{name}, {how}", measured, baseline, target)


def megabytes(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


class Bench:
    def __init__(self, folder: Path, files: int, mean_bytes: int) -> None:
        self.folder, self.root, self.files = folder, folder / "project", files
        make_tree(self.root, files, mean_bytes)
        (folder / "store").mkdir()
        self.locations = Locations(f"sqlite:///{folder}/store/store.db", None, folder / "key")
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "LOGNAME": "bench"}
        self.environment |= {"CHECKREIN_STORE": self.locations.store_url(), "CHECKREIN_KEY_FILE": str(folder / "key")}
        self.sh("git init -q . && git init -q --bare ../snapshots")

    def sh(self, command: str, given: str = "") -> None:
        subprocess.run(
            command,
            shell=True,
            cwd=self.root,
            env=self.environment,
            input=given.encode(),
            check=True,
            capture_output=True,
        )

    def snapshot(self) -> None:
        self.sh("export GIT_DIR=../snapshots GIT_WORK_TREE=.; git add -A && git write-tree")

    def first_capture(self) -> Iterator[Ratio]:
        theirs = timed(self.snapshot)
        with (
            Installation(self.locations) as app,
            closing(Workspace(self.root, app.content, WorkspaceConfig())) as workspace,
        ):
            ours = timed(lambda: workspace.wait_ready(3600))
        name = f"First capture of {self.files:,} files"
        yield from both_ratios(name, ours, theirs, 0.6)
        yield Ratio(f"{name}, size", megabytes(self.folder / "store"), megabytes(self.folder / "snapshots"), 1, "MB")

    def hooks(self, target: float) -> Iterator[Ratio]:
        self.sh(f"{sys.executable} -m checkrein hooks install claude-code")
        try:
            yield from self._hooks(target)
        finally:
            self.sh(f"{sys.executable} -m checkrein hooks stop")

    def _hooks(self, target: float) -> Iterator[Ratio]:
        settings = json.loads(next(self.root.glob(".claude/settings*.json")).read_text())
        command, calls = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"], itertools.count()

        def edit() -> None:
            (self.root / "package0/part0/module0.py").write_text(f"number = {next(calls)}\n")

        def with_hooks() -> None:
            call = {"session_id": "bench", "cwd": str(self.root), "tool_name": "Bash", "tool_use_id": str(next(calls))}
            call["tool_input"] = {"command": "sed -i s/a/b/ package0/part0/module0.py"}
            self.sh(command, json.dumps(call | {"hook_event_name": "PreToolUse"}))
            edit()
            self.sh(command, json.dumps(call | {"hook_event_name": "PostToolUse"}))

        def with_git() -> None:
            self.snapshot()
            edit()
            self.snapshot()

        for attempts_left in reversed(range(10)):  # A call is turned away while the resident process is starting.
            try:
                with_hooks()
                break
            except subprocess.CalledProcessError as error:
                if not attempts_left:
                    sys.exit(error.stderr.decode())
        resident = int(next(self.folder.glob(".local/state/checkrein/hooks/*/lock")).read_text())
        rounds = [(timed(with_hooks, resident), timed(with_git)) for _ in range(ROUNDS)]
        ours, theirs = (tuple(map(statistics.median, zip(*side, strict=True))) for side in zip(*rounds, strict=True))
        yield from both_ratios(f"Both hooks of one edit in {self.files:,} files", ours, theirs, target)
        status = dict(line.split(":", 1) for line in Path(f"/proc/{resident}/status").read_text().splitlines())
        for name, field in (("memory", "VmRSS"), ("peak memory", "VmHWM")):
            yield Ratio(f"Resident {name} at {self.files:,} files", int(status[field].split()[0]) / 976.6, 250, 1, "MB")


def large_file_edits(folder: Path) -> Ratio:
    """Of random bytes, which no compression helps."""
    (root := folder / "project").mkdir(parents=True)
    chance = random.Random(1)
    (file := root / "data").write_bytes(data := chance.randbytes(20_000_000))
    with (
        Installation(Locations(f"sqlite:///{folder}/store.db", None, folder / "key")) as app,
        closing(Workspace(root, app.content, WorkspaceConfig())) as workspace,
    ):
        workspace.wait_ready(3600)
        size = app.content.size()
        for change_id in range(1, 51):
            workspace.begin(change_id)
            at = chance.randrange(len(data))
            file.write_bytes(data := data[:at] + b"a small edit" + data[at:])
            workspace.finish(change_id)
        return Ratio("Growth by fifty small edits to a 20 MB file", (app.content.size() - size) / 1e6, 10, 1, "MB")


def run(folder: Path) -> Iterator[Ratio]:
    folder = folder.resolve()
    yield large_file_edits(folder / "large")
    for files, mean_bytes, target in ((15_000, 10_000, 0.7), (150_000, 2_000, 0.1)):
        bench = Bench(folder / str(files), files, mean_bytes)
        yield from bench.first_capture()
        yield from bench.hooks(target)
        shutil.rmtree(bench.folder)
