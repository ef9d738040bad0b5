"""One statement through the gate and its undo, in a process of their own, so that its memory is theirs alone.

A baseline's Python can run this file too, so it uses only the names of the first release.
"""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    processor_seconds: float
    peak_megabytes: float


def cost_of(sql: str, folder: Path, python: str = sys.executable) -> Cost:
    """`folder` has store.db, its key and checkrein.toml, with the database `shop` attached."""
    return Cost(*json.loads(subprocess.check_output([python, "-P", "-W", "ignore", __file__, folder, sql])))


def _main(folder: Path, sql: str) -> None:
    from checkrein.app.checkrein import Checkrein
    from checkrein.changes.request import Caller
    from checkrein.store.tokens import Principal

    from checkrein.app.locations import Locations

    with Checkrein(Locations(f"sqlite:///{folder / 'store.db'}", folder / "checkrein.toml", folder / "key")) as app:
        app.tokens.register_agent("triage")
        arguments, start = {"database": "shop", "sql": sql, "evidence": "A benchmark."}, time.process_time()
        change_id = app.gate.call(Caller("triage", "run"), "execute_sql", arguments)["change_id"]
        assert app.undo.undo(Principal("operator", "admin"), change_id)["status"] == "undone"
        seconds = time.process_time() - start
    # Unlike ru_maxrss, this isn't inherited from the parent.
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps([seconds, int(kibibytes) * 1024 / 1e6]))


if __name__ == "__main__":
    _main(Path(sys.argv[1]), sys.argv[2])
