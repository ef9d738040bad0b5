"""Takes one change back, or puts it back again, unless that would overwrite someone else's work."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace

from checkrein.auth.permissions import authorize
from checkrein.auth.tokens import Principal
from checkrein.changes.change import Change, find_change
from checkrein.changes.compare import ChangedSince
from checkrein.changes.config import ChangesConfig
from checkrein.changes.gate.leases import Leases
from checkrein.changes.ledger import Ledger
from checkrein.changes.registry import Registry
from checkrein.changes.target import Scope
from checkrein.changes.undo.attempt import Attempt
from checkrein.changes.undo.later_changes import advice, later_changes, naming
from checkrein.changes.undo.rehearsal import WroteInRehearsal
from checkrein.changes.undo.remote import RemoteRestores
from checkrein.changes.undo.reversal import Reversals, Verb
from checkrein.errors import BadInput, CheckreinError, Refused, Unavailable
from checkrein.journal.records import Json
from checkrein.store.engine import Store


@dataclass(frozen=True, slots=True)
class _Request:
    verb: Verb
    person: Principal
    change_id: str
    dry_run: bool
    merge: bool
    skip_conflicts: bool = False
    values: Mapping[str, str] = field(default_factory=dict)


class Undo:
    """Both raise `Refused`, with nothing touched, if they can't be done."""

    def __init__(self, store: Store, ledger: Ledger, registry: Registry, leases: Leases, config: ChangesConfig) -> None:
        self._store = store
        self._ledger = ledger
        self._registry = registry
        self._config = config
        self.remote = RemoteRestores(store, ledger, leases)

    def undo(
        self,
        person: Principal,
        change_id: str,
        *,
        dry_run: bool = False,
        merge: bool = False,
        skip_conflicts: bool = False,
        values: Mapping[str, str] | None = None,
    ) -> Json:
        """`merge` keeps later edits that don't overlap the change's. `skip_conflicts` leaves the records that do.

        `values` are for fields that have become required since, such as a table's new column.
        """
        return self._with_ways_out(_Request("undo", person, change_id, dry_run, merge, skip_conflicts, values or {}))

    def redo(self, person: Principal, change_id: str, *, dry_run: bool = False, merge: bool = False) -> Json:
        return self._with_ways_out(_Request("redo", person, change_id, dry_run, merge))

    def _with_ways_out(self, request: _Request) -> Json:
        authorize(request.person, request.verb)
        reversals = Reversals(self._ledger.journal, self._registry)
        with self._store.read() as transaction:
            change = find_change(transaction, request.change_id)
            reversals.load(transaction, change)
        authorize(request.person, request.verb, change)
        try:
            return self._reverse(request, reversals)
        except Refused as refusal:
            command, is_edit = f"{request.verb} {change.id}", isinstance(refusal, ChangedSince)
            can_merge = is_edit and not request.merge and self._would_work(replace(request, merge=True), reversals)
            if isinstance(refusal, ChangedSince) and refusal.conflicts:
                self._name_later_changes(refusal, change, with_advice=not can_merge)
            if can_merge:
                hint = f"Those edits don't overlap this change's, so a merge would work: {command} --merge"
                raise ChangedSince(f"{refusal.message} {hint}", can_merge=True) from None
            in_the_way = max(len(refusal.conflicts), 1) if isinstance(refusal, ChangedSince) else 1
            has_others = (is_edit or refusal.code == "constraint") and in_the_way < (change.record_count or 0)
            skipping = replace(request, skip_conflicts=request.verb == "undo")
            if has_others and skipping != request and self._would_work(skipping, reversals):
                hint = f"To restore the other records: {command}{' --merge' * request.merge} --skip-conflicts"
                hinted = ChangedSince(f"{refusal.message} {hint}", can_skip=True)
                hinted.code = refusal.code
                raise hinted from None
            raise

    def _name_later_changes(self, refusal: ChangedSince, change: Change, *, with_advice: bool) -> None:
        # The refusal stands even if this can't be looked up.
        with suppress(Unavailable), self._store.read() as transaction:
            later, explain_all = later_changes(transaction, self._ledger.journal, change, refusal.conflicts)
            if later:
                would_help = with_advice and explain_all
                what_to_do = advice(transaction, later, self._config.undo_window) if would_help else None
                said = refusal.message.removesuffix(refusal.guess) if explain_all else refusal.message
                sentences = (said, naming(later, len(refusal.conflicts)), what_to_do)
                refusal.args = (" ".join(filter(None, sentences)),)

    def _would_work(self, request: _Request, reversals: Reversals) -> bool:
        try:
            self._reverse(replace(request, dry_run=True), reversals)
        except WroteInRehearsal:
            raise
        except CheckreinError:
            return False
        return True

    def _reverse(self, request: _Request, reversals: Reversals) -> Json:
        verb, actor, dry_run = request.verb, request.person.actor, request.dry_run
        with ExitStack() as turn:
            with self._store.write(commit=not dry_run) as transaction:
                # Simultaneous clicks queue on this lock, and all but the first then find the change undone.
                change = find_change(transaction, request.change_id, lock=True)
                find_obstacle = change.undo_obstacle if verb == "undo" else change.redo_obstacle
                if obstacle := find_obstacle(transaction.now, self._config.undo_window):
                    raise obstacle
                reversal = reversals.of(transaction, change, verb)
                in_store = reversal.target.local
                scope = Scope(actor, transaction) if in_store else Scope(actor, None, change.id, rehearsal=dry_run)
                scope = replace(scope, skip_conflicts=request.skip_conflicts, values=request.values)
                if request.values and not reversal.target.takes_values:
                    raise BadInput(f"Change {change.id} isn't to a database's rows, so its undo takes no values.")
                attempt = Attempt(reversal, scope, request.merge, request.skip_conflicts)
                if in_store:
                    self._ledger.write(transaction, attempt.entry(attempt.restore()), change=change.id)
                elif not dry_run:
                    self.remote.begin(transaction, attempt, turn)
            if not in_store:
                (self.remote.rehearse if dry_run else self.remote.finish)(attempt)
        done = "partly_undone" if attempt.left else f"{verb}ne"
        status = f"would_{'partly_' * bool(attempt.left)}{verb}" if dry_run else done
        return {"status": status, "change_id": str(change.id), "summary": change.summary} | attempt.remarks()
