"""What undo, merge, redo and rewind ask of a target: only `expected` and `wanted`."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from checkrein.changes.change import Change
from checkrein.changes.compare import after_images, before_images, find_conflicts, keys_of
from checkrein.changes.registry import NOT_CONFIGURED, Registry
from checkrein.changes.target import Images, Restorer, Scope, Target
from checkrein.changes.undo.merging import ignoring_derived, merged_over
from checkrein.changes.undo.rehearsal import Watched
from checkrein.errors import Refused
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft, Journal
from checkrein.journal.records import Json, RecordId, Records, joined, record_ids, without
from checkrein.store.engine import Transaction

Verb = Literal["undo", "redo"]


@dataclass(frozen=True, slots=True)
class Reversal:
    """Reverses the records last written for a change. After an undo, that is a redo."""

    verb: Verb
    change: Change
    target: Target
    expected: Images
    wanted: Images
    already: Records = field(default_factory=dict)
    """Of a change that is partly undone, the records that are on the wanted side now."""

    def restore(self, scope: Scope, *, merge: bool = False, stand_in: Restorer | None = None) -> Records:
        target = stand_in or (Watched(self.target) if scope.rehearsal else self.target)
        interrupted = self.change.restoring_by is not None
        if not (merge or interrupted):
            return target.restore(self.expected, self.wanted, scope)
        expected, wanted = (ignoring_derived(images) if merge else images for images in (self.expected, self.wanted))
        current = target.read(keys_of(expected), scope)
        if merge:
            scope = replace(scope, merge=True)
            expected, wanted = merged_over(current, expected, wanted, self.target, scope)
        if interrupted:
            return _finish(target, current, expected, wanted, scope)
        return target.restore(expected, wanted, scope)

    def leaving(self, left: Collection[RecordId]) -> Self:
        def rest(images: Images) -> Images:
            kept = {
                shape: {key: image for key, image in by_key.items() if RecordId.of(shape, key) not in left}
                for shape, by_key in images.items()
            }
            return {shape: by_key for shape, by_key in kept.items() if by_key}

        return replace(self, expected=rest(self.expected), wanted=rest(self.wanted)) if left else self

    def entry(self, actor: str, records: Records, details: Json, *, in_part: bool = False) -> Draft:
        """It holds all that the next reversal must reverse, whichever attempt wrote it."""
        if not in_part:
            event = Event.ACTION_UNDONE if self.verb == "undo" else Event.ACTION_REDONE
            return Draft(event, actor, details, records=joined(_changed(self.already), records))
        # A target may restore a record under a new key. The old one must still count as dealt with.
        unreported = self.leaving(set(record_ids(records))).expected
        marks: Records = {shape: [(key, one, one) for key, one in rows.items()] for shape, rows in unreported.items()}
        return Draft(Event.ACTION_PARTLY_UNDONE, actor, details, records=joined(self.already, records, marks))


class Reversals:
    """Makes the reversals of one operation. Records that are loaded beforehand keep the store's lock short."""

    def __init__(self, journal: Journal, registry: Registry) -> None:
        self._journal = journal
        self._registry = registry
        self._loaded: dict[int, Records | None] = {}

    def load(self, transaction: Transaction, change: Change) -> None:
        for seq in (change.applied_seq, change.partial_seq):
            self.records(transaction, seq)

    def records(self, transaction: Transaction, seq: int | None) -> Records | None:
        if seq and seq not in self._loaded:
            self._loaded[seq] = self._journal.records(transaction, seq)
        return self._loaded[seq] if seq else None

    def of(self, transaction: Transaction, change: Change, verb: Verb = "undo") -> Reversal:
        target = self._registry.target(change.target)
        if target is None:
            raise Refused("not_undoable", f"Change {change.id} was made in {change.target}, which {NOT_CONFIGURED}")
        records, already = self._sound(transaction, change, change.applied_seq), Records()
        if change.partial_seq:
            restored = self._sound(transaction, change, change.partial_seq)
            standing = without(records, restored)
            records, already = (standing, restored) if verb == "undo" else (_changed(restored), standing)
        records = joined(*({target.as_configured(shape): rows} for shape, rows in records.items()))
        return Reversal(verb, change, target, after_images(records), before_images(records), already)

    def _sound(self, transaction: Transaction, change: Change, seq: int | None) -> Records:
        if records := self.records(transaction, seq):
            return records
        raise Refused(
            "not_undoable",
            f"Change {change.id} has no usable image: its records are missing or altered. Run: checkrein verify",
        )


def _changed(records: Records) -> Records:
    return joined({shape: [row for row in rows if row[1] != row[2]] for shape, rows in records.items()})


def _finish(target: Restorer, current: Images, expected: Images, wanted: Images, scope: Scope) -> Records:
    """An earlier attempt that left no outcome may have done all of the work, or some."""
    still_expected: Images = {}
    still_wanted: Images = {}
    for left in find_conflicts(wanted, current):
        still_expected.setdefault(left.shape, {})[left.key] = expected[left.shape][left.key]
        still_wanted.setdefault(left.shape, {})[left.key] = left.expected
    written = target.restore(still_expected, still_wanted, scope) if still_expected else {}
    for shape, rows in written.items():
        current.setdefault(shape, {}).update((key, after) for key, _, after in rows)
    reported: Records = {
        shape: [(key, image, current[shape].get(key)) for key, image in images.items()]
        for shape, images in expected.items()
    }
    widened = {shape: rows for shape, rows in written.items() if scope.values and shape not in expected}
    return joined(without(reported, widened), widened) if widened else reported
