"""Takes one change back, or puts it back again, unless that would overwrite someone else's work."""

import logging
from contextlib import ExitStack, suppress

from checkrein.auth.permissions import require_admin
from checkrein.auth.tokens import Principal
from checkrein.changes.change import Change, find_change
from checkrein.changes.compare import ChangedSince
from checkrein.changes.config import ChangesConfig
from checkrein.changes.gate.leases import Leases
from checkrein.changes.gate.outcomes import certainly_not_applied, explain
from checkrein.changes.ledger import Ledger
from checkrein.changes.registry import Registry
from checkrein.changes.target import Scope
from checkrein.changes.undo.reversal import Reversal
from checkrein.errors import CheckreinError, Refused, ResultUnknown, Unavailable
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json, Records
from checkrein.store.engine import Store
from checkrein.store.exclusive import Busy, confirm_locks, still_locked

log = logging.getLogger(__name__)

_EVENTS = {"undo": Event.ACTION_UNDONE, "redo": Event.ACTION_REDONE}
_TOO_LATE = {"undo": "already_undone", "redo": "not_undone"}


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
        with ExitStack() as turn:
            with self._store.write(commit=not dry_run) as transaction:
                # Simultaneous clicks queue on this lock, and all but the first then find the change undone.
                change = find_change(transaction, change_id, lock=True)
                find_obstacle = change.undo_obstacle if verb == "undo" else change.redo_obstacle
                if obstacle := find_obstacle(transaction.now, self._config.undo_window):
                    raise obstacle
                reversal = Reversal.of(transaction, self._ledger.journal, self._registry, change)
                if reversal.target.local:
                    records = reversal.restore(Scope(actor, transaction), merge=merge)
                    done = Draft(_EVENTS[verb], actor, {"merge": merge}, records=records)
                    self._ledger.write(transaction, done, change=change.id)
                else:
                    if not dry_run:
                        self._take_turn(turn, verb, change)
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

    def _take_turn(self, turn: ExitStack, verb: str, change: Change) -> None:
        """A lease also lapses when its process is only stalled, and that attempt could still write."""
        try:
            # It doesn't wait, so it may be taken inside a transaction.
            turn.enter_context(self._store.exclusive([f"change {change.id}"], 0))
        except Busy:
            who = change.restoring_by or "someone"
            raise Refused(_TOO_LATE[verb], f"Change {change.id} is being restored by {who} right now.") from None

    def _finish_remotely(self, verb: str, reversal: Reversal, scope: Scope, *, merge: bool) -> None:
        change = reversal.change
        with self._leases.renewed(change.id):
            try:
                confirm_locks()
                records = reversal.restore(scope, merge=merge)
            except Exception as error:
                message = explain(error)
                if not certainly_not_applied(error):
                    log.error("A restore failed.", exc_info=error)
                    raise _unknown(message, verb, change) from error
                with suppress(Unavailable):  # It then shows as unknown, and the refusal is still the true answer.
                    self._record_failure(change, scope.actor, message)
                raise
            try:
                obstacle = self._record_success(verb, change, scope, records, merge=merge)
            except Unavailable as error:
                raise _unknown(f"The result couldn't be journaled. {error.message}", verb, change) from error
            if obstacle:
                raise obstacle

    def _record_failure(self, before: Change, actor: str, message: str) -> None:
        """This attempt did nothing, which says nothing about another that has no outcome."""
        with self._store.write() as transaction:
            now = find_change(transaction, before.id, lock=True)
            was_alone = now.applied_seq == before.applied_seq and still_locked()
            details = {"message": message, "unresolved_by": (before if was_alone else now).restoring_by}
            self._ledger.write(transaction, Draft(Event.RESTORE_FAILED, actor, details), change=before.id)

    def _record_success(
        self, verb: str, before: Change, scope: Scope, records: Records, *, merge: bool
    ) -> CheckreinError | None:
        """If this attempt lost both its lock and its lease, another may have overtaken it."""
        with self._store.write() as transaction:
            now = find_change(transaction, before.id, lock=True)
            if now.applied_seq == before.applied_seq:
                done = Draft(_EVENTS[verb], scope.actor, {"merge": merge} | _leftovers(scope), records=records)
                self._ledger.write(transaction, done, change=before.id)
                return None
            if (now.undone_by is not None) == (verb == "undo"):
                return Refused(_TOO_LATE[verb], f"Change {before.id} is {verb}ne: another attempt finished first.")
            # It has been reversed twice meanwhile, and this attempt's write may have come before that or after.
            self._ledger.write(transaction, Draft(Event.RESTORE_STARTED, scope.actor), change=before.id)
            return _unknown("Others restored it meanwhile.", verb, before)


def _unknown(cause: str, verb: str, change: Change) -> ResultUnknown:
    return ResultUnknown(
        f"{cause} Change {change.id} may or may not have been {verb}ne. "
        "Try again in a minute: that looks at the target first."
    )


def _leftovers(scope: Scope) -> Json:
    return {"message": " ".join(scope.leftovers)} if scope.leftovers else {}
