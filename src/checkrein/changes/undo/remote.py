"""A restore outside the store is journaled before it starts and after it ends, so a crash in between shows."""

import logging
from contextlib import ExitStack, suppress

from checkrein.changes.change import Change, find_change
from checkrein.changes.gate.leases import Leases
from checkrein.changes.gate.outcomes import certainly_not_applied, explain
from checkrein.changes.ledger import Ledger
from checkrein.changes.undo.attempt import Attempt
from checkrein.changes.undo.rehearsal import WroteInRehearsal
from checkrein.errors import CheckreinError, Refused, ResultUnknown, Unavailable
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.staging import staged
from checkrein.store.engine import Store, Transaction
from checkrein.store.exclusive import Busy, confirm_locks, still_locked

log = logging.getLogger(__name__)

_TOO_LATE = {"undo": "already_undone", "redo": "not_undone"}


class RemoteRestores:
    def __init__(self, store: Store, ledger: Ledger, leases: Leases) -> None:
        self._store = store
        self._ledger = ledger
        self._leases = leases

    def begin(self, transaction: Transaction, attempt: Attempt, turn: ExitStack) -> None:
        """A lease also lapses when its process is only stalled and could still write, so this takes a lock too."""
        verb, change = attempt.reversal.verb, attempt.reversal.change
        try:
            # It doesn't wait, so it may be taken inside a transaction.
            turn.enter_context(self._store.exclusive([f"change {change.id}"], 0))
        except Busy:
            who = change.restoring_by or "someone"
            raise Refused(_TOO_LATE[verb], f"Change {change.id} is being restored by {who} right now.") from None
        self._ledger.write(
            transaction, _started(attempt), change=change.id, lease_until=self._leases.deadline(transaction)
        )

    def finish(self, attempt: Attempt) -> None:
        change = attempt.reversal.change
        with self._leases.renewed(change.id):
            try:
                confirm_locks()
                records = attempt.restore()
            except Exception as error:
                message = explain(error)
                if not certainly_not_applied(error):
                    log.error("A restore failed.", exc_info=error)
                    raise _unknown(message, attempt) from error
                with suppress(Unavailable):  # It then shows as unknown, and the refusal is still the true answer.
                    self._record_failure(change, attempt.scope.actor, message)
                raise
            try:
                done = self._ledger.seal(attempt.entry(records))
                with staged(self._store, done) as done:
                    obstacle = self._record_success(attempt, done)
            except Unavailable as error:
                raise _unknown(f"The result couldn't be journaled. {error.message}", attempt) from error
            if obstacle:
                raise obstacle

    def rehearse(self, attempt: Attempt) -> None:
        try:
            attempt.restore()
        except WroteInRehearsal as fault:
            attempt.scope.leftovers.append(fault.message)
            if not self.record_unasked(attempt.reversal.change, attempt.entry(fault.records)):
                message = f"Someone restored change {attempt.reversal.change.id} during the dry run."
                raise Refused(_TOO_LATE[attempt.reversal.verb], message) from None
            raise

    def record_unasked(self, before: Change, done: Draft) -> bool:
        """Journals what a rehearsal wrote, unless it was someone else's real restore that showed."""
        done = self._ledger.seal(done)
        with staged(self._store, done) as done, self._store.write() as transaction:
            now = find_change(transaction, before.id, lock=True)
            if is_ours := _same_side(now, before) and not now.is_leased(transaction.now):
                self._ledger.write(transaction, done, change=before.id)
        return is_ours

    def _record_failure(self, before: Change, actor: str, message: str) -> None:
        """This attempt did nothing, which says nothing about another that has no outcome."""
        with self._store.write() as transaction:
            now = find_change(transaction, before.id, lock=True)
            was_alone = _same_side(now, before) and still_locked()
            details = {"message": message, "unresolved_by": (before if was_alone else now).restoring_by}
            self._ledger.write(transaction, Draft(Event.RESTORE_FAILED, actor, details), change=before.id)

    def _record_success(self, attempt: Attempt, done: Draft) -> CheckreinError | None:
        """If this attempt lost both its lock and its lease, another may have overtaken it."""
        verb, before = attempt.reversal.verb, attempt.reversal.change
        with self._store.write() as transaction:
            now = find_change(transaction, before.id, lock=True)
            if _same_side(now, before):
                self._ledger.write(transaction, done, change=before.id)
                return None
            if now.partial_seq is None and (now.undone_by is not None) == (verb == "undo"):
                return Refused(_TOO_LATE[verb], f"Change {before.id} is {verb}ne: another attempt finished first.")
            # It has been reversed twice meanwhile, and this attempt's write may have come before that or after.
            self._ledger.write(transaction, _started(attempt), change=before.id)
            return _unknown("Others restored it meanwhile.", attempt)


def _same_side(now: Change, before: Change) -> bool:
    return (now.applied_seq, now.partial_seq) == (before.applied_seq, before.partial_seq)


def _started(attempt: Attempt) -> Draft:
    return Draft(Event.RESTORE_STARTED, attempt.scope.actor, {"verb": attempt.reversal.verb})


def _unknown(cause: str, attempt: Attempt) -> ResultUnknown:
    return ResultUnknown(
        f"{cause} Change {attempt.reversal.change.id} may or may not have been {attempt.reversal.verb}ne. "
        "Try again in a minute: that looks at the target first."
    )
