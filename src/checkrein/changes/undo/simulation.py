"""Rehearses restores for a target that has no transactions of its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from checkrein.changes.compare import find_conflicts, keys_of, require_unchanged
from checkrein.changes.target import Images, Keys, Restorer, Scope, Target
from checkrein.changes.undo.rehearsal import Watched
from checkrein.journal.records import RecordId, Records, Shape, Values


class _Copy:
    """Its images are found by record, since a merge or a new configuration gives the same record another shape."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._start: dict[RecordId, tuple[Shape, Values | None]] = {}
        self._state: dict[RecordId, Values | None] = {}
        self._written: set[RecordId] = set()

    def read(self, keys: Keys, scope: Scope) -> Images:
        unread = {shape: [key for key in keys[shape] if RecordId.of(shape, key) not in self._state] for shape in keys}
        found = self._target.read(unread, scope)
        for shape in unread:
            for key in unread[shape]:
                record, image = RecordId.of(shape, key), found.get(shape, {}).get(key)
                self._start[record], self._state[record] = (shape, image), image
        return {shape: {key: self._state[RecordId.of(shape, key)] for key in keys[shape]} for shape in keys}

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        current = self.read(keys_of(expected), scope)
        for conflict in find_conflicts(expected, current):
            shape, record = conflict.shape, RecordId.of(conflict.shape, conflict.key)
            others = (other.key for other in self._written if other != record and other[:2] == record[:2])
            if any(self._target.may_overlap(shape, record.key, other) for other in others):
                # It is left to the comparison that the real restore makes.
                current[shape][record.key] = conflict.expected
                self._start.pop(record, None)
        require_unchanged(expected, current)
        written = {RecordId.of(shape, key): image for shape in wanted for key, image in wanted[shape].items()}
        self._state |= written
        self._written.update(written)
        return {shape: [(key, expected[shape][key], image) for key, image in wanted[shape].items()] for shape in wanted}

    def net_effect(self) -> tuple[Images, Images]:
        start: Images = {}
        end: Images = {}
        for record, (shape, image) in self._start.items():
            start.setdefault(shape, {})[record.key] = image
            end.setdefault(shape, {})[record.key] = self._state[record]
        return start, end


@contextmanager
def simulation(target: Target, scope: Scope) -> Iterator[Restorer]:
    """Plays restores on a copy of the target's images, and at the end has it rehearse their net effect."""
    copy = _Copy(target)
    yield copy
    start, end = copy.net_effect()
    if end != start:
        Watched(target).restore(start, end, scope)
