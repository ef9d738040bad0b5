"""Whether a call would still do what its preview showed."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime

import msgspec

from checkrein.changes.compare import Conflict, describe_conflict, differing_fields, record_name
from checkrein.changes.target import NO_UNDO, Call, Plan, Scope, Target, is_reversible
from checkrein.journal.records import Records, Row, Shape
from checkrein.journal.sealing import to_json

_OTHER_RECORDS = "it would now change other records, or none"
_CLOCK_SECONDS = 60


@contextmanager
def plan_to_show(target: Target, call: Call, scope: Scope, is_shown: Callable[[Plan], bool]) -> Iterator[Plan]:
    """A plan that says what is volatile, if a person is to see it or has. `is_shown` is asked about each plan made."""
    with target.plan(call, scope) as first:
        if not (is_shown(first := _completed(target, first)) and first.preview and first.volatile is None):
            yield first
            return
    with target.plan(call, scope) as second:
        second = replace(_completed(target, second), volatile=_found_volatile(first, second))
        is_shown(second)
        yield second


def _completed(target: Target, plan: Plan) -> Plan:
    return plan if plan.cannot_undo or is_reversible(target) else replace(plan, cannot_undo=NO_UNDO)


def difference(shown: Records, fresh: Plan) -> str | None:
    """A clause that says how the plan differs from what was shown, if it does."""
    if fresh.preview is None:
        return "what it would change can no longer be known"
    was, now = ({shape: rows for shape, rows in records.items() if rows} for records in (shown, fresh.preview))
    as_shown = {shape: next((old for old in was if _only_adds_ignored(shape, old)), shape) for shape in now}
    if was.keys() != set(as_shown.values()):
        return _OTHER_RECORDS
    for shape, old in as_shown.items():
        rows = now[shape] if old is shape else _narrowed(now[shape], len(old.fields))
        if found := _difference(old, was[old], rows, {*(fresh.volatile or {}).get(shape, ()), *shape.ignored}):
            return found
    return None


def _only_adds_ignored(shape: Shape, old: Shape) -> bool:
    """A call that an earlier release held has none of what is noted since, such as a file's owner."""
    kept, added = shape.fields[: len(old.fields)], set(shape.fields[len(old.fields) :])
    ignored = tuple(name for name in shape.ignored if name not in added)
    then = msgspec.structs.replace(shape, fields=kept, ignored=ignored, origin=())
    return bool(added) and added <= set(shape.ignored) and then == old


def _narrowed(rows: list[Row], width: int) -> list[Row]:
    return [(key, before and before[:width], after and after[:width]) for key, before, after in rows]


def _difference(shape: Shape, shown: list[Row], fresh: list[Row], volatile: set[str]) -> str | None:
    was, now = ({key: images for key, *images in rows if images[0] is not None} for rows in (shown, fresh))
    if len(shown) != len(fresh) or was.keys() != now.keys():
        return _OTHER_RECORDS
    for key, (before, after) in was.items():
        if now[key] == [before, after]:
            continue
        if differing_fields(shape, before, now[key][0]):
            return describe_conflict(Conflict(shape, key, before, now[key][0]))
        if (after is None) != (now[key][1] is None):
            return _OTHER_RECORDS
        if fields := [name for name in differing_fields(shape, after, now[key][1]) if name not in volatile]:
            return f"it would now write another value to {', '.join(fields)} of {record_name(shape, key)}"
    if _creates(shape, shown, volatile) != _creates(shape, fresh, volatile):
        return f"it would now create a {shape.kind} with other values"
    return None


def _creates(shape: Shape, rows: list[Row], volatile: set[str]) -> Counter[bytes]:
    """Without their order, since their keys may be made up."""
    names = (*shape.key, *shape.fields)
    return Counter(
        msgspec.json.encode(
            [value for name, value in zip(names, (*key, *after), strict=True) if name not in volatile], order="sorted"
        )
        for key, before, after in rows
        if before is None and after is not None
    )


def _found_volatile(first: Plan, second: Plan) -> Mapping[Shape, Sequence[str]]:
    """For a target that doesn't say: what differs between two plans, reads a clock, or is a key that wasn't sent."""
    volatile, sent = {}, to_json(second.call.arguments)
    for shape, rows in (second.preview or {}).items():
        names: set[str] = set()
        for (key, before, after), (_, _, earlier) in zip(rows, (first.preview or {}).get(shape, ()), strict=False):
            if before is None:
                words = ((name, re.escape(to_json(part).strip('"'))) for name, part in zip(shape.key, key, strict=True))
                names |= {name for name, word in words if not re.search(rf"(?<!\w){word}(?!\w)", sent)}
            if after is not None and earlier is not None:
                pairs = zip(shape.fields, after, earlier, strict=True)
                names |= {name for name, value, other in pairs if value != other or _is_now(value)}
        volatile[shape] = sorted(names)
    return volatile


def _is_now(value: object) -> bool:
    if isinstance(value, str):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(value)
            return any(_is_now(one.timestamp()) for one in (moment, moment.replace(tzinfo=moment.tzinfo or UTC)))
    return isinstance(value, int | float) and any(
        (time.time() - _CLOCK_SECONDS) * unit < value < (time.time() + _CLOCK_SECONDS) * unit for unit in (1, 1000)
    )
