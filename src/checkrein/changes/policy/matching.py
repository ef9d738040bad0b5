"""Whether a rule's conditions fit a call.

A rule that restricts fits if any spelling of any item does. A rule that allows needs them all. So no way of writing a
call gets it more than its plainest one would.
"""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase, translate
from functools import lru_cache
from pathlib import Path

from pydantic_core import from_json

from checkrein.changes.policy.paths import (
    LONGEST_PATH,
    destinations,
    glob_destinations,
    may_be_path,
    names_a_path,
    normalised,
    takes_folders_whole,
)
from checkrein.changes.target import Call, Part, Tool
from checkrein.journal.records import Records, Row, Shape

_glob_may_be_path = lru_cache(maxsize=4096)(may_be_path)


@dataclass(frozen=True, slots=True)
class Attempt:
    """A call, with what its target knows about the ways to read it."""

    agent: str
    tool: Tool
    call: Call
    spellings: Mapping[str, Sequence[str | tuple[str, ...]]] = field(default_factory=dict)
    path_bases: Sequence[Path] = ()
    parts: Sequence[Part] = ()
    _values: dict[tuple[str, bool], list[object]] = field(default_factory=dict)

    def values(self, name: str, *, unpack: bool) -> list[object]:
        """Every item and spelling of an argument, looked up once however many rules ask."""
        if (name, unpack) not in self._values:
            sent, others = list(_items_at(self.call.arguments, name, unpack)), self.spellings.get(name, ())
            self._values[name, unpack] = [*others] if others and sent == [None] else [*sent, *others]
        return self._values[name, unpack]


def arguments_fit(attempt: Attempt, wanted: Mapping[str, object], *, allows: bool) -> bool:
    for name, pattern in wanted.items():
        values = attempt.values(name, unpack=not allows)
        if name == "path" and values == [None] and not allows:
            values = _paths_moved(attempt)
        if not (values and (all if allows else any)(_fits(attempt, name, one, pattern, allows) for one in values)):
            return False
    return True


def _paths_moved(attempt: Attempt) -> list[object]:
    """A move has two paths under other names. If they escaped a rule on `path`, a file could be moved out and back."""
    names = filter(names_a_path, attempt.call.arguments) if takes_folders_whole(attempt.tool.name) else ()
    return [value for name in names for value in attempt.values(name, unpack=True)]


def records_fit(
    attempt: Attempt,
    records: Records,
    volatile: Mapping[Shape, Sequence[str]],
    wanted: tuple[Mapping[str, object], Sequence[str], Sequence[str]],
    *,
    allows: bool,
) -> bool:
    """`wanted` is the rule's key fields, its globs for changed fields, and its operations."""
    key, globs, operations = wanted
    every = all if allows else any
    fits = lru_cache(maxsize=1024, typed=True)(lambda name, value: _fits(attempt, name, value, key[name], allows))

    def of_shape(shape: Shape, rows: list[Row]) -> Iterator[bool]:
        named = {name for name in shape.fields if any(value_matches(name, glob) for glob in globs)}
        # What the target stamps by itself can't stand in the way of an allow.
        incidental = {*shape.ignored, *shape.derived, *volatile.get(shape, ())} - named
        # An update that changes a key shows as a delete and a create.
        rekeyed = not allows and "update" in operations and {"create", "delete"} <= set(map(operation_of, rows))
        for row in rows:
            parts = shape.key_object(row[0]) | dict(shape.scope)  # A key's column may be called `table`.
            changed = _changed_fields(shape, row) - incidental if globs else set()
            yield (
                (not operations or rekeyed or operation_of(row) in operations)
                and (not globs or (changed <= named if allows else not changed.isdisjoint(named)))
                and all(name in parts and fits(name, _as_text(parts[name])) for name in key)
            )

    return any(records.values()) and every(every(of_shape(shape, rows)) for shape, rows in records.items())


