"""The whole `checkrein review gate` process, beside a process in which unidiff only parses the same diff."""

import json
import os
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import Ratio, take_turns

GATE = [str(Path(sys.executable).with_name("checkrein")), "review", "gate", "--format", "json"]
UNIDIFF = [sys.executable, "-c", "import sys, unidiff; unidiff.PatchSet.from_filename(sys.argv[1])"]
NOUNS = ["user", "order", "cache", "token", "queue", "batch", "retry", "limit", "price", "stock", "route", "event"]


def code_line(rng: random.Random) -> str:
    result, function, argument = (f"{rng.choice(NOUNS)}_{rng.choice(NOUNS)}{rng.randrange(40)}" for _ in range(3))
    return rng.choice(
        [f"    {result} = self.{function}({argument})", f"    if {result} is None:", "        return None"]
    )


def write_change(folder: Path, files: int, hunks: int, findings: int) -> Path:
    """Each hunk is ten lines of diff. Half of the findings have a quote, and most have a wrong line."""
    rng, diff, remarks = random.Random(1), [], []
    (folder / "root").mkdir(parents=True)
    for number in range(files):
        path, content = f"module_{number}.py", []
        diff += [f"diff --git a/{path} b/{path}", "index 1111111..2222222 100644", f"--- a/{path}", f"+++ b/{path}"]
        for hunk in range(hunks):
            lines = [code_line(rng) for _ in range(10)]
            diff.append(f"@@ -{hunk * 9 + 1},7 +{hunk * 10 + 1},8 @@")
            diff += [f" {line}" for line in lines[:3]] + [f"-{code_line(rng)}"]
            diff += [f"+{line}" for line in lines[3:5]] + [f" {line}" for line in lines[5:8]]
            content += lines
            remarks.append((path, hunk * 10 + 4, lines[3].strip()))
        (folder / "root" / path).write_text("\n".join(content) + "\n")
    (folder / "change.diff").write_text("\n".join(diff) + "\n")
    listed = [
        {
            "path": path,
            "line": line + rng.choice([0, 0, -2, 3, 7]),
            "severity": "advisory",
            "message": f"`{max(code.split(), key=len)}` can be missing here, and the caller would then fail later.",
            "quote": code if index % 2 else None,
        }
        for index, (path, line, code) in enumerate(rng.sample(remarks, findings))
    ]
    (folder / "findings.json").write_text(json.dumps(listed))
    return folder


def gate(folder: Path, anchoring: str) -> list[str]:
    inputs = ["--diff", f"{folder}/change.diff", "--findings", f"{folder}/findings.json", "--root", f"{folder}/root"]
    return [*GATE, *inputs, "--anchoring", anchoring]


def process(command: list[str]) -> Callable[[], object]:
    # Bytecode is cached, as it is in any installation.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return lambda: subprocess.run(command, stdout=subprocess.DEVNULL, check=True, env=environment)


def peak_megabytes(command: list[str]) -> float:
    # Through a small process, since a child's peak starts at its parent's size.
    measure = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL); "
    measure += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    peak = int(subprocess.check_output([sys.executable, "-c", measure, *command]))
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def run(folder: Path) -> Iterator[Ratio]:
    small = write_change(folder / "small", files=5, hunks=3, findings=5)
    many = write_change(folder / "many", files=1000, hunks=20, findings=5000)
    huge = write_change(folder / "huge", files=1, hunks=20_000, findings=5000)
    times = {}
    for name, change, rounds, targets in (
        ("five files", small, 20, (3, 3)),
        ("1,000 files", many, 5, (1, 2)),
        ("one huge file", huge, 5, (1, 2)),
    ):
        contenders = [[*UNIDIFF, f"{change}/change.diff"], gate(change, "snap"), gate(change, "content")]
        baseline, *times[change] = take_turns(*map(process, contenders), rounds=rounds)
        for mode, measured, target in zip(("snap", "content"), times[change], targets, strict=True):
            yield Ratio(f"review gate, {mode}, {name} / unidiff parsing", measured, baseline, target)
    for mode, of_huge, of_many in zip(("snap", "content"), times[huge], times[many], strict=True):
        yield Ratio(f"review gate, {mode}, one huge file / 1,000 files", of_huge, of_many, 1)
    interpreter = peak_megabytes([sys.executable, "-c", "pass"])
    for name, change in (("1,000 files", many), ("one huge file", huge)):
        size = sum((change / file).stat().st_size for file in ("change.diff", "findings.json")) / 2**20
        used = peak_megabytes(gate(change, "content")) - interpreter
        yield Ratio(f"review gate, memory, {name} / diff and findings", used, size, 10, "MB")
