"""Takes one change back, or puts it back again, unless that would overwrite someone else's work."""

from checkrein.changes.change import find_change
from checkrein.changes.compare import ChangedSince
from checkrein.changes.config import ChangesConfig
from checkrein.changes.leases import Leases
from checkrein.changes.ledger import Ledger
from checkrein.changes.outcomes import certainly_not_applied, explain
from checkrein.changes.registry import Registry
from checkrein.changes.reversal import Reversal
from checkrein.changes.roles import require_admin
from checkrein.changes.target import Scope
from checkrein.errors import CheckreinError, ResultUnknown
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json
from checkrein.store.engine import Store
from checkrein.store.tokens import Principal

_EVENTS = {"undo": Event.ACTION_UNDONE, "redo": Event.ACTION_REDONE}


class Undo:
    """Both raise `Refused`, with nothing touched, if they can't be done."""

    def __init__(self, store: Store, ledger: Ledger, registry: Registry, leases: Leases, config: ChangesConfig) -> None:
        self._store = store
        self._ledger = ledger
        self._registry = registry
        self._leases = leases
        self._config = config

    def undo(self, person: Principal, change_id: str, *, dry_run: bool = False, merge: bool = False) -> Json:
        """With `merge`, others' later edits to fields that the change didn't touch are kept."""
        return self._attempt("undo", person, change_id, dry_run=dry_run, merge=merge)

    def redo(self, person: Principal, change_id: str, *, dry_run: bool = False, merge: bool = False) -> Json:
        return self._attempt("redo", person, change_id, dry_run=dry_run, merge=merge)

    def _attempt(self, verb: str, person: Principal, change_id: str, *, dry_run: bool, merge: bool) -> Json:
        require_admin(person, f"{verb} a change")
        try:
            return self._reverse(verb, person.actor, change_id, dry_run=dry_run, merge=merge)
        except ChangedSince as refusal:
            if merge or not self._would_merge(verb, person.actor, change_id):
                raise
            hint = f"Those are other fields than this change's, so a merge would work: {verb} {change_id} --merge"
            raise ChangedSince(f"{refusal.message} {hint}", can_merge=True) from None

    def _would_merge(self, verb: str, actor: str, change_id: str) -> bool:
        try:
            self._reverse(verb, actor, change_id, dry_run=True, merge=True)
        except CheckreinError:
            return False
        return True

    def _reverse(self, verb: str, actor: str, change_id: str, *, dry_run: bool, merge: bool) -> Json:
        with self._store.write(commit=not dry_run) as transaction:
            # Simultaneous clicks queue on this lock, and all but the first then find the change undone.
            change = find_change(transaction, change_id, lock=True)
            find_obstacle = change.undo_obstacle if verb == "undo" else change.redo_obstacle
            if obstacle := find_obstacle(transaction.now, self._config.undo_window):
                raise obstacle
            reversal = Reversal.of(transaction, self._ledger.journal, self._registry, change)
            if reversal.target.local:
                records = reversal.restore(Scope(actor, transaction), merge=merge)
                self._ledger.write(
                    transaction, Draft(_EVENTS[verb], actor, {"merge": merge}, records=records), change=change.id
                )
            else:
                started, lease_until = Draft(Event.RESTORE_STARTED, actor), self._leases.deadline(transaction)
                self._ledger.write(transaction, started, change=change.id, lease_until=lease_until)
        scope = Scope(actor, change_id=change.id, rehearsal=dry_run)
        if not reversal.target.local:
            if dry_run:
                reversal.restore(scope, merge=merge)
            else:
                self._finish_remotely(verb, reversal, scope, merge=merge)
        status = f"would_{verb}" if dry_run else f"{verb}ne"
        return {"status": status, "change_id": str(change.id), "summary": change.summary} | _leftovers(scope)

    def _finish_remotely(self, verb: str, reversal: Reversal, scope: Scope, *, merge: bool) -> None:
        change_id, actor = reversal.change.id, scope.actor
        with self._leases.renewed(change_id):
            try:
                records = reversal.restore(scope, merge=merge)
            except Exception as error:
                message = explain(error)
                if not certainly_not_applied(error):
                    raise ResultUnknown(
                        f"{message} Change {change_id} may or may not have been {verb}ne. "
                        "Try again in a minute: that looks at the target first."
                    ) from error
                # This attempt did nothing, which says nothing about an earlier one that left no outcome.
                details = {"message": message, "unresolved_by": reversal.change.restoring_by}
                self._record(change_id, Draft(Event.RESTORE_FAILED, actor, details))
                raise
            self._record(change_id, Draft(_EVENTS[verb], actor, {"merge": merge} | _leftovers(scope), records=records))

    def _record(self, change_id: int, draft: Draft) -> None:
        with self._store.write() as transaction:
            find_change(transaction, change_id, lock=True)
            self._ledger.write(transaction, draft, change=change_id)


def _leftovers(scope: Scope) -> Json:
    return {"message": " ".join(scope.leftovers)} if scope.leftovers else {}
