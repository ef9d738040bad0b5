"""Undoes a range of an agent's changes, newest first."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby

from checkrein.auth.permissions import authorize
from checkrein.auth.tokens import Principal
from checkrein.changes.change import Change, find_change
from checkrein.changes.config import ChangesConfig
from checkrein.changes.history.change_range import ChangeRange
from checkrein.changes.ledger import Ledger
from checkrein.changes.registry import Registry
from checkrein.changes.tables import SWITCH_LOCK
from checkrein.changes.target import Scope
from checkrein.changes.undo.rehearsal import WroteInRehearsal
from checkrein.changes.undo.reversal import Reversals
from checkrein.changes.undo.rewind_notes import rewind_notes
from checkrein.changes.undo.rewind_steps import Step, check, check_remotely, follow_merges
from checkrein.changes.undo.undo import Undo
from checkrein.compat.renamed import renamed_keywords
from checkrein.errors import CheckreinError, Refused
from checkrein.journal.records import Json, RecordId, Records, record_ids
from checkrein.store.engine import Store, Transaction

_NOTHING_TO_TAKE_BACK = ("unchanged", "failed", "error", "held", "denied", "expired")
_MERGE_WOULD_WORK = "The later edits don't overlap these changes, so a merge would work."


class Rewind:
    def __init__(self, store: Store, ledger: Ledger, registry: Registry, undo: Undo, config: ChangesConfig) -> None:
        self._store = store
        self._ledger = ledger
        self._registry = registry
        self._undo = undo
        self._config = config

    @renamed_keywords(stretch="change_range")
    def rewind(
        self,
        person: Principal,
        change_range: ChangeRange,
        *,
        skip_conflicts: bool = False,
        dry_run: bool = False,
        plan: str | None = None,
        merge: bool = False,
    ) -> Json:
        """The answer's `status` is `rewound`, `would_rewind`, `refused` (nothing was touched) or `stopped` (part way).

        Given the `plan` of a dry run, this refuses unless it would undo exactly the same changes.
        A refusal or a dry run has `can_merge` if `merge` would get rid of all its conflicts.
        """
        authorize(person, "rewind")
        attempt = partial(self._rewind, person, change_range, skip_conflicts=skip_conflicts, plan=plan)
        answer = attempt(dry_run=dry_run, merge=merge)
        is_untouched = answer["status"] in ("refused", "would_rewind")
        has_edits = any(step.get("code") == "changed_since" for step in answer["changes"])
        can_merge = is_untouched and has_edits and not merge and _would_merge(attempt)
        if can_merge and "message" in answer:
            answer["message"] = answer["summary"] = f"{answer['message']} {_MERGE_WOULD_WORK}"
        return answer | {"can_merge": can_merge}

    def _rewind(
        self,
        person: Principal,
        change_range: ChangeRange,
        *,
        skip_conflicts: bool,
        dry_run: bool,
        plan: str | None,
        merge: bool,
    ) -> Json:
        actor, reversals = person.actor, Reversals(self._ledger.journal, self._registry)
        with self._store.read() as transaction:
            change_range = change_range.resolved(transaction)
            notes = list(rewind_notes(transaction, change_range, found := change_range.changes(transaction)))
            for change in filter(_stands, found):
                authorize(person, "rewind", change)
                reversals.load(transaction, change)
        with self._store.write() as transaction, transaction.savepoint() as rehearsal:
            transaction.lock(SWITCH_LOCK, shared=True)
            found = change_range.changes(transaction, lock=True)
            held = [str(change.id) for change in found if change.result_at(transaction.now) == "held"]
            steps = [self._step(transaction, reversals, change) for change in found if _stands(change)]
            follow_merges(steps, found, lambda change: _touched(transaction, reversals, change))
            in_store = [step for step in steps if not step.is_remote]
            check(in_store, lambda step: self._restore(transaction, step, actor), may_merge=merge)
            is_local = len(in_store) == len(steps)
            if is_local and not dry_run and not _refusal(steps, skip_conflicts, plan):
                self._journal(transaction, [step for step in steps if not step.obstacle], actor)
            else:
                rehearsal.rollback()
        check_remotely(steps, actor, self._undo.remote, may_merge=merge)

        answer: Json = {"status": "would_rewind" if dry_run else "rewound"}
        if refusal := _refusal(steps, skip_conflicts, plan):
            answer = {"status": "refused", "code": refusal.code, "message": refusal.message}
        elif not is_local and not dry_run:
            answer = self._carry_out([step for step in steps if not step.obstacle], reversals, person) or answer
        answer |= {"agent": change_range.agent, "run": change_range.run, "held": held, "notes": notes} | _describe(
            steps
        )
        return answer | {"summary": answer.get("message") or _summary(len(steps), answer["conflicts"], dry_run=dry_run)}

    def _step(self, transaction: Transaction, reversals: Reversals, change: Change) -> Step:
        try:
            if obstacle := change.undo_obstacle(transaction.now, self._config.undo_window):
                raise obstacle
            reversal = reversals.of(transaction, change)
        except Refused as refusal:
            touched = _touched(transaction, reversals, change)
            return Step(change, obstacle=refusal, touched=touched if touched or change.result == "done" else None)
        touched = [RecordId.of(shape, key) for shape, keys in reversal.expected.items() for key in keys]
        return Step(change, reversal, touched=touched)

    def _restore(self, transaction: Transaction, step: Step, actor: str) -> Records:
        with transaction.savepoint():
            return step.restore(Scope(actor, transaction))

    def _journal(self, transaction: Transaction, steps: Sequence[Step], actor: str) -> None:
        for step in steps:
            self._ledger.write(transaction, step.entry(actor), change=step.change.id)
        for step in steps:
            step.outcome = "undone"

    def _carry_out(self, steps: Sequence[Step], reversals: Reversals, person: Principal) -> Json | None:
        """Each remote change by itself, and each series of local ones in a transaction. Stops at the first failure."""
        for step in steps:
            step.outcome = "not_reached"
        for is_remote, series in groupby(steps, lambda step: step.is_remote):
            of_series = list(series)
            step = of_series[0]
            try:
                if is_remote:
                    for step in of_series:
                        answer = self._undo.undo(person, str(step.change.id), merge=step.merge)
                        step.outcome, step.message = "undone", answer.get("message")
                    continue
                with self._store.write() as transaction:
                    locked = [find_change(transaction, one.change.id, lock=True) for one in of_series]
                    for step, change in zip(of_series, locked, strict=True):
                        fresh = self._step(transaction, reversals, change)
                        step.reversal, step.obstacle = fresh.reversal, fresh.obstacle
                        step.records = step.restore(Scope(person.actor, transaction))
                    self._journal(transaction, of_series, person.actor)
            except CheckreinError as error:
                step.obstacle, step.outcome = error, "unknown" if error.code == "result_unknown" else "conflict"
                done = sum(one.outcome == "undone" for one in steps)
                stands = f"Stopped at change {step.change.id}, with {done:,} of {len(steps):,} undone."
                return {
                    "status": "stopped",
                    "code": error.code,
                    "message": f"{stands} {error.message} It can be run again.",
                }
        return None


def _would_merge(attempt: Callable[..., Json]) -> bool:
    try:
        merged = attempt(dry_run=True, merge=True)
    except WroteInRehearsal:
        raise
    except CheckreinError:  # This is only advice, and mustn't take the place of the answer.
        return False
    return merged["status"] == "would_rewind" and not merged["conflicts"]


def _touched(transaction: Transaction, reversals: Reversals, change: Change) -> list[RecordId]:
    return record_ids(reversals.records(transaction, change.applied_seq or change.planned_seq))


def _stands(change: Change) -> bool:
    return change.undone_by is None and change.result not in _NOTHING_TO_TAKE_BACK


def _token(steps: Sequence[Step]) -> str:
    ids = " ".join(str(step.change.id) for step in steps if step.outcome != "conflict")
    return hashlib.sha256(ids.encode()).hexdigest()[:16]


def _refusal(steps: Sequence[Step], skip_conflicts: bool, plan: str | None) -> Refused | None:
    conflicts = [step for step in steps if step.obstacle]
    if conflicts and not skip_conflicts and (first := conflicts[0].obstacle):
        count = f"{len(conflicts):,} of {len(steps):,} changes can't be undone, so nothing was."
        return Refused(first.code, f"{count} Change {conflicts[0].change.id}: {first.message}")
    if plan not in (None, _token(steps)):
        return Refused("changed_since", "The plan is no longer the one that was shown, so nothing was undone.")
    return None


def _describe(steps: Sequence[Step]) -> Json:
    described = [
        {"id": str(step.change.id), "summary": step.change.summary, "outcome": step.outcome}
        | ({"message": step.message} if step.message else {})
        | ({"code": step.obstacle.code, "message": step.obstacle.message} if step.obstacle else {})
        | ({"merge": True} if step.merge and not step.obstacle else {})
        for step in steps
    ]
    undone, conflicts = (sum(step.outcome == outcome for step in steps) for outcome in ("undone", "conflict"))
    return {"changes": described, "undone": undone, "conflicts": conflicts, "plan": _token(steps)}


def _summary(count: int, conflicts: int, *, dry_run: bool) -> str:
    if not count:
        return "There is nothing to undo."
    undone = count - conflicts
    left = f", leaving {conflicts:,} that can't be" if conflicts else ""
    return f"{'Would undo' if dry_run else 'Undid'} {undone:,} change{'' if undone == 1 else 's'}{left}."
