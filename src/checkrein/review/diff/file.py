"""One file's part of a diff.

A *place* is one number for a line on either side: `n` is line n of the new file, and `-n` is line n of the old
file, which the change removed. Lines are held in arrays, since a diff can have millions.
"""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

Place = int


def decode(raw: bytes) -> str:
    return raw.decode(errors="replace")


def index_of(numbers: Sequence[int], number: int) -> int | None:
    """In a sorted sequence."""
    index = bisect_left(numbers, number)
    return index if index < len(numbers) and numbers[index] == number else None


class FileDiff:
    def __init__(self) -> None:
        self.path = ""
        self.old_path: str | None = None
        """Set for a rename."""
        self.written_path = ""
        """The new side's name as the diff has it, with its prefix."""
        self.is_new = self.is_deleted = self.is_binary = False
        self.old_blob = self.new_blob = ""
        self.line_count: int | None = None
        """The new file's length, where the diff alone shows it."""
        self.raw = b""
        self.rows = array("i")
        """The place of each line of `raw`, or 0 for a header or marker."""
        self.first_hunk_row = 0
        self.shown = array("i")
        """The new file's lines that the diff shows, added or not."""
        self.added = array("i")
        self.removed = array("i")
        self.gaps = array("i")
        """For each removed line, the new line that now stands in its place."""

    @property
    def overhead(self) -> int:
        """How many lines of the diff's text aren't lines of the new file."""
        return len(self.rows) - len(self.shown)

    @cached_property
    def pure_gaps(self) -> list[int]:
        """The gaps of removals that had nothing added in their place."""
        added = self.added
        return [
            gap for gap in dict.fromkeys(self.gaps) if index_of(added, gap) is None and index_of(added, gap - 1) is None
        ]

    @cached_property
    def row_texts(self) -> list[bytes]:
        return self.raw.split(b"\n")[: len(self.rows)]

    def agrees_with(self, content: bytes | None) -> bool:
        """Whether this may be the new file: it has every line that the diff shows."""
        if content is None:
            return False
        lines = content.split(b"\n")
        rows = zip(self.rows, self.raw.split(b"\n"), strict=False)
        return len(lines) >= max(self.shown[-1:], default=0) and all(
            lines[place - 1].rstrip() == row[1:].rstrip() for place, row in rows if place > 0
        )

    def row_of(self, place: Place) -> int | None:
        index = index_of(self.shown, place) if place > 0 else index_of(self.removed, -place)
        return None if index is None else self._row_numbers[place < 0][index]

    def text_of(self, place: Place) -> str | None:
        """The line's text, if the diff shows it."""
        row = self.row_of(place)
        return None if row is None else decode(self.row_texts[row][1:]).rstrip()

    def gap_of(self, removed_line: int) -> int:
        return self.gaps[bisect_left(self.removed, removed_line)]

    def place_of_old(self, old_line: int) -> Place:
        removed, added = self.removed, self.added
        if index_of(removed, old_line) is not None:
            return -old_line
        rank = old_line - bisect_left(removed, old_line)  # Among the lines that both files have.
        return rank + bisect_right(range(len(added)), rank, key=lambda index: added[index] - index)

    def inserted_before(self, old_line: int) -> range:
        """The added lines that stand between this line of the old file and the one before it."""
        previous, place = self.place_of_old(old_line - 1), self.place_of_old(old_line)
        first = previous + 1 if previous >= 0 else self.gap_of(-previous)
        return range(first, place if place > 0 else self.gap_of(old_line))

    @cached_property
    def _row_numbers(self) -> tuple[Sequence[int], Sequence[int]]:
        of_shown = array("i", (row for row, place in enumerate(self.rows) if place > 0))
        return of_shown, array("i", (row for row, place in enumerate(self.rows) if place < 0))


class Diff(NamedTuple):
    files: dict[str, FileDiff]
    warnings: list[str]
    """One for each part that couldn't be understood."""
