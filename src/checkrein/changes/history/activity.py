"""How many changes each agent made in each part of a period, for the page's chart."""

from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise

import sqlalchemy as sa

from checkrein.auth.permissions import authorize
from checkrein.auth.tokens import Principal
from checkrein.changes.search.text_index import NO_END
from checkrein.changes.tables import changes, first_id_since
from checkrein.journal.records import Json
from checkrein.store.engine import Store
from checkrein.times import format_time

MOST_BARS = 48
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_STEPS = [timedelta(minutes=minutes) for minutes in (1 / 60, 1 / 12, 0.25, 1, 2, 5, 15, 30, 60, 180, 360, 720)]
_FIRST_ID = sa.select(first_id_since(changes, sa.bindparam("since")))
_LAST = sa.select(changes.c.id, changes.c.at).order_by(changes.c.id.desc()).limit(1)
_BY_AGENT = sa.select(changes.c.agent.concat(""), sa.func.count()).group_by(sa.text("1"))


class Activity:
    def __init__(self, store: Store) -> None:
        self._store = store
        # Ids rise in the order of commits, so the count between two that exist never changes.
        self._between = lru_cache(maxsize=2048)(self._count)

    def of_period(self, person: Principal, since: datetime | None, until: datetime | None) -> list[Json]:
        """The default is the day up to the latest change. It counts them all, whatever else a list is filtered by."""
        authorize(person, "view")
        with self._store.read() as transaction:
            if (last := transaction.execute(_LAST).first()) is None:
                return []
            end = min(until or (transaction.now if since else last.at + timedelta(seconds=1)), transaction.now)
            edges = _edges(max(since or max(end, _EPOCH) - timedelta(days=1), _EPOCH), end)
            ids = [min(transaction.value(_FIRST_ID, since=edge) or NO_END, last.id + 1) for edge in edges]
        return [
            {"since": format_time(start), "until": format_time(stop), "by_agent": self._between(*bounds)}
            for (start, stop), bounds in zip(pairwise(edges), pairwise(ids), strict=True)
        ]

    def _count(self, low: int, high: int) -> dict[str, int]:
        if low == high:
            return {}
        with self._store.read() as transaction:
            return dict(sorted(map(tuple, transaction.execute(_BY_AGENT.where(changes.c.id.between(low, high - 1))))))


def _edges(start: datetime, end: datetime) -> list[datetime]:
    """On round times, so that they stay the same while the page is open."""
    if end <= start:
        return []
    least = (end - start) / MOST_BARS
    step = next((step for step in _STEPS if step >= least), timedelta(days=least.days + 1))
    first = start - (start - _EPOCH) % step
    return [first + step * n for n in range(-((first - end) // step) + 1)]
