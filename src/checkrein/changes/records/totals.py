"""Counts over all of a change's records, so that a sample of them can't mislead."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec

from checkrein.changes.records.describing import label_of
from checkrein.changes.target import Presenting
from checkrein.journal.records import Json, Row, Shape
from checkrein.journal.sealing import masked, to_json
from checkrein.redaction import is_secret_name
from checkrein.text import shortened

_MOST_VALUES = 5
_LONGEST_VALUE = 80


def totals_of(presenter: Presenting, shape: Shape, rows: Sequence[Row], volatile: Sequence[str] = ()) -> Iterator[Json]:
    """One for each group and operation, with the fields that it sets and the values that it sets them to."""
    is_tree = presenter.layout(shape) == "tree"
    common_group = None if is_tree or not rows else label_of(presenter, shape, rows[0]).group
    parts: dict[tuple[str, str], list[Row]] = {}
    folders: Counter[tuple[str, str]] = Counter()
    for row in rows:
        group, name = label_of(presenter, shape, row) if common_group is None else (common_group, "")
        operation = "create" if row[1] is None else "delete" if row[2] is None else "update"
        if name.endswith("/"):
            folders[group, operation] += 1
        parts.setdefault((group, operation), []).append(row)
    for (group, operation), part in parts.items():
        place = {"kind": shape.kind, "scope": dict(shape.scope), "group": group}
        fields = [] if is_tree else list(_fields(shape, part, volatile))
        of_folders = {"folders": folders[group, operation]} if folders[group, operation] else {}
        yield place | {"operation": operation, "records": len(part), "fields": fields} | of_folders


def _fields(shape: Shape, rows: Sequence[Row], volatile: Sequence[str]) -> Iterator[Json]:
    for index, name in enumerate(shape.fields):
        written = [
            after[index]
            for _, before, after in rows
            if after is not None and (before is None or before[index] != after[index])
        ]
        if written and name not in shape.ignored:
            is_hidden = name in shape.secret or is_secret_name(name) or name in volatile
            counts = {"field": name, "records": len(written), "volatile": name in volatile}
            yield counts | _values([] if is_hidden else written)


def _values(written: list[Any]) -> Json:
    """All the values if they are few, or else the commonest of those that repeat."""
    counts = Counter(map(msgspec.json.encode, written))
    common = [pair for pair in counts.most_common(_MOST_VALUES) if pair[1] > 1 or len(counts) <= _MOST_VALUES]
    least, greatest = _extremes(written)
    values = [{"value": _brief(msgspec.json.decode(value)), "records": count} for value, count in common]
    return {"values": values, "least": _brief(least), "greatest": _brief(greatest)}


def _brief(value: Any) -> Any:
    shown = masked(value)
    text = shown if isinstance(shown, str) else to_json(shown)
    return shown if len(text) <= _LONGEST_VALUE else shortened(text, _LONGEST_VALUE)


def _extremes(written: Iterable[Any]) -> tuple[Any, Any]:
    """Of numbers, which a target may give as text so as to keep their digits."""
    present = [value for value in written if value is not None]
    try:
        numbers = {Decimal(str(value)): value for value in present}
        return (numbers[min(numbers)], numbers[max(numbers)]) if numbers else (None, None)
    except (InvalidOperation, KeyError, TypeError):
        return None, None
