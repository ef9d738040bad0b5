"""Journals what became of a call: at once, late, or when its target is asked afterwards."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from checkrein.changes.change import Change, find_change
from checkrein.changes.gate.leases import Leases
from checkrein.changes.ledger import Ledger
from checkrein.changes.registry import Registry
from checkrein.changes.tables import NOT_DONE, changes
from checkrein.changes.target import Outcome, Plan, Scope, Target
from checkrein.errors import AnsweredWithError, CheckreinError, ResultUnknown, Unavailable
from checkrein.journal.concealing import redactor
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json
from checkrein.journal.staging import staged
from checkrein.store.engine import Store

log = logging.getLogger(__name__)


def done_draft(actor: str, outcome: Outcome) -> Draft:
    result = "done" if outcome.changed else "unchanged"
    details: Json = {"result": result, "summary": outcome.summary, "subject": outcome.subject}
    details |= {name: value for name in ("message", "cannot_undo") if (value := getattr(outcome, name))}
    return Draft(Event.ACTION_DONE, actor, details, records=outcome.records or None)


def with_answer(ended: Draft, outcome: Outcome | Exception) -> Draft:
    """For an agent that may ask later. As an entry's arguments, it is sealed, verified, erased and pruned like them."""
    if isinstance(outcome, Outcome):
        return replace(ended, arguments={"answer": {"status": outcome.status, **outcome.answer}})
    answer = outcome.answer if isinstance(outcome, CheckreinError) else None
    return replace(ended, arguments={"answer": answer}) if answer else ended


def certainly_not_applied(error: Exception) -> bool:
    return isinstance(error, CheckreinError) and not isinstance(error, ResultUnknown | AnsweredWithError)


def explain(error: Exception) -> str:
    """A sentence for the journal. An unforeseen error's own text may hold anything, so only the log gets that."""
    if isinstance(error, CheckreinError):
        return error.message
    return f"The target failed with an unexpected {type(error).__name__}."


class Outcomes:
    def __init__(self, store: Store, ledger: Ledger, registry: Registry, leases: Leases) -> None:
        self._store = store
        self._ledger = ledger
        self._registry = registry
        self.leases = leases

    def apply(
        self,
        target: Target,
        plan: Plan,
        scope: Scope,
        change_id: int,
        conceal: Callable[[str], str] | None,
        *,
        keep_answer: bool = False,
    ) -> Outcome:
        """Make a call whose `action_called` is already durable. It is never retried."""
        with self.leases.renewed(change_id):
            try:
                outcome = target.apply(plan, scope)
            except Exception as error:
                with suppress(ResultUnknown):
                    self.finish(change_id, scope.actor, error, conceal, keep_answer=keep_answer)
                if certainly_not_applied(error) or isinstance(error, AnsweredWithError):
                    raise
                raise ResultUnknown(f"{explain(error)} {_may_have_applied(change_id)}") from error
            self.finish(change_id, scope.actor, outcome, conceal, keep_answer=keep_answer)
        return outcome

    def finish(
        self,
        change_id: int,
        actor: str,
        outcome: Outcome | Exception,
        conceal: Callable[[str], str] | None = None,
        *,
        keep_answer: bool = False,
    ) -> str:
        """Journal what became of a call that has begun, and return the change's result."""
        if isinstance(outcome, Outcome):
            draft, conceal = done_draft(actor, outcome), redactor(outcome.records, conceal)
        else:
            if not isinstance(outcome, CheckreinError):
                log.error("A target failed unexpectedly.", exc_info=outcome)
            event = Event.ACTION_FAILED if certainly_not_applied(outcome) else Event.ACTION_UNKNOWN
            event = Event.ACTION_ERROR if isinstance(outcome, AnsweredWithError) else event
            draft = Draft(event, actor, {"message": explain(outcome)})
        draft = with_answer(draft, outcome) if keep_answer else draft
        try:
            # What the call itself reports is the last word, unless it adds nothing to what was settled.
            overrules = ("running", "unknown", "failed") if isinstance(outcome, Outcome) else ("running", "unknown")
            return self._record(change_id, replace(draft, conceal=conceal), overrules)
        except Unavailable as error:
            log.error("The outcome of change %s wasn't journaled. %s", change_id, error)
            raise ResultUnknown(f"The result couldn't be journaled. {_may_have_applied(change_id)}") from error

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
            draft = done_draft(actor, found)
        return {"result": self._record(change.id, draft, ("unknown",))}  # A late outcome may have come first.

    def _record(self, change_id: int, draft: Draft, overrules: Sequence[str]) -> str:
        draft = self._ledger.seal(draft)
        with staged(self._store, draft) as draft, self._store.write() as transaction:
            change = find_change(transaction, change_id, lock=True)
            if (result := change.result_at(transaction.now)) not in overrules:
                return result
            self._ledger.write(transaction, _with_preview(draft, change), change=change_id)
        return str(draft.details.get("result") or draft.event.removeprefix("action_"))


def _with_preview(draft: Draft, change: Change) -> Draft:
    """An outcome without records did what its preview says, if that was made just before the call."""
    is_fresh = change.planned_seq and not (change.expires_at and change.planned_seq == change.id)
    if is_fresh and draft.details.get("result") == "done" and not (draft.records or "cannot_undo" in draft.details):
        return replace(draft, details=draft.details | {"as_planned": [change.planned_seq, change.record_count]})
    return draft


def _may_have_applied(change_id: int) -> str:
    return f"Change {change_id} may or may not have been applied. Don't repeat it: read the target first."
