"""The one shape of change: for each key, its image before and after.

Keys and images are held as rows of values, with their names given once in a `Shape`, because one change
may have 100,000 records.
"""

from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

Json = dict[str, Any]
Key = tuple[Any, ...]
Values = Sequence[Any]
Row = tuple[Key, Values | None, Values | None]
"""A key, with its image before and after. Before is None for a create, and after for a delete."""

RECORDS_PER_PAGE = 1000
LONGEST_SMALL = 16 * 1024

_MOST_IN_A_SMALL_PAGE = 50


class Shape(msgspec.Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """What the records of one kind, in one place, look like."""

    kind: str
    key: tuple[str, ...]
    fields: tuple[str, ...]
    scope: tuple[tuple[str, str], ...] = ()
    """The part of the key that all these records share, such as a database and a table."""
    ignored: tuple[str, ...] = ()
    """Fields that never count as a difference."""
    secret: tuple[str, ...] = ()
    """Fields that are always sealed, and never shown."""
    types: tuple[str, ...] = ()
    """Each field's type, where the target's can change."""
    derived: tuple[str, ...] = ()
    """Fields that the target computes from the others."""
    origin: tuple[tuple[str, str], ...] = ()
    """Whatever else decided which target the records were read from, for it to compare."""

    def key_object(self, key: Values) -> Json:
        return dict(self.scope) | dict(zip(self.key, key, strict=True))

    def image(self, values: Values | None) -> Json | None:
        return None if values is None else dict(zip(self.fields, values, strict=True))

    def values(self, image: Mapping[str, Any] | None) -> Values | None:
        return None if image is None else [image[field] for field in self.fields]


Records = dict[Shape, list[Row]]


class RecordId(NamedTuple):
    """The same for one record in every change, whatever became of its shape."""

    kind: str
    scope: tuple[tuple[str, str], ...]
    key: Key

    @classmethod
    def of(cls, shape: Shape, key: Key) -> "RecordId":
        return cls(shape.kind, shape.scope, key)


def record_ids(records: Records | None) -> list[RecordId]:
    return [RecordId.of(shape, row[0]) for shape, rows in (records or {}).items() for row in rows]


def joined(*parts: Records) -> Records:
    whole: Records = {}
    for part in parts:
        whole |= {shape: whole.get(shape, []) + rows for shape, rows in part.items() if rows}
    return whole


def without(records: Records, others: Records) -> Records:
    gone = set(record_ids(others))
    return joined(
        {shape: [row for row in rows if RecordId.of(shape, row[0]) not in gone] for shape, rows in records.items()}
    )


def count_records(records: Records) -> int:
    return sum(map(len, records.values()))


def batches(records: Records) -> Iterator[tuple[Shape, list[Row]]]:
    """As many records at a time as the journal stores in one page."""
    for shape, rows in records.items():
        for start in range(0, len(rows), RECORDS_PER_PAGE):
            yield shape, rows[start : start + RECORDS_PER_PAGE]


def looks_small(rows: list[Row]) -> bool:
    """Without encoding them, which would copy a huge value."""
    if len(rows) > _MOST_IN_A_SMALL_PAGE:
        return False
    lengths = [len(value) for row in rows for image in row if image for value in image if type(value) is str]
    return sum(lengths) <= LONGEST_SMALL


def columns(shape: Shape, rows: Sequence[Row]) -> Iterator[tuple[str, Values]]:
    """Each field's name and values: of the keys, then of the before images that exist, then of the after images."""
    for names, images in zip((shape.key, shape.fields, shape.fields), transposed(rows), strict=True):
        yield from zip(names, transposed(list(filter(None, images)), strict=False), strict=False)


def transposed(rows: Sequence[Values], *, strict: bool = True) -> list[list[Any]]:
    """As `zip(*rows)`, whose iterator for each row would keep the garbage collector busy."""
    if len(rows) <= _MOST_IN_A_SMALL_PAGE or len(set(map(len, rows))) > 1:
        return list(map(list, zip(*rows, strict=strict)))
    return [list(map(itemgetter(place), rows)) for place in range(len(rows[0]))]


def record_object(shape: Shape, row: Row) -> Json:
    key, before, after = row
    return {
        "kind": shape.kind,
        "key": shape.key_object(key),
        "before": shape.image(before),
        "after": shape.image(after),
    }
