"""The steps of a rewind, and the check that finds which of them can't be taken."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from checkrein.changes.change import Change
from checkrein.changes.compare import ChangedSince
from checkrein.changes.target import Restorer, Scope
from checkrein.changes.undo.rehearsal import WroteInRehearsal
from checkrein.changes.undo.remote import RemoteRestores
from checkrein.changes.undo.reversal import Reversal
from checkrein.changes.undo.simulation import simulation
from checkrein.errors import CheckreinError, Refused, Unavailable
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json, RecordId, Records


@dataclass(slots=True)
class Step:
    change: Change
    reversal: Reversal | None = None
    obstacle: CheckreinError | None = None
    touched: list[RecordId] | None = field(default_factory=list)
    """None if it may have touched anything in its target."""
    merge: bool = False
    records: Records = field(default_factory=dict)
    outcome: str = "would_undo"
    message: str | None = None
    """What its undo left in place."""

    @property
    def is_remote(self) -> bool:
        return self.reversal is not None and not self.reversal.target.local

    def restore(self, scope: Scope, stand_in: Restorer | None = None) -> Records:
        return self._reversal().restore(scope, merge=self.merge, stand_in=stand_in)

    def entry(self, actor: str, details: Json | None = None) -> Draft:
        return self._reversal().entry(actor, self.records, {"rewind": True, "merge": self.merge} | (details or {}))

    def _reversal(self) -> Reversal:
        if self.reversal is None:
            raise self.obstacle or AssertionError
        return self.reversal


def follow_merges(
    steps: Sequence[Step], changes: Iterable[Change], touched_by: Callable[[Change], list[RecordId]]
) -> None:
    """If an older change was merged out from under a step, the step's images are out of date, so it merges too."""
    for older in changes:
        made, moved = older.done_seq or 0, older.last_seq
        if made < moved and (between := [one for one in steps if made < (one.change.applied_seq or 0) < moved]):
            touched = set(touched_by(older))
            for step in between:
                step.merge = step.merge or not touched.isdisjoint(step.touched or ())


def check(steps: Sequence[Step], reverse: Callable[[Step], Records], *, may_merge: bool) -> None:
    """Try each step on the result of those before it."""
    left: dict[RecordId, int] = {}
    unknown: dict[str, int] = {}
    for step in steps:
        try:
            if step.obstacle:
                raise step.obstacle
            if later := unknown.get(step.change.target):
                raise Refused("result_unknown", f"Change {later} came later, and may be to the same record.")
            # Its images could match by chance, if someone has since typed in the very value that it wrote.
            if later := next((left[record] for record in step.touched or () if record in left), None):
                raise Refused("changed_since", f"Change {later} came later, is to the same record, and has to stay.")
            step.records = _merging_if_needed(step, reverse) if may_merge else reverse(step)
        except CheckreinError as error:
            step.obstacle, step.outcome = _conflict(error), "conflict"
            left |= dict.fromkeys(step.touched or (), step.change.id)
            if step.touched is None:
                unknown[step.change.target] = step.change.id


def _merging_if_needed(step: Step, reverse: Callable[[Step], Records]) -> Records:
    try:
        return reverse(step)
    except ChangedSince:
        step.merge = True
        return reverse(step)


def check_remotely(steps: Sequence[Step], actor: str, remote: RemoteRestores, *, may_merge: bool) -> None:
    scope = Scope(actor, rehearsal=True)
    targets = {step.reversal.target for step in steps if step.reversal and step.is_remote}
    groups = {target.name: target.rehearsal_group or target.name for target in targets}
    for group, target in {groups[target.name]: target for target in targets}.items():
        of_target = [step for step in steps if groups.get(step.change.target) == group]
        try:
            with target.rehearsal(scope) or simulation(target, scope) as stand_in:
                check(of_target, lambda step: step.restore(scope, stand_in), may_merge=may_merge)
        except WroteInRehearsal as fault:
            for step in of_target:
                if not step.obstacle:
                    remote.record_unasked(step.change, step.entry(actor, {"message": fault.message}))
            raise
        except CheckreinError as error:
            conflict = _conflict(error)
            for step in of_target:
                step.obstacle, step.outcome = step.obstacle or conflict, "conflict"


def _conflict(error: CheckreinError) -> CheckreinError:
    """A target that is down or busy is no conflict, and mustn't be skipped as one."""
    if isinstance(error, Unavailable) or error.code == "timed_out":
        raise Unavailable(error.message) from None
    return error
