"""Turns rows in PostgreSQL's text form, such as `(1,"a b",)`, into values.

Integers, booleans and floats become their JSON kind. Every other value stays in its own text form, which is exact.
"""

from collections.abc import Callable, Sequence
from typing import Any

Rows = list[tuple[Any, ...]]
Column = list[Any]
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

_BATCH = 200
_MOST_SPLIT_AT_ONCE = 2**20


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
        converted: dict[int, tuple[Column, Column]] = {}
        for texts, rows in zip(sides, parsed, strict=True):
            if batch := texts[start : start + _BATCH]:
                rows += finish(_parse_batch(batch, type_oids, converted))
                texts[start : start + _BATCH] = [""] * len(batch)
    return parsed


def _parse_batch(texts: Sequence[Any], type_oids: Sequence[int], converted: dict[int, tuple[Column, Column]]) -> Rows:
    if tuple in map(type, texts) or sum(map(len, texts)) > _MOST_SPLIT_AT_ONCE:
        fields = [field for text in texts for field in (text if isinstance(text, tuple) else _split(text))]
    else:
        fields = _split("".join(texts))
    width = len(fields) // len(texts)
    for position, type_oid in enumerate(type_oids[:width]):
        column = fields[position::width]
        if position not in converted or converted[position][0] != column:
            converted[position] = column, _converted(column, type_oid)
    return list(zip(*(values for _, values in converted.values()), strict=True))


def _converted(column: Column, type_oid: int) -> Column:
    if (convert := _CONVERTERS.get(type_oid)) is None:
        return column
    return list(map(convert, column)) if all(column) else [text and convert(text) for text in column]


def _split(rows: str) -> Column:
    """The fields of rows that are end to end. No step goes a character or a row at a time, which is much slower."""
    parts = rows.replace("\\\\", "\\").split('"')
    # All that is outside quotes, with one quote for each stretch inside. NUL parts the fields, since no value has it.
    outline = '"'.join(parts[::2])[1:-1].replace(")(", "\0").replace(",", "\0")
    parts[::2] = outline.split('"')
    if '""' in outline:  # Where two such stretches touch, the value has a quote.
        parts[2:-1:2] = [part or '"' for part in parts[2:-1:2]]
    fields = "".join(parts).split("\0")
    if all(fields):
        return fields
    return [field if written else None for field, written in zip(fields, outline.split("\0"), strict=True)]
