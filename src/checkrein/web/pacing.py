"""Limits each agent's requests, so that one in a loop leaves the server to people and to the others."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from checkrein.web.problems import TooMany

BURST_SECONDS = 10
MOST_AT_ONCE = 256


class Pacing:
    """Used only on the event loop. An agent may be up to `BURST_SECONDS` of requests ahead of its rate."""

    def __init__(self) -> None:
        self._paid_until: dict[str, float] = {}
        self._under_way: Counter[str] = Counter()

    @contextmanager
    def admit(self, agent: str, per_second: float) -> Iterator[None]:
        now = time.monotonic()
        paid_until = max(now, self._paid_until.get(agent, now)) + 1 / per_second
        if paid_until > now + BURST_SECONDS:
            raise TooMany(
                f"{agent} is past its limit of {per_second:g} requests a second. Nothing was done. Slow down."
            )
        if self._under_way[agent] >= MOST_AT_ONCE:
            raise TooMany(f"{agent} already has {MOST_AT_ONCE} requests under way. Nothing was done. Wait for those.")
        self._paid_until[agent] = paid_until
        self._under_way[agent] += 1
        try:
            yield
        finally:
            self._under_way[agent] -= 1
