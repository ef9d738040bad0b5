"""Builds the one statement that restores rows in any number of tables.

Foreign keys are checked, and cascades run, only when a statement ends. So parents and children need no ordering.
"""

from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter

from checkrein.journal.records import Values
from checkrein.journal.sealing import to_json
from checkrein.targets.sql.database import Edits
from checkrein.targets.sql.postgres.catalog import PostgresTable
from checkrein.targets.sql.schema import quoted, quoted_list


def restoring_statement(
    edits: Sequence[Edits], tables: Mapping[str, PostgresTable], *, deletes_first: bool
) -> tuple[str, list[str]]:
    parameters: list[str] = []
    steps = [step for of_table in edits for step in _steps(of_table, tables[of_table.table.name], parameters)]
    order = "DUI" if deletes_first else "UDI"
    steps.sort(key=lambda step: order.index(step[0]))
    # The counts make the steps run in this order, which matters to unique constraints.
    parts = ", ".join(f"step_{number} AS ({step} RETURNING 1)" for number, step in enumerate(steps))
    counts = ", ".join(f"(SELECT count(*) FROM step_{number})" for number in range(len(steps)))
    return f"WITH {parts} SELECT {counts}" if steps else "SELECT", parameters


def _steps(edits: Edits, table: PostgresTable, parameters: list[str]) -> Iterator[str]:
    def source(fields: Sequence[str], rows: Sequence[Values]) -> str:
        first = len(parameters) + 1
        parameters.extend(to_json(list(map(itemgetter(edits.fields.index(name)), rows))) for name in fields)
        arrays = ", ".join(f"json_array_elements_text(${first + number}::json)" for number in range(len(fields)))
        return f"ROWS FROM ({arrays}) AS given ({quoted_list(fields)})"

    def given(name: str) -> str:
        return f"given.{quoted(name)}::{table.casts[name]}"

    same_key = " AND ".join(f"t.{quoted(name)} = {given(name)}" for name in table.key)
    if edits.deletes:
        yield f"DELETE FROM {table.only} AS t USING {source(table.key, edits.deletes)} WHERE {same_key}"
    if edits.updates:
        cells = ", ".join(f"{quoted(name)} = {given(name)}" for name in edits.updated_fields)
        rows = source([*table.key, *edits.updated_fields], edits.updates)
        yield f"UPDATE {table.only} AS t SET {cells} FROM {rows} WHERE {same_key}"
    if edits.inserts:
        fields = edits.inserted_fields
        values = f"SELECT {', '.join(map(given, fields))} FROM {source(fields, edits.inserts)}"
        yield f"INSERT INTO {table.sql_name} ({quoted_list(fields)}) OVERRIDING SYSTEM VALUE {values}"