def operation_of(row: Row) -> str:
    return "create" if row[1] is None else "delete" if row[2] is None else "update"


def value_matches(given: object, wanted: object) -> bool:
    if isinstance(wanted, str):
        return isinstance(given, str) and bool(_glob(wanted)(_folded(given)))
    return given == wanted and isinstance(given, bool) == isinstance(wanted, bool)


def _changed_fields(shape: Shape, row: Row) -> set[str]:
    _, before, after = row
    if before is None or after is None:
        return set(shape.fields)
    return {name for name, old, new in zip(shape.fields, before, after, strict=True) if old != new}


def _fits(attempt: Attempt, name: str, given: object, wanted: object, allows: bool) -> bool:
    if isinstance(given, tuple):
        return any(_fits(attempt, name, synonym, wanted, allows) for synonym in given)
    as_sent = value_matches(given, wanted)
    if not (isinstance(given, str) and isinstance(wanted, str)):
        # Many servers take "5" for 5, and "true" for true.
        is_scalar = isinstance(given, str | int | float) and not isinstance(given, bool)
        return as_sent or (not allows and is_scalar and value_matches(_as_text(given), _as_text(wanted)))
    if as_sent != allows or not _glob_may_be_path(name, wanted):
        return as_sent
    is_prose = "\n" in given and not wanted.startswith("/")
    if not may_be_path(name if is_prose else "path", given):
        return as_sent
    if len(given) > LONGEST_PATH:  # It is padded too much to follow, so it may lead anywhere.
        return not allows
    if allows:
        return value_matches(normalised(given), normalised(wanted)) and _leads_only_into(attempt, given, wanted)
    return value_matches(normalised(given), normalised(wanted)) or _may_lead_into(attempt, given.strip(), wanted)


def _leads_only_into(attempt: Attempt, path: str, glob: str) -> bool:
    allowed = glob_destinations(glob, attempt.path_bases)
    return all(_is_within(place, allowed) for place in destinations(path, attempt.path_bases))


def _may_lead_into(attempt: Attempt, path: str, glob: str) -> bool:
    guarded = [(_folded(start), _folded(rest)) for start, rest in glob_destinations(glob, attempt.path_bases)]
    for place in map(_folded, destinations(path, attempt.path_bases)):
        inside = place.rstrip("/") + "/"
        holds_it = takes_folders_whole(attempt.tool.name) and any(start.startswith(inside) for start, _ in guarded)
        if holds_it or _is_within(place, guarded):
            return True
    return False


def _is_within(place: str, globs: Iterable[tuple[str, str]]) -> bool:
    return any(place.startswith(start) and fnmatchcase(place.removeprefix(start), rest) for start, rest in globs)


@lru_cache(maxsize=4096)
def _glob(pattern: str) -> Callable[[str], object]:
    return re.compile(translate(unicodedata.normalize("NFC", pattern).casefold())).match


def _folded(text: str) -> str:
    # Targets ignore case and outer spaces, so a rule that didn't could be stepped around.
    return unicodedata.normalize("NFC", text.strip()).casefold()


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def unpacked(value: object) -> object:
    """The list or object that a text spells in JSON, if any. Many servers take the one for the other."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError):  # This parser refuses deep nesting, so what it gives is safe to walk.
            return from_json(value)
    return None


def _items_at(value: object, dotted: str, unpack: bool) -> Iterator[object]:
    """None for each place where the argument is missing."""
    if unpack and (inside := unpacked(value)):
        yield from _items_at(inside, dotted, unpack=False)
    if isinstance(value, list):
        for item in value:
            yield from _items_at(item, dotted, unpack)
    elif not dotted or not isinstance(value, dict):
        yield None if dotted else value
    else:
        first, _, rest = dotted.partition(".")
        if rest and dotted in value:
            yield from _items_at(value[dotted], "", unpack)
        if first in value or dotted not in value:
            yield from _items_at(value.get(first), rest, unpack)
