"""Fetches rows' texts so that a huge value is never in memory many times over.

The driver holds each row that it receives twice, and parsing would copy it again. So the server sends a long row in
pieces, which are split into fields as they arrive.
"""

import codecs
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, islice

import psycopg

from checkrein.changes.target import Images
from checkrein.targets.sql.postgres.catalog import Connection
from checkrein.targets.sql.postgres.row_text import Fields, RowText, unescaped

LONG_BYTES = 2**20
PIECE_BYTES = 2**16

_ROWS_AT_ONCE = 100
_MOST_COMPARED = 8
# OFFSET keeps the planner from converting a row again for each of its pieces.
_IN_PIECES = """
SELECT relation, CASE WHEN old_long IS NULL AND piece = 0 THEN old_row END,
    CASE WHEN new_long IS NULL AND piece = 0 THEN new_row END,
    substr(old_long, piece * {piece} + 1, {piece}), substr(new_long, piece * {piece} + 1, {piece}), last - piece
FROM (
    SELECT *, generate_series(0, coalesce(last, 0)) AS piece FROM (
        SELECT *, CASE WHEN octet_length(old_row) > {long} THEN convert_to(old_row, 'UTF8') END AS old_long,
            CASE WHEN octet_length(new_row) > {long} THEN convert_to(new_row, 'UTF8') END AS new_long
        FROM ({query}) AS asked (relation, old_row, new_row) OFFSET 0
    ) AS converted, LATERAL (SELECT greatest(length(old_long), length(new_long)) / {piece} AS last) AS counted
) AS pieces
"""
_BARE = re.compile(r'[^,"()]*+')
_QUOTED = re.compile(r'(?:[^"\\]++|""|\\\\)*+')


def fetch_texts(
    connection: Connection, query: str, parameters: Sequence[object], at_hand: Sequence[Images]
) -> Mapping[int, tuple[list[RowText], list[RowText]]]:
    """`query` gives a relation, an old row's text and a new one's. They come back by relation, without the NULLs.

    A long value that is among the images `at_hand` is given as that very object.
    """
    statement = _IN_PIECES.format(query=query, long=LONG_BYTES, piece=PIECE_BYTES)
    size = _ROWS_AT_ONCE if psycopg.capabilities.has_stream_chunked() else 1
    found: dict[int, tuple[list[RowText], list[RowText]]] = defaultdict(lambda: ([], []))
    known, rows = _Known(at_hand), connection.cursor().stream(statement, parameters, binary=True, size=size)
    for relation, old, new, old_piece, new_piece, pieces_left in rows:
        if pieces_left is not None:
            long_old, long_new = _LongRow(known), _LongRow(known)
            for pieces in chain([(old_piece, new_piece)], (row[3:5] for row in islice(rows, pieces_left))):
                long_old.add(pieces[0] or b"")
                long_new.add(pieces[1] or b"")
            old, new = old or long_old.fields(), new or long_new.fields()
        olds, news = found[relation]
        if old:
            olds.append(old)
        if new:
            news.append(new)
    return found


class _Known:
    """The long values that are in memory. They are only looked for once a long row arrives."""

    def __init__(self, at_hand: Sequence[Images]) -> None:
        self._at_hand = at_hand

    @cached_property
    def texts(self) -> dict[str, str]:
        images = (image for side in self._at_hand for by_key in side.values() for image in by_key.values())
        values = chain.from_iterable(filter(None, images))
        return {value: value for value in values if isinstance(value, str) and len(value) > LONG_BYTES // 4}


class _Field:
    """Nothing is kept of it for as long as it begins as a known text does."""

    def __init__(self, known: _Known) -> None:
        self._known, self._alike = known, list(known.texts)
        self._length, self._kept = 0, bytearray()
        self.is_quoted = False

    def add(self, text: str) -> None:
        if not text:
            return
        alike = [one for one in self._alike if one.startswith(text, self._length)][:_MOST_COMPARED]
        if self._alike and not alike:
            for start in range(0, self._length, PIECE_BYTES):
                self._kept += self._alike[0][start : min(start + PIECE_BYTES, self._length)].encode()
        if not alike:
            self._kept += text.encode()
        self._alike, self._length = alike, self._length + len(text)

    def value(self) -> str | None:
        text = min(self._alike, key=len)[: self._length] if self._alike else self._kept.decode()
        self._kept.clear()
        if len(text) > LONG_BYTES // 4:
            return self._known.texts.setdefault(text, text)
        return text if text or self.is_quoted else None


class _LongRow:
    """Splits a row's text into fields. A piece may end anywhere, even inside a character."""

    def __init__(self, known: _Known) -> None:
        self._known = known
        self._decode = codecs.getincrementaldecoder("utf-8")().decode
        self._done: list[str | None] = []
        self._field, self._in_quotes, self._undecided = _Field(known), False, ""

    def add(self, piece: bytes) -> None:
        text, at = self._undecided + self._decode(piece), 0
        while True:
            match = (_QUOTED if self._in_quotes else _BARE).match(text, at)
            part = match[0] if match else ""
            self._field.add(unescaped(part))
            at += len(part)
            # Inside quotes, a last quote or backslash may be the first of a pair.
            if at >= len(text) - self._in_quotes:
                self._undecided = text[at:]
                return
            if text[at] == '"':
                self._field.is_quoted, self._in_quotes = True, not self._in_quotes
            elif text[at] in ",)":
                self._done.append(self._field.value())
                self._field = _Field(self._known)
            at += 1

    def fields(self) -> Fields:
        return tuple(self._done)
