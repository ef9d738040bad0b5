"""Changes a second, and how long the slowest wait, as more agents call real servers over HTTP."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.agents import crowd, durable_postgresql, gates

SECONDS = 5
CROWDS = (1, 10, 100)


def measure(name: str, url: str, folder: Path, count: int) -> Iterator[str]:
    with gates(url, folder / name, agents=max(CROWDS), servers=count) as (tokens, servers):
        crowd(tokens[:10], servers, 1)
        for agents in CROWDS:
            used, started = sum(server.processor_seconds() for server in servers), time.perf_counter()
            waits = crowd(tokens[:agents], servers, SECONDS)
            rate = len(waits) / (time.perf_counter() - started)
            each = (sum(server.processor_seconds() for server in servers) - used) / len(waits)
            cuts = statistics.quantiles(waits, n=100)
            yield (
                f"{name:<22}{agents:>4} agents: {rate:5.0f} a second, median {cuts[49] * 1000:6.1f} ms, "
                f"99th percentile {cuts[98] * 1000:7.1f} ms, servers' processor time {each * 1000:.1f} ms a change"
            )


def run(folder: Path) -> Iterator[str]:
    yield from measure("SQLite, 1 server", f"sqlite:///{folder / 'store.db'}", folder, 1)
    with durable_postgresql() as server:
        for count in (1, 3):
            with server.database() as url:
                yield from measure(f"PostgreSQL, {count} server{'s' * (count > 1)}", url, folder, count)
