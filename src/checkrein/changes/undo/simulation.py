"""Rehearses restores for a target that has no transactions of its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from checkrein.changes.compare import find_conflicts, keys_of, require_unchanged
from checkrein.changes.target import Images, Keys, Restorer, Scope, Target
from checkrein.journal.records import Key, Records, Shape


class _Copy:
    def __init__(self, target: Target) -> None:
        self._target = target
        self.start: Images = {}
        self.state: Images = {}
        self._written: set[tuple[Shape, Key]] = set()

    def read(self, keys: Keys, scope: Scope) -> Images:
        unread = {shape: [key for key in keys[shape] if key not in self.state.get(shape, ())] for shape in keys}
        for shape, images in self._target.read(unread, scope).items():
            self.start.setdefault(shape, {}).update(images)
            self.state.setdefault(shape, {}).update(images)
        return {shape: {key: self.state[shape].get(key) for key in keys[shape]} for shape in keys}

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        current = self.read(keys_of(expected), scope)
        for conflict in find_conflicts(expected, current):
            shape, key = conflict.shape, conflict.key
            others = (other for of, other in self._written if of == shape and other != key)
            if any(self._target.may_overlap(shape, key, other) for other in others):
                # It is left to the comparison that the real restore makes.
                current[shape][key] = conflict.expected
                self.start[shape].pop(key, None)
        require_unchanged(expected, current)
        for shape, images in wanted.items():
            self.state[shape].update(images)
            self._written.update((shape, key) for key in images)
        return {}


@contextmanager
def simulation(target: Target, scope: Scope) -> Iterator[Restorer]:
    """Plays restores on a copy of the target's images, and at the end has it rehearse their net effect."""
    copy = _Copy(target)
    yield copy
    end = {shape: {key: copy.state[shape][key] for key in keys} for shape, keys in copy.start.items()}
    if end != copy.start:
        target.restore(copy.start, end, scope)
