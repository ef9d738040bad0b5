"""A call's arguments and its totals, in words."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from checkrein.journal.records import Json
from checkrein.presentation.cells import as_text
from checkrein.text import counted

_WORTH_REPEATING = 200
_MOST_TOTALS = 12


def call_arguments(change: Json) -> Iterator[tuple[str, str]]:
    """Each by name, and whole, unless it is a long text that one of the records shows anyway."""
    written = [value for record in change.get("records", ()) for value in (record["after"] or {}).values()]
    for name, value in (change["arguments"] or {}).items():
        if isinstance(value, str) and len(value) > _WORTH_REPEATING and value in written:
            yield name, f"({counted(len(value), 'character')}, shown with the records)"
        elif value and isinstance(value, list) and all(isinstance(item, str | dict) for item in value):
            yield from call_arguments({"arguments": {f"{name} {number}": one for number, one in enumerate(value, 1)}})
        elif value and isinstance(value, dict):
            yield from call_arguments({"arguments": {f"{name}.{inner}": item for inner, item in value.items()}})
        else:
            yield name, as_text(value)


def largest_totals(totals: list[Json]) -> tuple[list[Json], str | None]:
    """With a sentence for the rest, if a change has touched very many tables or folders."""
    if len(totals) <= _MOST_TOTALS:
        return totals, None
    by_size = sorted(totals, key=lambda total: total["records"], reverse=True)
    rest: Counter[str] = Counter()
    for total in by_size[_MOST_TOTALS:]:
        rest[total["operation"]] += total["records"]
    counts = ", ".join(f"{count:,} {operation}d" for operation, count in rest.items())
    return by_size[:_MOST_TOTALS], f"Elsewhere: {counts}"


def total_heading(total: Json) -> str:
    place = total["group"]
    folders = total.get("folders", 0)
    kinds = ((total["records"] - folders, total["kind"].replace("_", " ")), (folders, "folder"))
    count = f"{' and '.join(counted(*kind) for kind in kinds if kind[0])} {total['operation']}d"
    return f"{place}: {count}" if place else count


def total_of_field(field: Json) -> str:
    """Such as: in 190, to 0 in 180, and to other values in 10; from 0 to 18."""
    if field["volatile"]:
        return f"set in {field['records']:,}, to values that are made afresh when it runs"
    parts = [f"to {_value(one['value'])} in {one['records']:,}" for one in field["values"]]
    if others := field["records"] - sum(one["records"] for one in field["values"]):
        parts.append(f"to other values in {others:,}" if parts else f"in {others:,}")
    spread = f"; the least is {field['least']} and the greatest {field['greatest']}"
    return f"set {', '.join(parts)}{spread if others and field['least'] is not None else ''}"


def _value(value: Any) -> str:
    return "NULL" if value is None else json.dumps(value, ensure_ascii=False)
