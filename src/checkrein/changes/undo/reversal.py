"""What undo, merge, redo and rewind ask of a target: only `expected` and `wanted`."""

from dataclasses import dataclass, replace
from typing import Self

import msgspec

from checkrein.changes.change import Change
from checkrein.changes.compare import (
    after_images,
    before_images,
    differing_fields,
    find_conflicts,
    keys_of,
)
from checkrein.changes.registry import Registry
from checkrein.changes.target import Images, Restorer, Scope, Target
from checkrein.errors import Refused
from checkrein.journal.journal import Journal
from checkrein.journal.records import Records, Shape, Values
from checkrein.store.engine import Transaction


@dataclass(frozen=True, slots=True)
class Reversal:
    """Reverses the records last written for a change. After an undo, that is a redo."""

    change: Change
    target: Target
    expected: Images
    wanted: Images

    @classmethod
    def of(cls, transaction: Transaction, journal: Journal, registry: Registry, change: Change) -> Self:
        target = registry.target(change.target)
        if target is None:
            raise Refused("not_undoable", f"Change {change.id} was made in {change.target}, which isn't configured.")
        records = journal.records(transaction, change.applied_seq or 0)
        if not records:
            raise Refused(
                "not_undoable",
                f"Change {change.id} has no usable image: its records are missing or altered. Run: checkrein verify",
            )
        records = {target.as_configured(shape): rows for shape, rows in records.items()}
        return cls(change, target, after_images(records), before_images(records))

    def restore(self, scope: Scope, *, merge: bool = False, stand_in: Restorer | None = None) -> Records:
        target = stand_in or self.target
        interrupted = self.change.restoring_by is not None
        if not (merge or interrupted):
            return target.restore(self.expected, self.wanted, scope)
        plan = self._ignoring_derived() if merge else self
        current = target.read(keys_of(plan.expected), scope)
        plan = plan._merged_over(current) if merge else plan
        if interrupted:
            return plan._finish(target, current, scope)
        return target.restore(plan.expected, plan.wanted, scope)

    def _finish(self, target: Restorer, current: Images, scope: Scope) -> Records:
        """An earlier attempt that left no outcome may have done all of the work, or some."""
        expected: Images = {}
        wanted: Images = {}
        for left in find_conflicts(self.wanted, current):
            expected.setdefault(left.shape, {})[left.key] = self.expected[left.shape][left.key]
            wanted.setdefault(left.shape, {})[left.key] = left.expected
        for shape, rows in (target.restore(expected, wanted, scope) if expected else {}).items():
            current[shape].update((key, after) for key, _, after in rows)
        return {
            shape: [(key, image, current[shape].get(key)) for key, image in images.items()]
            for shape, images in self.expected.items()
        }

    def _ignoring_derived(self) -> Self:
        """After a merge they are neither as the change found them nor as it left them."""

        def relaxed(images: Images) -> Images:
            return {
                msgspec.structs.replace(shape, ignored=shape.ignored + shape.derived, derived=()): by_key
                for shape, by_key in images.items()
            }

        return replace(self, expected=relaxed(self.expected), wanted=relaxed(self.wanted))

    def _merged_over(self, current: Images) -> Self:
        """Expects and restores only the fields that the change touched. Creates and deletes touch them all."""
        expected: Images = {}
        wanted: Images = {}
        for shape, images in self.expected.items():
            expected[shape], wanted[shape] = dict(images), dict(self.wanted[shape])
            for key, after in images.items():
                before, now = self.wanted[shape][key], current[shape].get(key)
                if before is not None and after is not None and now is not None:
                    touched = differing_fields(shape, before, after)
                    expected[shape][key] = _overlaid(shape, now, after, touched)
                    wanted[shape][key] = _overlaid(shape, now, before, touched)
        return replace(self, expected=expected, wanted=wanted)


def _overlaid(shape: Shape, base: Values, top: Values, fields: list[str]) -> Values:
    return [over if field in fields else under for field, under, over in zip(shape.fields, base, top, strict=True)]
