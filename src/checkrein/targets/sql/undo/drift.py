"""How a table differs now from what a change's records say of it, and the values that a person adds for that."""

import shlex
from collections.abc import Mapping

import msgspec

from checkrein.changes.compare import ChangedSince
from checkrein.changes.target import Images
from checkrein.errors import BadInput, Refused
from checkrein.journal.records import Shape
from checkrein.targets.sql.database import Session
from checkrein.targets.sql.schema import Column, Table
from checkrein.text import storable


class NeedsValues(Refused):
    def __init__(self, columns: list[str]) -> None:
        options = " ".join(f"--value {shlex.quote(name)}=VALUE" for name in columns)
        super().__init__(
            "schema_changed",
            f"Since then, a migration has added {', '.join(columns)}, which needs a value in each row that comes back. "
            f"Nothing was touched. Give one with: {options}",
        )
        self.columns = columns

    def as_json(self, status: str) -> dict[str, object]:
        return super().as_json(status) | {"needs_values": self.columns}


def table_for(session: Session, shape: Shape) -> Table:
    name = dict(shape.scope)["table"]
    table = session.tables.get(name)
    if table is None:
        raise Refused("not_undoable", f"The table {name} is no longer among those that are listed and attached.")
    if table.problem:
        change = table.problem
    elif missing := [field for field in shape.fields if field not in table.names]:
        change = f"no longer has the column {', '.join(missing)}"
    elif table.key != shape.key:
        change = "has another key now"
    else:
        return table
    raise Refused("schema_changed", f"The table {name} {change}. Nothing was touched.")


def explain_by_schema(refusal: Refused, tables: Mapping[Shape, Table], expected: Images) -> Refused:
    """A change of schema matters only if the rows no longer fit, and is then the better explanation."""
    needed = [
        f"{table.name}.{column.name}"
        for shape, table in tables.items()
        for column in table.columns
        if column.name not in shape.fields and column.is_required and None in expected[shape].values()
    ]
    if needed and refusal.code == "constraint":
        return NeedsValues(needed)
    for shape, table in tables.items():
        suspects = set(shape.fields) if refusal.code == "constraint" else _changed_in(refusal, shape)
        for name, old in zip(shape.fields, shape.types, strict=True):
            if name in suspects and (new := table.column(name).type) != old:
                change = f"{table.name}.{name} has changed from {old} to {new}"
                return Refused("schema_changed", f"Since then, {change}. {refusal.message}")
    return refusal


def _changed_in(refusal: Refused, shape: Shape) -> set[str]:
    conflicts = refusal.conflicts if isinstance(refusal, ChangedSince) else ()
    edited = (one for one in conflicts if one.shape.scope == shape.scope and one.expected and one.current)
    return {name for one in edited for name in one.fields}


def require_new_columns(session: Session, expected: Images, values: Mapping[str, str], *, in_part: bool) -> None:
    """With `in_part`, the rows that a value is for may have been skipped."""
    if any(value != storable(value) for value in values.values()):
        raise BadInput("A value can't hold a NUL character or half a surrogate pair.")
    usable = {name for shape in expected for name in _new_columns(session, shape, expected)}
    if unusable := [] if in_part else sorted(values.keys() - usable):
        raise BadInput(
            f"{unusable[0]} takes no value. It must be TABLE.COLUMN, for a column that was added after the change "
            "to a table in which deleted rows come back."
        )


def with_supplied_values(
    session: Session, expected: Images, wanted: Images, values: Mapping[str, str]
) -> tuple[Images, Images]:
    """The rows that come back get a shape with those columns too, so that a redo knows what they were given."""
    expected, wanted = dict(expected), dict(wanted)
    for shape in list(expected):
        columns = {name: one for name, one in _new_columns(session, shape, expected).items() if name in values}
        if not columns:
            continue
        wider = msgspec.structs.replace(
            shape,
            fields=(*shape.fields, *(column.name for column in columns.values())),
            types=(*shape.types, *(column.type for column in columns.values())),
            secret=(*shape.secret, *(column.name for column in columns.values() if column.secret)),
        )
        given = [session.as_stored(column, values[name]) for name, column in columns.items()]
        left, before = expected.pop(shape), wanted.pop(shape)
        wanted[wider] = {key: (*row, *given) for key, row in before.items() if row and left[key] is None}
        expected[wider] = dict.fromkeys(wanted[wider])
        if others := [key for key in left if key not in wanted[wider]]:
            expected[shape], wanted[shape] = ({key: side[key] for key in others} for side in (left, before))
    return expected, wanted


def _new_columns(session: Session, shape: Shape, expected: Images) -> dict[str, Column]:
    table = table_for(session, shape)
    columns = table.columns if None in expected[shape].values() else ()
    return {f"{table.name}.{one.name}": one for one in columns if one.name not in shape.fields and not one.generated}
