"""The steps of a rewind, and the check that finds which of them can't be taken."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from checkrein.changes.change import Change
from checkrein.changes.target import Restorer, Scope
from checkrein.changes.undo.reversal import Reversal
from checkrein.changes.undo.simulation import simulation
from checkrein.errors import CheckreinError, Refused, Unavailable
from checkrein.journal.records import Key, Records

Place = tuple[str, object, Key]


@dataclass(slots=True)
class Step:
    change: Change
    reversal: Reversal | None = None
    obstacle: CheckreinError | None = None
    places: list[Place] | None = field(default_factory=list)
    """None if it may have touched anything in its target."""
    merge: bool = False
    records: Records | None = None
    outcome: str = "would_undo"

    @property
    def is_remote(self) -> bool:
        return self.reversal is not None and not self.reversal.target.local

    def restore(self, scope: Scope, stand_in: Restorer | None = None) -> Records:
        if self.reversal is None:
            raise self.obstacle or AssertionError
        return self.reversal.restore(scope, merge=self.merge, stand_in=stand_in)


def places_in(records: Records | None) -> list[Place]:
    return [(shape.kind, shape.scope, row[0]) for shape, rows in (records or {}).items() for row in rows]


def follow_merges(steps: Sequence[Step], changes: Iterable[Change], places_of: Callable[[Change], list[Place]]) -> None:
    """If an older change was merged out from under a step, the step's images are out of date, so it merges too."""
    for older in changes:
        made, moved = older.done_seq or 0, older.applied_seq or 0
        if made < moved and (between := [one for one in steps if made < (one.change.applied_seq or 0) < moved]):
            places = set(places_of(older))
            for step in between:
                step.merge = step.merge or not places.isdisjoint(step.places or ())


def check(steps: Sequence[Step], reverse: Callable[[Step], Records]) -> None:
    """Try each step on the result of those before it."""
    left: dict[Place, int] = {}
    unknown: dict[str, int] = {}
    for step in steps:
        try:
            if step.obstacle:
                raise step.obstacle
            if later := unknown.get(step.change.target):
                raise Refused("result_unknown", f"Change {later} came later, and may be to the same record.")
            # Its images could match by chance, if someone has since typed in the very value that it wrote.
            if later := next((left[place] for place in step.places or () if place in left), None):
                raise Refused("changed_since", f"Change {later} came later, is to the same record, and has to stay.")
            step.records = reverse(step)
        except CheckreinError as error:
            step.obstacle, step.outcome = _conflict(error), "conflict"
            left |= dict.fromkeys(step.places or (), step.change.id)
            if step.places is None:
                unknown[step.change.target] = step.change.id


def check_remotely(steps: Sequence[Step], actor: str) -> None:
    scope = Scope(actor, rehearsal=True)
    for target in {step.reversal.target for step in steps if step.reversal and step.is_remote}:
        of_target = [step for step in steps if step.change.target == target.name]
        try:
            with target.rehearsal(scope) or simulation(target, scope) as stand_in:
                check(of_target, lambda step: step.restore(scope, stand_in))
        except CheckreinError as error:
            conflict = _conflict(error)
            for step in of_target:
                step.obstacle, step.outcome = step.obstacle or conflict, "conflict"


def _conflict(error: CheckreinError) -> CheckreinError:
    """A target that is down or busy is no conflict, and mustn't be skipped as one."""
    if isinstance(error, Unavailable) or error.code == "timed_out":
        raise Unavailable(error.message) from None
    return error
