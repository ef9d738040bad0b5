"""Journals what became of a call: at once, late, or when its target is asked afterwards."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from checkrein.changes.change import Change, find_change
from checkrein.changes.gate.leases import Leases
from checkrein.changes.ledger import Ledger
from checkrein.changes.registry import Registry
from checkrein.changes.tables import NOT_DONE, changes
from checkrein.changes.target import Outcome, Plan, Scope, Target
from checkrein.errors import CheckreinError, ResultUnknown, Unavailable
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json
from checkrein.store.engine import Store, Transaction

log = logging.getLogger(__name__)


def done_draft(actor: str, outcome: Outcome, change: Change | None = None) -> Draft:
    result = "done" if outcome.changed else "unchanged"
    details: Json = {"result": result, "summary": outcome.summary, "subject": outcome.subject}
    if outcome.message:
        details["message"] = outcome.message
    # A held call's preview is its first entry, and may be stale. Any other was made just before the call.
    is_fresh = change and change.planned_seq and not (change.expires_at and change.planned_seq == change.id)
    if outcome.cannot_undo:
        details["cannot_undo"] = outcome.cannot_undo
    elif change and is_fresh and outcome.changed and not outcome.records:
        details["as_planned"] = [change.planned_seq, change.record_count]
    return Draft(Event.ACTION_DONE, actor, details, records=outcome.records or None)


def certainly_not_applied(error: Exception) -> bool:
    return isinstance(error, CheckreinError) and not isinstance(error, ResultUnknown)


def explain(error: Exception) -> str:
    """A sentence for the journal. An unforeseen error's own text may hold anything, so only the log gets that."""
    if isinstance(error, CheckreinError):
        return error.message
    log.error("A target failed unexpectedly.", exc_info=error)
    return f"The target failed with an unexpected {type(error).__name__}."


class RemoteCalls:
    def __init__(self, store: Store, ledger: Ledger, registry: Registry, leases: Leases) -> None:
        self._store = store
        self._ledger = ledger
        self._registry = registry
        self.leases = leases

    def start(self, transaction: Transaction, plan: Plan, *drafts: Draft, change: int | Literal["new"]) -> int:
        """Journal that a call begins, and return its change's id. The last draft is its `action_called`."""
        *earlier, called = drafts
        details = called.details | {"summary": plan.summary, "subject": plan.subject}
        called = replace(called, details=details, records=plan.preview or None)
        lease_until = self.leases.deadline(transaction)
        first = self._ledger.write(transaction, *earlier, called, change=change, lease_until=lease_until)
        return first.seq if change == "new" else change

    def apply(self, target: Target, plan: Plan, actor: str, change_id: int) -> Outcome:
        """Make a call whose `action_called` is already durable. It is never retried."""
        with self.leases.renewed(change_id):
            try:
                outcome = target.apply(plan, Scope(actor, change_id=change_id))
            except Exception as error:
                message = explain(error)
                if certainly_not_applied(error):
                    self._record(change_id, lambda _: Draft(Event.ACTION_FAILED, actor, {"message": message}))
                    raise
                self._record(change_id, lambda _: Draft(Event.ACTION_UNKNOWN, actor, {"message": message}))
                raise ResultUnknown(f"{message} {_may_have_applied(change_id)}") from error
            if not self._record(change_id, lambda change: done_draft(actor, outcome, change)):
                raise ResultUnknown(f"The result couldn't be journaled. {_may_have_applied(change_id)}")
        return outcome

    def settle(self, actor: str, change_id: str | None = None) -> list[Json]:
        """Ask targets about one change, or about all with an unknown result. Returns each one's result now."""
        with self._store.read() as transaction:
            now = transaction.now
            if change_id is not None:
                asked = [find_change(transaction, change_id)]
            else:
                unfinished = (
                    changes.select()
                    .where(NOT_DONE, changes.c.result.in_(("running", "unknown")))
                    .order_by(changes.c.id)
                )
                found = (Change(*row) for row in transaction.execute(unfinished))
                asked = [change for change in found if change.result_at(now) == "unknown"]
        results = []
        for change in asked:
            result = change.result_at(now)
            results.append(
                {"id": str(change.id)} | (self._ask(change, actor) if result == "unknown" else {"result": result})
            )
        return results

    def _ask(self, change: Change, actor: str) -> Json:
        target = self._registry.target(change.target)
        try:
            found = target.settle(change) if target else None
        except Unavailable as error:
            return {"result": "unknown", "message": error.message}
        if found is None:
            return {"result": "unknown", "message": f"{change.target} can't tell what became of it."}
        if found == "failed":
            draft = Draft(Event.ACTION_FAILED, actor, {"message": "The target has no trace of it."})
        else:
            draft = done_draft(actor, found, change)
        with self._store.write() as transaction:
            # A late outcome, or another settler, may have come first.
            if find_change(transaction, change.id, lock=True).result_at(transaction.now) == "unknown":
                self._ledger.write(transaction, draft, change=change.id)
            return {"result": find_change(transaction, change.id).result_at(transaction.now)}

    def _record(self, change_id: int, draft_for: Callable[[Change], Draft]) -> bool:
        try:
            with self._store.write() as transaction:
                change = find_change(transaction, change_id, lock=True)
                settled, draft = change.result, draft_for(change)
                # What the call itself reports is the last word, unless it adds nothing to what was settled.
                if settled in ("running", "unknown") or (settled == "failed" and draft.event == Event.ACTION_DONE):
                    self._ledger.write(transaction, draft, change=change_id)
        except Unavailable as error:
            log.error("The outcome of change %s wasn't journaled. %s", change_id, error)
            return False
        return True


def _may_have_applied(change_id: int) -> str:
    return f"Change {change_id} may or may not have been applied. Don't repeat it: read the target first."
