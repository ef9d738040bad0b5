"""One change as the `changes` table has it, and what follows from that alone."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, timedelta

import msgspec
import sqlalchemy as sa

from checkrein.auth.principals import Principal
from checkrein.auth.requirements import Requirement
from checkrein.changes.tables import SWITCH_LOCK, changes
from checkrein.errors import NotFound, Refused
from checkrein.store.engine import Transaction
from checkrein.store.paging import as_number
from checkrein.times import format_time

RESULTS = ("done", "unchanged", "failed", "error", "running", "unknown", "held", "denied", "expired", "approved")

_BY_ID = changes.select().where(changes.c.id == sa.bindparam("id"))
_LOCK_BY_ID = _BY_ID.with_for_update()


@dataclass(frozen=True, slots=True)
class Change:
    """The fields are the table's columns, in order."""

    id: int
    at: datetime
    agent: str
    run: str
    session: str
    """The run that the call would have been in had it named none."""
    tool: str
    target: str
    kind: str
    summary: str
    evidence: str | None
    result: str
    """As last journaled. See `result_at`."""
    message: str | None
    """Why it is held, was denied or failed, why its result is unknown, or what an approved call answered."""
    cannot_undo: str | None
    subject: str | None
    record_count: int | None
    planned_seq: int | None
    """The entry that holds the call's preview, if that was journaled."""
    done_seq: int | None
    """The entry that holds the call's records."""
    applied_seq: int | None
    """The entry that holds the records last written for this change, by the call, its undo or its redo."""
    undone_by: str | None
    undone_at: datetime | None
    restoring_by: str | None
    """Who began a remote undo that has no outcome yet."""
    lease_until: datetime | None
    fingerprint: str | None
    expires_at: datetime | None
    """Set if it was ever held."""
    decided_by: str | None
    decided_at: datetime | None
    partial_seq: int | None = None
    """While it is partly undone, the entry that holds all the records restored so far."""
    answer_seq: int | None = None
    """The entry that holds, in place of arguments, what an approved call answered."""
    restoring: str | None = None
    """`undo` or `redo`: what `restoring_by` began. A change that is partly undone can go either way."""
    acts_for: str | None = None
    """The person for whom its agent acted."""
    requires: str | None = None
    approvals: str | None = None

    @property
    def requirements(self) -> list[Requirement]:
        """What policy asked of its approvers when it was held. With none, any one approver will do."""
        return msgspec.json.decode(self.requires, type=list[Requirement]) if self.requires else []

    @property
    def approved_by(self) -> list[Principal]:
        """Those whose approvals weren't enough yet."""
        return msgspec.json.decode(self.approvals, type=list[Principal]) if self.approvals else []

    @property
    def missing_approvals(self) -> int:
        """The fewest that could meet its requirements."""
        return max((one.missing(self.approved_by, self.acts_for) for one in self.requirements), default=0)

    @property
    def last_seq(self) -> int:
        """The last entry that wrote records for it."""
        return self.partial_seq or self.applied_seq or 0

    def is_leased(self, now: datetime) -> bool:
        return self.lease_until is not None and self.lease_until > now

    def result_at(self, now: datetime) -> str:
        if self.result in ("held", "approved") and self.expires_at is not None and self.expires_at <= now:
            return "expired"
        return "unknown" if self.result == "running" and not self.is_leased(now) else self.result

    def decision_obstacle(self, now: datetime) -> Refused | None:
        result = self.result_at(now)
        if result == "expired":
            return Refused("expired", f"Call {self.id} expired before anyone decided. The agent can ask again.")
        if self.decided_by is not None:
            decision = "denied" if result == "denied" else "approved"
            return Refused("already_decided", f"Call {self.id} was already {decision} by {self.decided_by}.")
        return None if result == "held" else Refused("not_held", f"Change {self.id} was never held for a person.")

    def redo_obstacle(self, now: datetime, window: timedelta) -> Refused | None:
        if self.undone_by is None and self.partial_seq is None:
            return Refused("not_undone", f"Change {self.id} isn't undone, so there is nothing to redo.")
        if self.restoring_by is not None and self.is_leased(now):
            return Refused("not_undone", f"Change {self.id} is being redone by {self.restoring_by} right now.")
        if self.partial_seq and self.restoring_by and self.restoring == "undo":
            return Refused("result_unknown", f"An undo of change {self.id} has no known result. Run it again first.")
        if self.cannot_undo is not None:
            return Refused("not_undoable", f"Change {self.id} can't be redone. {self.cannot_undo}")
        return self._too_old(now, window)

    def undo_obstacle(self, now: datetime, window: timedelta) -> Refused | None:
        """Whatever rules out an undo before the target is looked at."""
        name = f"Change {self.id}"
        if self.undone_at is not None:
            when = format_time(self.undone_at.replace(microsecond=0))
            return Refused("already_undone", f"{name} was already undone by {self.undone_by} at {when}.")
        if self.restoring_by is not None and self.is_leased(now):
            return Refused("already_undone", f"{name} is being undone by {self.restoring_by} right now.")
        if self.partial_seq and self.restoring_by and self.restoring == "redo":
            return Refused("result_unknown", f"A redo of change {self.id} has no known result. Run it again first.")
        if (result := self.result_at(now)) != "done":
            code, sentence = _NOT_DONE[result]
            return Refused(code, f"{name} {sentence}")
        if self.cannot_undo is not None or not self.record_count:
            return Refused("not_undoable", f"{name} can't be undone. {self.cannot_undo or 'It left no records.'}")
        return self._too_old(now, window)

    def _too_old(self, now: datetime, window: timedelta) -> Refused | None:
        if now - (self.decided_at or self.at) <= window:
            return None
        days = window / timedelta(days=1)
        return Refused("expired", f"Change {self.id} is older than the undo window of {days:g} days.")


