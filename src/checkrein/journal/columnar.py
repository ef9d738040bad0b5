"""A large page, stored by column. A column that didn't change is the same chunks before, after and in the undo."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any

import msgspec

from checkrein.journal.chunks import Chunks, Source, cut, joined_texts
from checkrein.journal.records import RECORDS_PER_PAGE, Row, Shape, Values, transposed
from checkrein.journal.sealing import PREFIX, Sealer, needs_sealing
from checkrein.redaction import is_secret_name

Column = list[Any] | bytes
"""Its values if they are short, and otherwise the names of their chunks."""
Unseal = Callable[[Any], Any]

START = '{"count":'
"""How such a page begins."""

_LONGEST_INLINE = 300
_SEALED = PREFIX.encode()
_decode_column = msgspec.json.Decoder(list).decode


class Side(msgspec.Struct):
    columns: list[Column]
    absent: Column
    """The places of the records that have no image on this side."""


class ColumnarPage(msgspec.Struct):
    count: int
    shape: Shape
    backwards: bool
    """An undo may list its records in the opposite order, which mustn't make other chunks of them."""
    keys: Side
    before: Side
    after: Side

    def chunk_lists(self) -> list[bytes]:
        return _distinct_lists(chain.from_iterable([*side.columns, side.absent] for side in self._sides))

    def rows(self, source: Source, unseal: Unseal) -> list[Any]:
        read = _reader(self.chunk_lists(), source, unseal)
        sides = [_images(self.count, [read(one) for one in side.columns], read(side.absent)) for side in self._sides]
        rows = list(zip(*sides, strict=True))
        return rows[::-1] if self.backwards else rows

    def some_columns(self, fields: Sequence[str], source: Source, unseal: Unseal) -> list[tuple[str, Values]]:
        """Those of the key, and then those of `fields` before and after. No other is read."""
        named = list(zip(self.shape.key, self.keys.columns, strict=False))
        for side in (self.before, self.after):
            named += [pair for pair in zip(self.shape.fields, side.columns, strict=False) if pair[0] in fields]
        read = _reader(_distinct_lists(column for _, column in named), source, unseal)
        return [(name, read(column)) for name, column in named]

    @property
    def _sides(self) -> tuple[Side, Side, Side]:
        return self.keys, self.before, self.after


decode_columnar = msgspec.json.Decoder(ColumnarPage).decode


class ColumnPacker:
    """For one page."""

    def __init__(self, shape: Shape, sealer: Sealer, chunks: Chunks) -> None:
        self._shape, self._sealer, self._chunks = shape, sealer, chunks
        self._done: dict[tuple[str, bytes], Column] = {}
        self.has_secrets = False

    def page(self, rows: list[Row], *, backwards: bool) -> ColumnarPage:
        shape, sides = self._shape, transposed(rows[::-1] if backwards else rows)
        keys, before, after = map(self._side, (shape.key, shape.fields, shape.fields), sides)
        return ColumnarPage(len(rows), shape, backwards, keys, before, after)

    def _side(self, names: tuple[str, ...], images: Sequence[Any]) -> Side:
        absent = [place for place, image in enumerate(images) if image is None] if None in images else []
        present = [image for image in images if image is not None] if absent else images
        columns = map(self._column, chain(names, repeat("")), transposed(present))
        return Side(list(columns), self._stored(msgspec.json.encode(absent)))

    def _column(self, name: str, values: Values) -> Column:
        """A repeat is told by its text, since 1, 1.0 and true are equal as values."""
        text = msgspec.json.encode(values)
        if (known := (name, hashlib.sha256(text).digest())) not in self._done:
            secret = name in self._shape.secret
            if secret or is_secret_name(name) or (b'"' in text and needs_sealing(text)):
                del text
                text = msgspec.json.encode([self._sealer.seal_field(name, one, secret=secret) for one in values])
                self.has_secrets |= _SEALED in text
            self._done[known] = self._stored(text)
        return self._done[known]

    def _stored(self, text: bytes) -> Column:
        return _decode_column(text) if len(text) <= _LONGEST_INLINE else cut(text, self._chunks)


def _distinct_lists(columns: Iterable[Column]) -> list[bytes]:
    return list(dict.fromkeys(column for column in columns if isinstance(column, bytes)))


def _reader(lists: list[bytes], source: Source, unseal: Unseal) -> Callable[[Column], list[Any]]:
    """Columns that are the same chunks come back as the same values, which are then in memory once."""

    def values(text: bytearray) -> list[Any]:
        found, is_sealed = _decode_column(text), _SEALED in text
        text.clear()
        return unseal(found) if is_sealed else found

    read = dict(zip(lists, map(values, joined_texts(lists, source)), strict=True))
    return lambda column: read[column] if isinstance(column, bytes) else unseal(column)


def _images(count: int, columns: list[list[Any]], absent: list[Any]) -> list[Any]:
    if any(len(column) != count - len(absent) for column in columns) or not 0 < count <= RECORDS_PER_PAGE:
        raise msgspec.DecodeError("A page's columns differ in length.")
    images: Iterator[Any] = zip(*columns, strict=True) if columns else repeat((), count - len(absent))
    if not absent:
        return list(images)
    gaps = {place for place in absent if isinstance(place, int)}
    return [None if place in gaps else next(images, None) for place in range(count)]
