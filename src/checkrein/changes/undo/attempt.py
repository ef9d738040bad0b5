"""One try at an undo or a redo: all of its records, or all that can still be restored."""

from contextlib import nullcontext
from dataclasses import dataclass, field

from checkrein.changes.compare import MOST_EXPLAINED, ChangedSince, record_name
from checkrein.changes.target import Keys, Scope
from checkrein.changes.undo.reversal import Reversal
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json, Key, RecordId, Records, Shape
from checkrein.text import counted

_NOTHING_LEFT = "Each of the other records conflicts too, or goes with one that does, so skipping would restore none."


@dataclass(slots=True)
class Attempt:
    reversal: Reversal
    scope: Scope
    merge: bool = False
    skip_conflicts: bool = False
    left: dict[RecordId, str | None] = field(default_factory=dict)
    """The records that were skipped. The first few have a clause that says why."""

    def restore(self) -> Records:
        """The target's own comparison finds the conflicts, under its lock, so none can slip in between."""
        while True:
            rest = self.reversal.leaving(self.left) if self.left else self.reversal
            try:
                with self.scope.store.savepoint() if self.scope.store else nullcontext():
                    return rest.restore(self.scope, merge=self.merge)
            except ChangedSince as refusal:
                if not (self.skip_conflicts and self._skip(refusal, rest)):
                    has_others = self.left and _count(self.reversal) > len(refusal.conflicts)
                    if has_others and not _count(self.reversal.leaving(self.left)):
                        raise ChangedSince(f"{refusal.message} {_NOTHING_LEFT}", conflicts=refusal.conflicts) from None
                    raise
                self.scope.leftovers.clear()

    def _skip(self, refusal: ChangedSince, rest: Reversal) -> bool:
        """Whether that leaves something else to try."""
        shapes = {RecordId.of(shape, key): shape for shape, images in rest.expected.items() for key in images}
        found = {RecordId.of(conflict.shape, conflict.key): conflict.why for conflict in refusal.conflicts}
        skipped = {record: why for record, why in found.items() if record in shapes}
        if not skipped:
            return False
        keys: dict[Shape, list[Key]] = {}
        for record in skipped:
            keys.setdefault(shapes[record], []).append(record.key)
        skipped = self._dependents(keys, rest) | skipped
        self.left |= dict(sorted(skipped.items(), key=lambda item: item[0] not in found))
        return not shapes.keys() <= skipped.keys()

    def _dependents(self, skipped: Keys, rest: Reversal) -> dict[RecordId, str | None]:
        also = rest.target.also_skipped(skipped, rest.expected, rest.wanted, self.scope)
        records = [(shape, key) for shape, keys in also.items() for key in keys]
        explained = [(shape, key) for shape, key in records if not rest.target.is_trail(shape)][:MOST_EXPLAINED]
        return dict.fromkeys(RecordId.of(*record) for record in records) | {
            RecordId.of(*record): f"{record_name(*record)} goes with those" for record in explained
        }

    def remarks(self) -> Json:
        """What the answer and the journal say, beside the status."""
        sentences, remarks = list(self.scope.leftovers), Json()
        if self.left:
            reasons = [why for why in self.left.values() if why][:MOST_EXPLAINED]
            total, restored = _count(self.reversal), _count(self.reversal.leaving(self.left))
            remarks = {"restored_count": restored, "left_count": total - restored, "left": reasons}
            of_all = f"{total - restored:,} of {counted(total, 'record')}"
            sentences.insert(0, f"It leaves {of_all} untouched, so that later work is kept.")
        return remarks | ({"message": " ".join(sentences)} if sentences else {})

    def entry(self, records: Records) -> Draft:
        details = {"merge": self.merge} | self.remarks()
        return self.reversal.leaving(self.left).entry(self.scope.actor, records, details, in_part=bool(self.left))


def _count(reversal: Reversal) -> int:
    return sum(len(images) for shape, images in reversal.expected.items() if not reversal.target.is_trail(shape))
