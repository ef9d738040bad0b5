"""Matches two sequences, lazily and a window at a time, so that the cost follows what is shown."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher

Difference = tuple[slice, slice]
"""A part of the old sequence, and the part of the new one that replaces it. Either may be empty."""

# Matching takes time that can grow with the square of the length.
_WINDOW = 1000


def differences(old: Sequence[Hashable], new: Sequence[Hashable]) -> Iterator[Difference]:
    same_end = _same_count(old[::-1], new[::-1], 0, 0)
    old, new = old[: len(old) - same_end], new[: len(new) - same_end]
    at_old = at_new = 0
    while True:
        same = _same_count(old, new, at_old, at_new)
        at_old, at_new = at_old + same, at_new + same
        if at_old == len(old) and at_new == len(new):
            return
        windows = old[at_old : at_old + _WINDOW], new[at_new : at_new + _WINDOW]
        steps = SequenceMatcher(None, *windows).get_opcodes()
        if len(steps) > 1 and _WINDOW in map(len, windows):
            steps.pop()  # The window's edge may have cut it short.
        for verb, old_from, old_to, new_from, new_to in steps:
            if verb != "equal":
                yield slice(at_old + old_from, at_old + old_to), slice(at_new + new_from, at_new + new_to)
        at_old, at_new = at_old + steps[-1][2], at_new + steps[-1][4]


def _same_count(old: Sequence[Hashable], new: Sequence[Hashable], at_old: int, at_new: int) -> int:
    most = min(len(old) - at_old, len(new) - at_new)
    return next((n for n in range(most) if old[at_old + n] != new[at_new + n]), most)
