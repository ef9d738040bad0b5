"""Rehearses restores for a target that has no transactions of its own."""

from collections.abc import Iterator
from contextlib import contextmanager

from checkrein.changes.compare import keys_of, require_unchanged
from checkrein.changes.target import Images, Keys, Restorer, Scope, Target
from checkrein.journal.records import Records


class _Copy:
    def __init__(self, target: Target) -> None:
        self._target = target
        self.start: Images = {}
        self.state: Images = {}

    def read(self, keys: Keys, scope: Scope) -> Images:
        unread = {shape: [key for key in keys[shape] if key not in self.state.get(shape, ())] for shape in keys}
        for shape, images in self._target.read(unread, scope).items():
            self.start.setdefault(shape, {}).update(images)
            self.state.setdefault(shape, {}).update(images)
        return {shape: {key: self.state[shape].get(key) for key in keys[shape]} for shape in keys}

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        require_unchanged(expected, self.read(keys_of(expected), scope))
        for shape, images in wanted.items():
            self.state[shape].update(images)
        return {}


@contextmanager
def simulation(target: Target, scope: Scope) -> Iterator[Restorer]:
    """Plays restores on a copy of the target's images, and at the end has it rehearse their net effect."""
    copy = _Copy(target)
    yield copy
    if copy.state != copy.start:
        target.restore(copy.start, copy.state, scope)
