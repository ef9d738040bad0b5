"""One field of a record, before, after and now."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from checkrein.journal.records import Json
from checkrein.presentation.outline import is_nested, outline
from checkrein.presentation.spans import Span, compare, whole

SIDES = ("before", "after", "now")


def as_text(value: Any, indent: int | None = 2) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=indent)


def side_in_effect(record: Json) -> str:
    """The image that `now` is compared with."""
    return "after" if record.get("in_effect", True) else "before"


def cells(record: Json, field: str, null: str = "NULL", indent: int | None = 2) -> dict[str, list[Span]]:
    """By side, for the sides on which the record exists."""
    values = {side: record[side][field] for side in SIDES if record.get(side)}
    # A table's cell is shown as the database has it.
    is_outlined = indent is not None and record["layout"] != "grid"
    nested = outline if is_outlined else partial(as_text, indent=indent)
    shown = {side: _alone(value, null, nested) for side, value in values.items()}
    if field in record["changed"] and (pair := _compared(values.get("before"), values.get("after"), nested)):
        shown["before"], shown["after"] = pair
    if field in record.get("changed_since", ()):
        start = values.get(side_in_effect(record))
        if pair := _compared(start, values.get("now"), nested):
            shown["now"] = pair[1]
    for side, places in record.get("changed_secrets", {}).get(field, {}).items():
        where = f" at {', '.join(places)}" if any(places) else ""
        shown[side].append(Span(f" (the masked secret{where} is different)", "note"))
    if field in record.get("volatile", ()) and "after" in shown:
        shown["after"].append(Span(" (made afresh when it runs)", "note"))
    return shown


def _alone(value: Any, null: str, nested: Callable[[Any], str]) -> list[Span]:
    if value is None or value == "":
        return [Span(null if value is None else "empty", "note")]
    return whole(_text(value, nested))


def _compared(old: Any, new: Any, nested: Callable[[Any], str]) -> tuple[list[Span], list[Span]] | None:
    if old is None or new is None:
        return None
    if isinstance(old, str) != isinstance(new, str) or "" in (old, new):
        # In quotes, the text "1" can be told from the number 1.
        return compare(json.dumps(old, ensure_ascii=False), json.dumps(new, ensure_ascii=False))
    return compare(_text(old, nested), _text(new, nested))


def _text(value: Any, nested: Callable[[Any], str]) -> str:
    return nested(value) if is_nested(value) else as_text(value)