_NOT_DONE = {
    "unchanged": ("changed_nothing", "changed nothing, so there is nothing to undo."),
    "failed": ("failed", "failed and was never applied, so there is nothing to undo."),
    "error": ("failed", "was answered with an error. What it did before that isn't known, so it can't be undone."),
    "running": ("result_unknown", "is still running. Wait for its result."),
    "unknown": ("result_unknown", "has no known result, so it can't be undone until it is settled."),
    "held": ("changed_nothing", "is waiting for a person, and has changed nothing yet."),
    "approved": ("changed_nothing", "is approved, and its agent hasn't made the call yet."),
    "denied": ("changed_nothing", "was denied, so there is nothing to undo."),
    "expired": ("changed_nothing", "expired before anyone approved it, so there is nothing to undo."),
}


def where_to_see(change_id: int, server_url: str | None) -> str:
    return f"{server_url}/changes/{change_id}" if server_url else f"checkrein show {change_id}"


def has_result(result: str, now: datetime) -> sa.ColumnElement[bool]:
    """`Change.result_at`, as a condition."""
    leased = changes.c.lease_until.is_not(None) & (changes.c.lease_until > now)
    conditions = {
        "running": (changes.c.result == "running") & leased,
        "unknown": changes.c.result.in_(("running", "unknown")) & ~leased,
        "held": (changes.c.result == "held") & (changes.c.expires_at > now),
        "approved": (changes.c.result == "approved") & (changes.c.expires_at > now),
        "expired": changes.c.result.in_(("held", "approved")) & (changes.c.expires_at <= now),
    }
    return conditions.get(result, changes.c.result == result)


def results_of(transaction: Transaction, change_ids: Collection[int]) -> dict[int, str]:
    found = (Change(*row) for row in transaction.execute(changes.select().where(changes.c.id.in_(change_ids))))
    return {change.id: change.result_at(transaction.now) for change in found}


def find_change(transaction: Transaction, change_id: str | int, *, lock: bool = False) -> Change:
    if lock:
        transaction.lock(SWITCH_LOCK, shared=True)
    number = as_number(str(change_id))
    rows = [] if number is None else transaction.run(_LOCK_BY_ID if lock else _BY_ID, id=number)
    if not rows:
        raise NotFound(f"There is no change with the id {str(change_id)[:40]!r}.")
    return Change(*rows[0])
