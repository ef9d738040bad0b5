"""How much an agent may change in an hour and in a run."""

from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import sqlalchemy as sa

from checkrein.changes.policy.rules import Limits
from checkrein.changes.tables import changes, first_id_since
from checkrein.errors import Refused
from checkrein.journal.records import Json
from checkrein.store.engine import Transaction
from checkrein.times import format_time

HOUR = timedelta(hours=1)
LONGEST_RUN = timedelta(days=1)

_FIRST_ID = sa.select(first_id_since(changes, sa.bindparam("since")))
_OF_AGENT = (
    sa.select(changes.c.id, changes.c.at, changes.c.result, changes.c.record_count, changes.c.lease_until)
    # A call that was held is a person's decision, and isn't charged to the agent.
    .where(
        changes.c.agent == sa.bindparam("agent"), changes.c.id > sa.bindparam("after"), changes.c.expires_at.is_(None)
    )
    .order_by(changes.c.id)
)
_OF_SESSION = _OF_AGENT.where(changes.c.session == sa.bindparam("session"))

Charge = tuple[datetime, int]


class _Tally:
    """One agent's charges within a sliding window.

    Ids rise in the order of commits, so each check reads only the changes made since the last, by any process.
    """

    def __init__(self, agent: str, session: str | None) -> None:
        self._selection = {"agent": agent} if session is None else {"agent": agent, "session": session}
        self._query = _OF_AGENT if session is None else _OF_SESSION
        self.window = HOUR if session is None else LONGEST_RUN
        self._read_up_to: int | None = None
        self._final: deque[Charge] = deque()
        self._final_records = 0
        self._provisional: list[Charge] = []

    def spent(self, transaction: Transaction) -> tuple[int, int]:
        """Changes, and records."""
        now = transaction.now
        if self._read_up_to is None:
            first = transaction.value(_FIRST_ID, since=now - self.window)
            if first is None:
                return 0, 0
            self._read_up_to = first - 1
        self._provisional = []
        for id_, at, result, records, lease_until in transaction.run(
            self._query, after=self._read_up_to, **self._selection
        ):
            charges = [] if result in ("unchanged", "failed") else [(at, 1 if records is None else records)]
            # A running call's charge may still change, so it and what follows it are read again next time.
            if self._provisional or (result == "running" and lease_until is not None and lease_until > now):
                self._provisional += charges
            else:
                self._read_up_to = id_
                self._final += charges
                self._final_records += sum(count for _, count in charges)
        while self._final and self._final[0][0] <= now - self.window:
            self._final_records -= self._final.popleft()[1]
        return len(self._final) + len(self._provisional), self._final_records + sum(n for _, n in self._provisional)

    def charges(self) -> Iterable[Charge]:
        return chain(self._final, self._provisional)


class _Shortfall(NamedTuple):
    lifts: datetime | None
    """None if waiting doesn't help."""
    period: str
    sentence: str


class Budgets:
    def __init__(self) -> None:
        self._tally = lru_cache(maxsize=1024)(_Tally)

    def check(self, transaction: Transaction, agent: str, session: str, limits: Limits, records: int) -> None:
        """Refuse a change of `records` records that doesn't fit. The caller holds the agent's lock."""
        shortfalls = []
        for period, scope, most_changes, most_records in (
            ("hour", None, limits.changes_per_hour, limits.records_per_hour),
            ("run", session, limits.changes_per_run, limits.records_per_run),
        ):
            if most_changes is None and most_records is None:
                continue
            tally = self._tally(agent, scope)
            changes_spent, records_spent = tally.spent(transaction)
            for unit, budget, spent, cost in (
                ("changes", most_changes, changes_spent, 1),
                ("records", most_records, records_spent, records),
            ):
                if budget is not None and spent + cost > budget:
                    sentence = (
                        f"{agent} has used {spent:,} of its {budget:,} {unit} per {period}, and needs {cost:,} more."
                    )
                    shortfalls.append(_Shortfall(_when_it_lifts(tally, unit, spent + cost - budget), period, sentence))
        if shortfalls:
            last = max(shortfalls, key=lambda shortfall: shortfall.lifts or datetime.max.replace(tzinfo=UTC))
            raise Refused("over_budget", f"{last.sentence} {_advice(last.lifts, last.period)}")


def budget_use(transaction: Transaction, agent: str, limits: Limits) -> list[Json]:
    """Each of the agent's budgets, a run's being for its latest. `lifts_at` is set for one that is used up."""
    latest = sa.select(changes.c.session).where(changes.c.agent == agent).order_by(changes.c.id.desc()).limit(1)
    uses = []
    for period in ("hour", "run"):
        budgets = {unit: getattr(limits, f"{unit}_per_{period}") for unit in ("changes", "records")}
        if set(budgets.values()) == {None}:
            continue
        tally = _Tally(agent, None if period == "hour" else transaction.execute(latest).scalar() or "")
        for (unit, budget), used in zip(budgets.items(), tally.spent(transaction), strict=True):
            if budget is not None:
                lifts = _when_it_lifts(tally, unit, used + 1 - budget) if used >= budget else None
                use = {"unit": unit, "per": period, "budget": budget, "used": used}
                uses.append(use | {"lifts_at": lifts and format_time(lifts)})
    return uses


def _when_it_lifts(tally: _Tally, unit: str, excess: int) -> datetime | None:
    for at, records in tally.charges():
        excess -= records if unit == "records" else 1
        if excess <= 0:
            return (at + tally.window).replace(microsecond=0) + timedelta(seconds=1)
    return None


def _advice(lifts: datetime | None, period: str) -> str:
    if lifts is None:
        return "Waiting won't lift that. Make a smaller change, or ask a person."
    if period == "hour":
        return f"It lifts at {format_time(lifts)}. Wait until then, or ask a person."
    return (
        f"It lifts when a person starts a new run or, over HTTP, after an idle gap, and at the latest at "
        f"{format_time(lifts)}. Naming another run doesn't lift it. Tell a person what is left to do."
    )
