"""A server's processor time for one change over HTTP, beside a bare SDK server that commits one SQLite row."""

import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.agents import crowd, gates, started
from benchmarks.measure import Ratio

ROUNDS, SECONDS = 7, 1


def run(folder: Path) -> Iterator[Ratio]:
    with (
        gates(f"sqlite:///{folder / 'store.db'}", folder / "gate", agents=1) as (tokens, [gate]),
        started(sys.executable, "-m", "benchmarks.proxies", "committing", folder) as bare,
    ):
        costs = {gate: [], bare: []}
        for _ in range(ROUNDS + 1):
            for server, found in costs.items():
                used, changes = server.processor_seconds(), len(crowd(tokens, [server], SECONDS))
                found.append((server.processor_seconds() - used) / changes)
    ours, theirs = (statistics.median(found[1:]) for found in costs.values())
    yield Ratio("processor time of a change over HTTP / bare server's", ours, theirs, 1.4)
