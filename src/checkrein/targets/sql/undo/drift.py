"""How a table differs now from what a change's records say of it."""

from collections.abc import Mapping

from checkrein.errors import Refused
from checkrein.journal.records import Shape
from checkrein.targets.sql.database import Session
from checkrein.targets.sql.schema import Table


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


def explain_by_schema(refusal: Refused, tables: Mapping[Shape, Table]) -> Refused:
    """A change of schema matters only if the rows no longer fit, and is then the better explanation."""
    for shape, table in tables.items() if refusal.code != "timed_out" else ():
        types = dict(zip(shape.fields, shape.types, strict=True))
        for column in table.columns:
            if types.get(column.name, column.type) != column.type:
                change = f"{table.name}.{column.name} has changed from {types[column.name]} to {column.type}"
            elif refusal.code == "constraint" and column.name not in types and column.is_required:
                change = f"{table.name} has gained the column {column.name}, which needs a value"
            else:
                continue
            return Refused("schema_changed", f"Since then, {change}. {refusal.message}")
    return refusal
