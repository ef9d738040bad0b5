"""Searching and paging the records of a large change, or of a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from checkrein.changes.search.terms import LONGEST_SEARCH
from checkrein.errors import BadInput
from checkrein.journal.records import Json, Row, Shape
from checkrein.journal.sealing import masked_field
from checkrein.redaction import MASK
from checkrein.store.paging import check_limit, cursor_number

Listed = Sequence[tuple[Shape, Row]]


@dataclass(frozen=True, slots=True)
class Window:
    start: int
    stop: int

    @classmethod
    def of(cls, limit: int, cursor: str | None) -> "Window":
        start = 0 if cursor is None else cursor_number(cursor)
        return cls(start, start + check_limit(limit))

    def fields(self, count: int) -> Json:
        """`count` is of all the records that the search found."""
        previous = max(0, min(self.start, count) - (self.stop - self.start))
        return {
            "found_count": count,
            "offset": self.start,
            "previous_cursor": str(previous) if self.start else None,
            "next_cursor": str(self.stop) if self.stop < count else None,
        }


def containing(rows: Listed, search: str | None) -> Listed:
    """Those in which each word is part of a value that is shown. A secret can't be found by guessing at it."""
    if search and len(search) > LONGEST_SEARCH:
        raise BadInput(f"search may have up to {LONGEST_SEARCH} characters.")
    words = (search or "").casefold().split()
    if not words:
        return rows

    def has_words(shape: Shape, values: Iterator[object]) -> bool:
        text = " ".join(map(str, chain((value for _, value in shape.scope), values))).casefold()
        return all(word in text for word in words)

    # Masking is the slow part, so it is only for the records that would match in clear.
    likely = ((shape, row) for shape, row in rows if has_words(shape, chain(*filter(None, row))))
    return [(shape, row) for shape, row in likely if has_words(shape, _masked_values(shape, row))]


def _masked_values(shape: Shape, row: Row) -> Iterator[object]:
    for names, values in zip((shape.key, shape.fields, shape.fields), row, strict=True):
        for name, value in zip(names, values or (), strict=False):
            yield MASK if name in shape.secret else masked_field(name, value)
