"""Puts rows back, inside one transaction: lock, compare, write, and check what really happened."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from checkrein.changes.compare import KEPT, ChangedSince, Conflict, describe_conflict, require_unchanged
from checkrein.changes.target import Images, Keys, Scope
from checkrein.errors import Refused
from checkrein.journal.records import Key, Records, Shape, Values
from checkrein.journal.sealing import masked, to_json
from checkrein.targets.sql.database import Session
from checkrein.targets.sql.schema import Table, picker
from checkrein.targets.sql.write_back import Part, Rows, named, write_back


@dataclass(frozen=True, slots=True)
class Rehearsal:
    """Restores in transactions that are never committed."""

    session_for: Callable[[Mapping[Shape, object]], Session]

    def read(self, keys: Keys, scope: Scope) -> Images:
        return read_images(self.session_for(keys), keys)

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        session = self.session_for(expected)
        with session.savepoint():
            return restore(session, expected, wanted)


def read_images(session: Session, keys: Keys) -> Images:
    tables = {shape: _table_for(session, shape) for shape in keys}
    return {
        shape: _projected(table, shape, keys[shape], session.read(table, keys[shape]))
        for shape, table in tables.items()
    }


def restore(session: Session, expected: Images, wanted: Images) -> Records:
    tables = {shape: _table_for(session, shape) for shape in expected}
    try:
        parts = [_lock(session, table, shape, expected[shape], wanted[shape]) for shape, table in tables.items()]
        require_unchanged(expected, {part.shape: part.found for part in parts}, _describe)
        return write_back(session, parts)
    except Refused as refusal:
        # A change of schema matters only if the rows no longer fit, and is then the better explanation.
        for shape, table in tables.items():
            if change := _describe_schema_change(shape, table, additions=refusal.code == "constraint"):
                raise Refused("schema_changed", f"Since then, {change}. {refusal.message}") from None
        raise


def _table_for(session: Session, shape: Shape) -> Table:
    name = dict(shape.scope)["table"]
    table = session.tables.get(name)
    if table is None:
        raise Refused("not_undoable", f"The table {name} is no longer in the configuration.")
    if table.problem:
        change = table.problem
    elif missing := [field for field in shape.fields if field not in table.names]:
        change = f"no longer has the column {', '.join(missing)}"
    elif table.key != shape.key:
        change = "has another key now"
    else:
        return table
    raise Refused("schema_changed", f"The table {name} {change}. Nothing was touched.")


def _describe_schema_change(shape: Shape, table: Table, *, additions: bool) -> str | None:
    types = dict(zip(shape.fields, shape.types, strict=True))
    for column in table.columns:
        if types.get(column.name, column.type) != column.type:
            return f"{table.name}.{column.name} has changed from {types[column.name]} to {column.type}"
        if additions and column.name not in types and not (column.nullable or column.default or column.generated):
            return f"{table.name} has gained the column {column.name}, which needs a value"
    return None


def _projected(table: Table, shape: Shape, keys: Iterable[Key], rows: dict[Key, Values]) -> Rows:
    if table.names != shape.fields:
        project = picker([table.names.index(field) for field in shape.fields])
        rows = {key: project(row) for key, row in rows.items()}
    return dict(zip(keys, map(rows.get, keys), strict=True))


def _lock(session: Session, table: Table, shape: Shape, expected: Rows, wanted: Rows) -> Part:
    rows = session.read(table, list(expected))
    for position, column in enumerate(table.columns):
        if column.name not in shape.fields and column.name not in table.ignored:
            doomed = ((key, row) for key, row in rows.items() if wanted.get(key, row) is None)
            if filled := [key for key, row in doomed if column.was_filled_in(row[position])]:
                raise ChangedSince(f"Since then, someone set {column.name} of {named(table, filled)}. {KEPT}")
    found = _projected(table, shape, expected, rows)
    if found == expected:
        found = expected  # One copy is enough.
    elif shape.ignored:
        wanted = {key: _keeping_ignored(shape, expected[key], found[key], image) for key, image in wanted.items()}
    return Part(table, shape, found, wanted, rows if table.names != shape.fields else {})


def _keeping_ignored(
    shape: Shape, expected: Values | None, found: Values | None, wanted: Values | None
) -> Values | None:
    """An ignored column is restored only if it still holds the value that the change gave it."""
    if expected is None or found is None or wanted is None:
        return wanted
    cells = zip(shape.fields, expected, found, wanted, strict=True)
    return tuple(now if field in shape.ignored and now != left else old for field, left, now, old in cells)


def _describe(conflict: Conflict) -> str:
    key = to_json(masked(dict(zip(conflict.shape.key, conflict.key, strict=True))))
    return describe_conflict(conflict, f"{dict(conflict.shape.scope)['table']} {key}")
