"""Changes a second on a PostgreSQL that is some way off: beside the baseline, and as servers are added."""

import statistics
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks import baseline
from benchmarks.agents import crowd, durable_postgresql, gates, rate
from benchmarks.measure import Ratio
from tests.support import postgres
from tests.support.relay import Relay

NEAR_SECONDS, FAR_SECONDS = 0.001, 0.02
ROUNDS, SECONDS, TARGET = 5, 2, 4


def beside_the_baseline(server: postgres.Server, folder: Path) -> Iterator[Ratio]:
    with ExitStack() as stack:
        contenders = []
        for name, python in (("today", sys.executable), ("baseline", baseline.python())):
            relay = stack.enter_context(closing(Relay(stack.enter_context(server.database()), NEAR_SECONDS)))
            contenders.append((relay, *stack.enter_context(gates(relay.url, folder / name, agents=10, python=python))))
        rounds = [[rate(tokens, servers, SECONDS) for _, tokens, servers in contenders] for _ in range(ROUNDS + 1)]
        trips = []
        for relay, tokens, servers in contenders:
            before, changes = relay.trips, len(crowd(tokens, servers, SECONDS))
            trips.append((relay.trips - before) / changes)
    today, then = map(statistics.median, zip(*rounds[1:], strict=True))
    yield Ratio("changes a second, ten agents, 1 ms away / baseline", today, then, TARGET, "a second", at_least=True)
    yield Ratio("round trips for a change / baseline", *trips, unit="trips")


def adding_servers(server: postgres.Server, folder: Path) -> Iterator[Ratio]:
    """Each server has one agent, which stands for all that its processor could take."""
    with (
        server.database() as url,
        closing(Relay(url, FAR_SECONDS)) as relay,
        gates(relay.url, folder / "several", agents=12, servers=4) as (tokens, servers),
    ):
        crowd(tokens, servers, SECONDS)
        rates = [rate(tokens[:count], servers[:count], SECONDS) for count in range(1, len(servers) + 1)]
        for count, found in enumerate(rates[1:], 2):
            yield Ratio(f"{count} servers, 20 ms away / one", found, rates[0], unit="a second")
        most = rate(tokens, servers, SECONDS)
        yield Ratio("twelve agents / one change for each round trip", most, 1 / FAR_SECONDS, unit="a second")


def run(folder: Path) -> Iterator[Ratio]:
    with durable_postgresql() as server:
        yield from beside_the_baseline(server, folder)
        yield from adding_servers(server, folder)
