"""Turns rows in PostgreSQL's text form, such as `(1,"a b",)`, into values.

Integers, booleans and floats become their JSON kind. Every other value stays in its own text form, which is exact.
"""

import csv
import re
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

Rows = list[tuple[Any, ...]]
Fields = tuple[str | None, ...]
RowText = str | Fields
"""A long row has been split already."""

EXACT_TEXT = {
    "TimeZone": "UTC",
    "DateStyle": "ISO",
    "IntervalStyle": "postgres",
    "extra_float_digits": "3",
    "bytea_output": "hex",
    "lc_monetary": "C",
}
"""The settings under which a value has one text, which loses nothing."""

_FIELD = re.compile(r'(?:"((?:[^"\\]++|\\.|"")*+)"|([^,")]*+))[,)]', re.DOTALL)
_WITHOUT_PARENTHESES = itemgetter(slice(1, -1))

# Few enough that a batch's lists are gone before the garbage collector looks at them.
_BATCH = 200


def _as_float(text: str) -> float | str:
    return text if text in ("NaN", "Infinity", "-Infinity", "-0") else float(text)


_BOOL, _INT8, _INT2, _INT4, _FLOAT4, _FLOAT8 = 16, 20, 21, 23, 700, 701
_CONVERTERS: dict[int, Callable[[str], Any]] = {
    _BOOL: frozenset(("t", "true")).__contains__,
    **dict.fromkeys((_INT2, _INT4, _INT8), int),
    **dict.fromkeys((_FLOAT4, _FLOAT8), _as_float),
}


def typed(text: str | None, type_oid: int) -> Any:
    return text if text is None or type_oid not in _CONVERTERS else _CONVERTERS[type_oid](text)


def unescaped(quoted: str) -> str:
    return quoted.replace('""', '"').replace("\\\\", "\\")


def as_text(row: RowText) -> str:
    if isinstance(row, str):
        return row
    doubled = (field and field.replace("\\", "\\\\").replace('"', '""') for field in row)
    return "({})".format(",".join("" if field is None else f'"{field}"' for field in doubled))


def parse_rows(texts: Sequence[str], type_oids: Sequence[int]) -> Rows:
    return parse_sides([list(texts)], type_oids)[0]


def parse_sides(
    sides: Sequence[list[RowText]], type_oids: Sequence[int], finish: Callable[[Rows], Rows] = list
) -> list[Rows]:
    """Such as rows before and after. Where they run in parallel, an unchanged column is held only once.

    The texts are let go of on the way, since they may be many. Each batch of rows goes through `finish`.
    """
    parsed: list[Rows] = [[] for _ in sides]
    for start in range(0, max(map(len, sides)), _BATCH):
        converted: dict[int, tuple[Sequence[str], Sequence[Any]]] = {}
        for texts, rows in zip(sides, parsed, strict=True):
            if batch := texts[start : start + _BATCH]:
                rows += finish(_parse_batch(batch, type_oids, converted))
                texts[start : start + _BATCH] = [""] * len(batch)
    return parsed


def _parse_batch(
    texts: Sequence[Any], type_oids: Sequence[int], converted: dict[int, tuple[Sequence[str], Sequence[Any]]]
) -> Rows:
    """The csv module is many times faster than a pattern, but can't tell an empty string from NULL."""
    longest, awkward = csv.field_size_limit(), {}
    if tuple in map(type, texts) or "()" in texts or sum(map(len, texts)) > longest or '""' in "".join(texts):
        awkward = {
            number: text
            for number, text in enumerate(texts)
            if isinstance(text, tuple) or '""' in text or len(text) > longest or len(text) == 2
        }
    filler = f"({',' * len(type_oids)})"
    plain = [filler if n in awkward else text for n, text in enumerate(texts)] if awkward else texts
    fields = csv.reader(map(_WITHOUT_PARENTHESES, plain), escapechar="\\")
    for position, (column, type_oid) in enumerate(zip(zip(*fields, strict=False), type_oids, strict=False)):
        if position not in converted or converted[position][0] != column:
            converted[position] = column, _converted(column, type_oid)
    rows = list(zip(*(values for _, values in converted.values()), strict=True))
    for number, text in awkward.items():
        rows[number] = tuple(map(typed, text if isinstance(text, tuple) else _split(text), type_oids))
    return rows


def _converted(column: Sequence[str], type_oid: int) -> Sequence[Any]:
    convert = _CONVERTERS.get(type_oid)
    if all(column):
        return list(map(convert, column)) if convert else column
    return [convert(text) if text else None for text in column] if convert else [text or None for text in column]


def _split(text: str) -> list[str | None]:
    fields = (match.groups() for match in _FIELD.finditer(text, 1))
    return [bare or None if inside is None else unescaped(inside) for inside, bare in fields]
