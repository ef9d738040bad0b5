"""Runs the benchmarks named on the command line, or all of them."""

import argparse
import importlib
import tempfile
from pathlib import Path

from benchmarks import baseline

NAMES = (
    "gate",
    "commands",
    "review",
    "anchoring",
    "sql",
    "size",
    "upstream",
    "workspace",
    "monitoring",
    "evals",
    "scale",
    "search",
    "load",
    "serving",
    "throughput",
    "ceiling",
    "shell_rules",
    "switch",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
    parser.add_argument("--baseline", metavar="REF", default=baseline.RELEASE, help="the git ref to compare with")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in NAMES]:
        parser.error(f"There is no benchmark named {unknown[0]}. Choose from: {', '.join(NAMES)}")
    baseline.ref = arguments.baseline
    for name in arguments.names or NAMES:
        # In the checkout, because the system's temporary folder may be in memory, where a commit costs nothing.
        with tempfile.TemporaryDirectory(prefix=".bench-", dir=Path(__file__).parent) as folder:
            for ratio in importlib.import_module(f"benchmarks.{name}").run(Path(folder)):
                print(ratio, flush=True)
