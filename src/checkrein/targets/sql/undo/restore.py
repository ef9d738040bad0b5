"""Puts rows back, inside one transaction: lock, compare, write, and say what differs all the same."""

from collections.abc import Iterable, Sequence

import msgspec

from checkrein.changes.compare import (
    KEPT,
    ChangedSince,
    Conflict,
    describe_conflict,
    differing_fields,
    find_conflicts,
    require_unchanged,
)
from checkrein.changes.target import Images, Keys, Scope
from checkrein.errors import Refused
from checkrein.journal.records import Key, Records, Shape, Values
from checkrein.journal.sealing import masked, to_json
from checkrein.targets.sql.database import Session
from checkrein.targets.sql.schema import Table, picker
from checkrein.targets.sql.undo.counters import Counters, Rows, counters_of
from checkrein.targets.sql.undo.drift import explain_by_schema, table_for, with_supplied_values
from checkrein.targets.sql.undo.edits import Part, named
from checkrein.targets.sql.undo.leftovers import differences, logged
from checkrein.targets.sql.undo.side_effects import LOG
from checkrein.targets.sql.undo.write_back import State, write_back


def read_images(session: Session, keys: Keys) -> Images:
    tables = {shape: table_for(session, shape) for shape in keys}
    return {
        shape: _projected(table, shape, keys[shape], session.read(table, keys[shape]))
        for shape, table in tables.items()
    }


def restore(session: Session, expected: Images, wanted: Images, scope: Scope | None = None) -> Records:
    session.at_hand = expected, wanted
    if scope and scope.values:
        expected, wanted = with_supplied_values(session, expected, wanted, scope.values)
    tables = {shape: table_for(session, shape) for shape in expected if LOG not in shape.origin}
    parts, merge = dict[Shape, Part](), bool(scope and scope.merge)
    try:
        for shape, table in tables.items():
            counters = counters_of(table, shape, tables.values())
            parts[shape] = _lock(session, table, shape, expected[shape], wanted[shape], counters, merge=merge)
        _require_unchanged(parts, expected, wanted)
        _require_new_columns_unset(session, parts.values())
        state, effects = write_back(session, list(parts.values()))
        _require_taken_back(parts, expected, wanted, state)
    except Refused as refusal:
        raise explain_by_schema(refusal, tables, expected) from None
    logs = {shape: rows for shape, rows in expected.items() if shape not in tables}
    if scope:
        scope.leftovers.extend(differences(parts, wanted, state, set(effects.stamped())))
        scope.leftovers.extend(logged({shape: wanted[shape] for shape in logs}, effects.logged))
    written: Records = {
        shape: list(zip(part.found, part.found.values(), state[part].values(), strict=True))[::-1]
        for shape, part in parts.items()
    }
    return written | {shape: [(key, image, image) for key, image in rows.items()] for shape, rows in logs.items()}


def _lock(
    session: Session, table: Table, shape: Shape, expected: Rows, wanted: Rows, counters: Counters, *, merge: bool
) -> Part:
    # A generated column follows the others, and a trigger that stamps a column may be newer than the change.
    follows = [name for name in shape.fields if name in table.ignored or table.column(name).generated]
    shape = msgspec.structs.replace(shape, ignored=tuple(dict.fromkeys((*shape.ignored, *follows))))
    rows = session.read(table, list(expected))
    found = _projected(table, shape, expected, rows)
    if found == expected:
        found = expected  # One copy is enough.
    else:
        counters.note_moved(shape, expected, found, wanted, merge=merge)
        wanted = counters.with_moved(wanted, found)
        if shape.ignored:
            wanted = {key: _keeping_ignored(shape, expected[key], found[key], image) for key, image in wanted.items()}
    return Part(table, shape, found, wanted, rows if table.names != shape.fields else {}, counters)


def _projected(table: Table, shape: Shape, keys: Iterable[Key], rows: dict[Key, Values]) -> Rows:
    if table.names != shape.fields:
        project = picker(table.positions(shape.fields))
        rows = {key: project(row) for key, row in rows.items()}
    return dict(zip(keys, map(rows.get, keys), strict=True))


def _keeping_ignored(
    shape: Shape, expected: Values | None, found: Values | None, wanted: Values | None
) -> Values | None:
    """An ignored column is restored only if it still holds the value that the change gave it."""
    if expected is None or found is None or wanted is None:
        return wanted
    cells = zip(shape.fields, expected, found, wanted, strict=True)
    return tuple(now if field in shape.ignored and now != left else old for field, left, now, old in cells)


def _require_unchanged(parts: dict[Shape, Part], expected: Images, wanted: Images) -> None:
    left = {part.shape: part.counters.with_moved(expected[shape], part.found) for shape, part in parts.items()}
    found = {part.shape: part.found for part in parts.values()}
    try:
        require_unchanged(left, found, _describe)
    except ChangedSince as refusal:
        before = {part.shape: wanted[shape] for shape, part in parts.items()}
        if column := _only_column(find_conflicts(left, found), before):
            refusal.guess = f" If {column} changes all the time, list it under ignore."
            refusal.args = (refusal.message + refusal.guess,)
        raise


def _require_taken_back(parts: dict[Shape, Part], expected: Images, wanted: Images, state: State) -> None:
    """A moved counter is a conflict after all, unless its triggers have just taken the change's part out of it."""
    left: Images = {}
    for shape, part in parts.items():
        keys = part.counters.not_taken_back(part.shape, expected[shape], wanted[shape], part.found, state[part])
        left[part.shape] = {key: expected[shape][key] for key in keys}
    require_unchanged(left, {part.shape: part.found for part in parts.values()}, _describe)


def _only_column(conflicts: Sequence[Conflict], before: Images) -> str | None:
    """The one column in which all the conflicts are, if the change didn't write it."""
    columns = set()
    for one in conflicts:
        old = before[one.shape][one.key]
        written = differing_fields(one.shape, old, one.expected) if old else []
        if one.current is None or one.expected is None or not set(written).isdisjoint(one.fields):
            return None
        columns |= {f"{dict(one.shape.scope)['table']}.{name}" for name in one.fields}
    return columns.pop() if len(columns) == 1 else None


def _describe(conflict: Conflict) -> str:
    key = to_json(masked(dict(zip(conflict.shape.key, conflict.key, strict=True))))
    return describe_conflict(conflict, f"{dict(conflict.shape.scope)['table']} {key}")


def _require_new_columns_unset(session: Session, parts: Iterable[Part]) -> None:
    """Of the rows that would be deleted. A value that can't be shown to be the default may be someone's work."""
    for part in parts:
        table, doomed = part.table, {key: row for key, row in part.whole.items() if part.wanted.get(key, row) is None}
        for position, column in enumerate(table.columns if doomed else ()):
            if column.name in (*part.shape.fields, *table.ignored) or column.generated:
                continue
            unset = session.unset_values(table, column)
            if filled := [key for key, row in doomed.items() if row[position] not in unset]:
                verb = "set" if unset and column.default else "set, or a migration filled in,"
                why = f"someone {verb} {column.name} of {named(table, filled)}"
                hint = f"If that value may be lost, list {table.name}.{column.name} under ignore."
                conflicts = [Conflict(part.shape, key, None, None, None if n else why) for n, key in enumerate(filled)]
                raise ChangedSince(f"Since then, {why}. {KEPT} {hint}", conflicts=conflicts)
