"""The processor time of the commands for an incident, beside the baseline's."""

import os
import resource
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import baseline
from benchmarks.measure import Ratio

ROUNDS = 9
# In the names of the first release, which every later one keeps.
FILL = f"""
import sys
from checkrein.app.checkrein import Checkrein
from checkrein.app.locations import Locations
from checkrein.changes.request import Caller

with Checkrein(Locations(sys.argv[1], None, None)) as app:
    app.tokens.register_agent("triage")
    for number in range({ROUNDS + 1}):
        arguments = {{"server_name": f"db{{number}}", "evidence": "Noisy."}}
        print(app.gate.call(Caller("triage", "night"), "create_mute_rule", arguments)["change_id"])
"""
LIBRARIES = """
import gc
gc.disable()
import click, cryptography.hazmat.primitives.ciphers.aead, msgspec, re2, sqlalchemy.dialects.sqlite
from pydantic import BaseModel
class Model(BaseModel): ...
gc.freeze()
"""


class Installed:
    """One version of Checkrein, with a store of its own."""

    def __init__(self, python: str, folder: Path) -> None:
        folder.mkdir()
        store = f"sqlite:///{folder}/store.db"
        self._command = str(Path(python).with_name("checkrein"))
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(folder), "CHECKREIN_STORE": store}
        self.changes = subprocess.check_output([python, "-c", FILL, store], env=self._environment, text=True).split()

    def seconds(self, *arguments: str) -> float:
        return processor_seconds([self._command, *arguments], self._environment)


def processor_seconds(command: list[str], environment: dict[str, str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run(folder: Path) -> Iterator[Ratio]:
    versions = [Installed(sys.executable, folder / "today"), Installed(baseline.python(), folder / "baseline")]
    for name in ("switch off", "changes", "undo"):
        times: list[list[float]] = [[], []]
        for _ in range(ROUNDS + 1):
            for version, found in zip(versions, times, strict=True):
                found.append(version.seconds(*name.split(), *([version.changes.pop()] if name == "undo" else [])))
                if name == "switch off":
                    version.seconds("switch", "on")
        today, earlier = (statistics.median(found[1:]) for found in times)
        yield Ratio(f"checkrein {name} / {baseline.ref}", today, earlier, 0.4)
    libraries = statistics.median(processor_seconds([sys.executable, "-c", LIBRARIES], {}) for _ in range(ROUNDS))
    yield Ratio(f"only importing the libraries that undo needs / undo of {baseline.ref}", libraries, earlier)
