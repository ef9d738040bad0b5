"""Takes one change back, unless that would overwrite someone else's work."""

from dataclasses import dataclass

from checkrein.changes.change import Change, find_change
from checkrein.changes.compare import after_images, before_images, find_conflicts, keys_of
from checkrein.changes.config import ChangesConfig
from checkrein.changes.leases import Leases
from checkrein.changes.ledger import Ledger
from checkrein.changes.outcomes import certainly_not_applied, explain
from checkrein.changes.registry import Registry
from checkrein.changes.roles import require_admin
from checkrein.changes.target import Images, Scope, Target
from checkrein.errors import Refused, ResultUnknown
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json, Records
from checkrein.store.engine import Store, Transaction
from checkrein.store.tokens import Principal


@dataclass(frozen=True, slots=True)
class Reversal:
    change: Change
    target: Target
    expected: Images
    wanted: Images


class Undo:
    def __init__(self, store: Store, ledger: Ledger, registry: Registry, leases: Leases, config: ChangesConfig) -> None:
        self._store = store
        self._ledger = ledger
        self._registry = registry
        self._leases = leases
        self._config = config

    def undo(self, person: Principal, change_id: str, *, dry_run: bool = False) -> Json:
        """Raises `Refused`, with nothing touched, if the change can't be undone."""
        require_admin(person, "undo a change")
        actor = person.actor
        with self._store.write(commit=not dry_run) as transaction:
            # Simultaneous clicks queue on this lock, and all but the first then find the change undone.
            change = find_change(transaction, change_id, lock=True)
            reversal = self._prepare(transaction, change)
            if reversal.target.local:
                records = reversal.target.restore(reversal.expected, reversal.wanted, Scope(actor, transaction))
                self._ledger.write(transaction, Draft(Event.ACTION_UNDONE, actor, records=records), change=change.id)
            else:
                started, lease_until = Draft(Event.RESTORE_STARTED, actor), self._leases.deadline(transaction)
                self._ledger.write(transaction, started, change=change.id, lease_until=lease_until)
        if not reversal.target.local:
            if dry_run:
                _restore_remotely(reversal, Scope(actor, change_id=change.id, rehearsal=True))
            else:
                self._finish_remotely(reversal, actor)
        return {"status": "would_undo" if dry_run else "undone", "change_id": str(change.id), "summary": change.summary}

    def _prepare(self, transaction: Transaction, change: Change) -> Reversal:
        if obstacle := change.undo_obstacle(transaction.now, self._config.undo_window):
            raise obstacle
        target = self._registry.target(change.target)
        if target is None:
            raise Refused("not_undoable", f"Change {change.id} was made in {change.target}, which isn't configured.")
        records = self._ledger.journal.records(transaction, change.applied_seq or 0)
        if not records:
            raise Refused(
                "not_undoable",
                f"Change {change.id} has no usable image: its records are missing or altered. Run: checkrein verify",
            )
        return Reversal(change, target, after_images(records), before_images(records))

    def _finish_remotely(self, reversal: Reversal, actor: str) -> None:
        change_id = reversal.change.id
        with self._leases.renewed(change_id):
            try:
                records = _restore_remotely(reversal, Scope(actor, change_id=change_id))
            except Exception as error:
                message = explain(error)
                if not certainly_not_applied(error):
                    raise ResultUnknown(
                        f"{message} Change {change_id} may or may not have been undone. "
                        "Undo it again in a minute: that looks at the target first."
                    ) from error
                self._record(change_id, Draft(Event.RESTORE_FAILED, actor, {"message": message}))
                raise
            self._record(change_id, Draft(Event.ACTION_UNDONE, actor, records=records))

    def _record(self, change_id: int, draft: Draft) -> None:
        with self._store.write() as transaction:
            find_change(transaction, change_id, lock=True)
            self._ledger.write(transaction, draft, change=change_id)


def _restore_remotely(reversal: Reversal, scope: Scope) -> Records:
    target, expected, wanted = reversal.target, reversal.expected, reversal.wanted
    if reversal.change.restoring_by is not None:
        # An earlier attempt left no outcome, and may have worked.
        current = target.read(keys_of(wanted), scope)
        if not find_conflicts(wanted, current):
            return {
                shape: [(key, image, current[shape].get(key)) for key, image in images.items()]
                for shape, images in expected.items()
            }
    return target.restore(expected, wanted, scope)
