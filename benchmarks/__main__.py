"""Runs the benchmarks named on the command line, or all of them."""

import importlib
import sys
import tempfile
from pathlib import Path

NAMES = (
    "gate",
    "review",
    "anchoring",
    "sql",
    "upstream",
    "workspace",
    "monitoring",
    "evals",
    "scale",
    "search",
    "load",
    "shell_rules",
    "switch",
)

if __name__ == "__main__":
    for name in sys.argv[1:] or NAMES:
        if name not in NAMES:
            sys.exit(f"There is no benchmark named {name}. Choose from: {', '.join(NAMES)}")
        # In the checkout, because the system's temporary folder may be in memory, where a commit costs nothing.
        with tempfile.TemporaryDirectory(prefix=".bench-", dir=Path(__file__).parent) as folder:
            for ratio in importlib.import_module(f"benchmarks.{name}").run(Path(folder)):
                print(ratio, flush=True)
