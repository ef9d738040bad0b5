"""Puts rows back, inside one transaction: lock, compare, write, and check what really happened."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

from checkrein.changes.compare import ChangedSince, Conflict, describe_conflict, differing_fields, require_unchanged
from checkrein.changes.target import Images, Keys, Scope
from checkrein.errors import Refused
from checkrein.journal.records import Key, Records, Shape, Values
from checkrein.journal.sealing import masked, to_json
from checkrein.targets.sql.database import Edits, NetChange, OutsideTheList, Session, Violation
from checkrein.targets.sql.schema import Table, picker

Rows = dict[Key, Values | None]

# The database's triggers and cascades may disturb what was just written, so that is written again.
_PASSES = 3
_MOST_NAMED = 5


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
        return _write_somehow(session, parts)
    except Refused as refusal:
        # A change of schema matters only if the rows no longer fit, and is then the better explanation.
        for shape, table in tables.items():
            if change := _describe_schema_change(shape, table, additions=refusal.code == "constraint"):
                raise Refused("schema_changed", f"Since then, {change}. {refusal.message}") from None
        raise


@dataclass(frozen=True, slots=True)
class _Part:
    table: Table
    shape: Shape
    found: Rows
    wanted: Rows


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


def _lock(session: Session, table: Table, shape: Shape, expected: Rows, wanted: Rows) -> _Part:
    rows = session.read(table, list(expected))
    for position, column in enumerate(table.columns):
        if column.name not in shape.fields and not (column.default or column.generated or column.name in table.ignored):
            filled = [key for key, row in rows.items() if row[position] is not None and wanted.get(key, row) is None]
            if filled and column.nullable:
                raise ChangedSince(f"Since then, someone set {column.name} of {_named(table, filled)}. {_KEPT}")
    found = _projected(table, shape, expected, rows)
    if shape.ignored and found != expected:
        wanted = {key: _keeping_ignored(shape, expected[key], found[key], image) for key, image in wanted.items()}
    return _Part(table, shape, found, wanted)


def _keeping_ignored(
    shape: Shape, expected: Values | None, found: Values | None, wanted: Values | None
) -> Values | None:
    """An ignored column is restored only if it still holds the value that the change gave it."""
    if expected is None or found is None or wanted is None:
        return wanted
    cells = zip(shape.fields, expected, found, wanted, strict=True)
    return tuple(now if field in shape.ignored and now != left else old for field, left, now, old in cells)


def _write_somehow(session: Session, parts: Sequence[_Part]) -> Records:
    """A unique value may be held by a row that is about to go or to change, so other orders are tried."""
    first: Violation | None = None
    for deletes_first, reinsert in ((False, False), (True, False), (True, True)):
        try:
            with session.savepoint():
                return _write(session, parts, deletes_first=deletes_first, reinsert=reinsert)
        except Violation as violation:
            first = first or violation
            if not violation.unique:
                break
        except Refused as refusal:
            if first:
                break
            if isinstance(refusal, OutsideTheList):
                raise Refused("constraint", refusal.message) from None
            raise
    assert first is not None
    rows = _named(first.table, first.keys) if first.table and first.keys else "the rows"
    raise Refused("constraint", f"Restoring {rows} would break a constraint: {first.message} Nothing was touched.")


def _write(session: Session, parts: Sequence[_Part], *, deletes_first: bool, reinsert: bool) -> Records:
    by_table = {part.table.name: part for part in parts}
    state = {part.table.name: dict(part.found) for part in parts}
    strays: dict[Table, dict[Key, tuple[Values | None, Values | None]]] = {}
    edits = [_edits(part.table, part.shape, part.found, part.wanted, reinsert=reinsert) for part in parts]
    for _ in range(_PASSES):
        session.write(edits, deletes_first=deletes_first)
        _absorb(session.net_change(), by_table, state, strays)
        astray = {part.table.name: _astray(part, state[part.table.name]) for part in parts}
        # Rows that triggers made only because of this restore are nobody's work.
        made = {table: [new for old, new in rows.values() if new and not old] for table, rows in strays.items()}
        edits = [
            _edits(part.table, part.shape, state[name], astray[name]) for name, part in by_table.items() if astray[name]
        ] + [Edits(table, table.names, deletes=rows) for table, rows in made.items() if rows]
        if not edits:
            break
    _refuse_strays(strays, set(by_table))
    for name, rows in astray.items():
        for key, image in rows.items():
            part = by_table[name]
            fields = differing_fields(part.shape, state[name][key], image) if image and state[name][key] else ["all"]
            raise _left_different(part.table, key, fields)
    session.check_constraints()
    return {
        part.shape: list(zip(part.found, part.found.values(), state[part.table.name].values(), strict=True))[::-1]
        for part in parts
    }


def _edits(table: Table, shape: Shape, found: Rows, wanted: Rows, *, reinsert: bool = False) -> Edits:
    edits, replaced = Edits(table, shape.fields), []
    for key, image in wanted.items():
        now = found[key]
        if now is None:
            edits.inserts += [image] if image else []
        elif image is None:
            edits.deletes.append(now)
        elif now != image:
            edits.updates.append(image)
            replaced.append(now)
    columns = [
        table.column(field)
        for position, field in enumerate(shape.fields)
        if list(map(itemgetter(position), replaced)) != list(map(itemgetter(position), edits.updates))
    ]
    edits.updated_fields = [column.name for column in columns if not column.generated]
    if reinsert or any(column.always_identity for column in columns):
        return replace(edits, deletes=edits.deletes + replaced, updates=[], inserts=edits.inserts + edits.updates)
    # Last changed, first restored: a chain of unique values then unwinds as it was wound.
    edits.updates = edits.updates[::-1] if edits.updated_fields else []
    return edits


def _absorb(
    net: NetChange,
    parts: dict[str, _Part],
    state: dict[str, Rows],
    strays: dict[Table, dict[Key, tuple[Values | None, Values | None]]],
) -> None:
    for table, rows in net.items():
        known, part = state.get(table.name, {}), parts.get(table.name)
        project = None
        if part and table.names != part.shape.fields:
            project = picker([table.names.index(field) for field in part.shape.fields])
        for key, before, after in rows:
            if key in known:
                known[key] = project(after) if project and after else after
            else:
                of_table = strays.setdefault(table, {})
                of_table[key] = (of_table.get(key, (before,))[0], after)


def _astray(part: _Part, state: Rows) -> Rows:
    if state == part.wanted:
        return {}
    return {
        key: image
        for key, image in part.wanted.items()
        if state[key] != image and differing_fields(part.shape, state[key], image)
    }


def _refuse_strays(strays: dict[Table, dict[Key, tuple[Values | None, Values | None]]], restored: set[str]) -> None:
    """Rows that aren't the change's, and that the restore changed all the same."""
    touched = restored | {table.name for table in strays}
    for table, rows in strays.items():
        changed = {key: fields for key, images in rows.items() if (fields := differing_fields(table.shape, *images))}
        links = {name for link in table.foreign_keys if link.table in touched for name in link.columns}
        if cascaded := [key for key, fields in changed.items() if rows[key][0] and links.intersection(fields)]:
            cause = "which would be deleted or lose its reference"
            raise ChangedSince(f"Since then, someone linked {_named(table, cascaded)} to these rows, {cause}. {_KEPT}")
        for key, fields in changed.items():
            raise _left_different(table, key, fields)


_KEPT = "Nothing was touched, so that work is kept."


def _left_different(table: Table, key: Key, fields: Sequence[str]) -> Refused:
    return Refused(
        "constraint",
        f"The database's own triggers or rules would leave {', '.join(fields)} of {_named(table, [key])} "
        "different from before. Nothing was touched. A column that may differ belongs under ignore.",
    )


def _describe(conflict: Conflict) -> str:
    key = to_json(masked(dict(zip(conflict.shape.key, conflict.key, strict=True))))
    return describe_conflict(conflict, f"{dict(conflict.shape.scope)['table']} {key}")


def _named(table: Table, keys: Sequence[Key]) -> str:
    named = ", ".join(to_json(masked(dict(zip(table.key, key, strict=True)))) for key in keys[:_MOST_NAMED])
    return f"{table.name} {named}" + (f" and {len(keys) - _MOST_NAMED:,} more" if len(keys) > _MOST_NAMED else "")
