"""One change as the `changes` table has it, and what follows from that alone."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import sqlalchemy as sa

from checkrein.changes.tables import SWITCH_LOCK, changes
from checkrein.errors import NotFound, Refused
from checkrein.store.engine import Transaction
from checkrein.store.paging import as_number
from checkrein.times import format_time

RESULTS = ("done", "unchanged", "failed", "running", "unknown")

_BY_ID = changes.select().where(changes.c.id == sa.bindparam("id"))
_LOCK_BY_ID = _BY_ID.with_for_update()


@dataclass(frozen=True, slots=True)
class Change:
    """The fields are the table's columns, in order."""

    id: int
    at: datetime
    agent: str
    run: str
    tool: str
    target: str
    kind: str
    summary: str
    evidence: str | None
    result: str
    """As last journaled. See `result_at`."""
    message: str | None
    """Why it failed, or why its result is unknown."""
    cannot_undo: str | None
    subject: str | None
    record_count: int | None
    done_seq: int | None
    """The entry that holds the call's records."""
    applied_seq: int | None
    """The entry that holds the records last written for this change, by the call or by its undo."""
    undone_by: str | None
    undone_at: datetime | None
    restoring_by: str | None
    """Who began a remote undo that has no outcome yet."""
    lease_until: datetime | None

    def is_leased(self, now: datetime) -> bool:
        return self.lease_until is not None and self.lease_until > now

    def result_at(self, now: datetime) -> str:
        return "unknown" if self.result == "running" and not self.is_leased(now) else self.result

    def undo_obstacle(self, now: datetime, window: timedelta) -> Refused | None:
        """Whatever rules out an undo before the target is looked at."""
        name = f"Change {self.id}"
        if self.undone_at is not None:
            when = format_time(self.undone_at.replace(microsecond=0))
            return Refused("already_undone", f"{name} was already undone by {self.undone_by} at {when}.")
        if self.restoring_by is not None and self.is_leased(now):
            return Refused("already_undone", f"{name} is being undone by {self.restoring_by} right now.")
        if (result := self.result_at(now)) != "done":
            code, sentence = _NOT_DONE[result]
            return Refused(code, f"{name} {sentence}")
        if self.cannot_undo is not None or not self.record_count:
            return Refused("not_undoable", f"{name} can't be undone. {self.cannot_undo or 'It left no records.'}")
        if now - self.at > window:
            days = window / timedelta(days=1)
            return Refused("expired", f"{name} is older than the undo window of {days:g} days.")
        return None


_NOT_DONE = {
    "unchanged": ("changed_nothing", "changed nothing, so there is nothing to undo."),
    "failed": ("failed", "failed and was never applied, so there is nothing to undo."),
    "running": ("result_unknown", "is still running. Wait for its result."),
    "unknown": ("result_unknown", "has no known result, so it can't be undone until it is settled."),
}


def find_change(transaction: Transaction, change_id: str | int, *, lock: bool = False) -> Change:
    if lock:
        transaction.lock(SWITCH_LOCK, shared=True)
    number = as_number(str(change_id))
    rows = [] if number is None else transaction.run(_LOCK_BY_ID if lock else _BY_ID, id=number)
    if not rows:
        raise NotFound(f"There is no change with the id {str(change_id)[:40]!r}.")
    return Change(*rows[0])
