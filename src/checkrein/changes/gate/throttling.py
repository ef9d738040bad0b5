"""Keeps an agent that is stuck in a loop from filling the journal."""

import threading
import time
from collections import OrderedDict
from datetime import timedelta

import msgspec
import sqlalchemy as sa

from checkrein.changes.ledger import Ledger
from checkrein.changes.tables import first_id_since, refusals
from checkrein.changes.target import Call
from checkrein.errors import Refused
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json
from checkrein.journal.sealing import to_json
from checkrein.store.engine import Store, Transaction
from checkrein.store.schema import Int64, UtcTime, metadata
from checkrein.times import format_time

INTERVAL = timedelta(minutes=1)
MOST_IN_AN_INTERVAL = 60
MOST_IDLE_IN_AN_HOUR = 2000
_HOUR = 3600
_CALLS_REMEMBERED = 10_000

# An agent's refusals of one code that have been counted and not yet journaled. `latest` is the last one's details.
bursts = sa.Table(
    "refusal_floods",
    metadata,
    sa.Column("agent", sa.Text, primary_key=True),
    sa.Column("code", sa.Text, primary_key=True),
    sa.Column("since", UtcTime, nullable=False),
    sa.Column("calls", Int64, nullable=False),
    sa.Column("latest", sa.Text, nullable=False),
)


def count_instead(transaction: Transaction, ledger: Ledger, agent: str, details: Json) -> bool:
    """Whether this refusal is part of a burst, and was only counted. The caller holds the agent's lock."""
    _close_interval(transaction, ledger, agent)
    key = {"agent": agent, "code": details["code"]}
    one_more = bursts.update().filter_by(**key).values(calls=bursts.c.calls + 1, latest=to_json(details))
    if transaction.execute(one_more).rowcount:
        return True
    recent = refusals.c.agent == agent, refusals.c.id >= first_id_since(refusals, transaction.now - INTERVAL)
    if transaction.execute(sa.select(sa.func.count()).where(*recent)).scalar_one() < MOST_IN_AN_INTERVAL:
        return False
    transaction.execute(bursts.insert().values(**key, since=transaction.now, calls=1, latest=to_json(details)))
    return True


def journal_refusal_bursts(store: Store, ledger: Ledger) -> None:
    """For the last interval of a burst, which no later refusal closes."""
    with store.read() as transaction:
        ended = transaction.execute(sa.select(bursts.c.agent).where(bursts.c.since <= transaction.now - INTERVAL)).all()
    for (agent,) in ended:
        with store.write() as transaction:
            transaction.lock(f"agent {agent}")
            _close_interval(transaction, ledger, agent)


def _close_interval(transaction: Transaction, ledger: Ledger, agent: str) -> None:
    is_over = bursts.c.agent == agent, bursts.c.since <= transaction.now - INTERVAL
    for burst in transaction.execute(bursts.select().where(*is_over)).all():
        goes_on = burst.calls >= MOST_IN_AN_INTERVAL
        closing = bursts.update().values(since=transaction.now, calls=0) if goes_on else bursts.delete()
        transaction.execute(closing.filter_by(agent=agent, code=burst.code))
        if burst.calls:
            latest, since = msgspec.json.decode(burst.latest), format_time(burst.since.replace(microsecond=0))
            counted = f"Counted together: {burst.calls:,} refused in the minute from {since}."
            details = latest | {"message": f"{counted} The last: {latest['message']}", "calls": burst.calls}
            ledger.write(transaction, Draft(Event.REFUSED, f"agent:{agent}", details))


class IdleCalls:
    """A call that fails or changes nothing costs no budget, yet is journaled. So a loop of them becomes refusals."""

    def __init__(self) -> None:
        self._in_hour: dict[str, tuple[float, int]] = {}
        self._running: OrderedDict[int, tuple[int, float]] = OrderedDict()
        self._guard = threading.Lock()

    def note(self, agent: str) -> None:
        with self._guard:
            since, count = self._this_hour(agent)
            self._in_hour[agent] = since, count + 1

    def check(self, agent: str) -> None:
        since, count = self._this_hour(agent)
        if count >= MOST_IDLE_IN_AN_HOUR:
            raise Refused(
                "over_budget",
                f"{count:,} calls by {agent} have failed or changed nothing within an hour. "
                f"It lifts in {since + _HOUR - time.monotonic():,.0f} seconds. Stop, and tell a person.",
            )

    def admit(self, agent: str, call: Call) -> None:
        """For a call that is known to change nothing."""
        key, now = hash((agent, call.tool, to_json(call.arguments))), time.monotonic()
        with self._guard:
            times, last = self._running.pop(key, (0, now))
            times = times + 1 if now - last < INTERVAL.total_seconds() else 1
            self._running[key] = times, now
            if len(self._running) > _CALLS_REMEMBERED:
                self._running.popitem(last=False)
        if times > MOST_IN_AN_INTERVAL:
            raise Refused(
                "over_budget",
                f"This very call has changed nothing more than {MOST_IN_AN_INTERVAL} times running. Stop sending it: "
                "it lifts after a minute without it.",
            )
        self.check(agent)

    def _this_hour(self, agent: str) -> tuple[float, int]:
        now = time.monotonic()
        since, count = self._in_hour.get(agent, (now, 0))
        return (since, count) if now - since < _HOUR else (now, 0)
