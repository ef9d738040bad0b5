"""Builds the one statement that restores rows in any number of tables.

Foreign keys are checked, and cascades run, only when a statement ends. So parents and children need no ordering.
"""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter

import msgspec

from checkrein.journal.records import Values
from checkrein.targets.sql.database import Edits
from checkrein.targets.sql.postgres.catalog import Connection, PostgresTable
from checkrein.targets.sql.schema import quoted, quoted_list

LONGEST_PARAMETER = 4 * 2**20


class Parameters:
    """The driver keeps a buffer as large as the largest statement, so a long value goes ahead in pieces.

    They wait in settings that end with the transaction, since the gate's login may not create a temporary table.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection, self._pieces = connection, 0
        self.values: list[str] = []

    def json(self, value: object) -> str:
        """The expression that stands for it."""
        text = msgspec.json.encode(value)
        if len(text) <= LONGEST_PARAMETER:
            self.values.append(text.decode())
            return f"${len(self.values)}::json"
        first = self._pieces
        pieces = (text[at : at + LONGEST_PARAMETER] for at in range(0, len(text), LONGEST_PARAMETER))
        for piece in codecs.iterdecode(pieces, "utf-8"):
            self._connection.execute("SELECT FROM set_config(%s, %s, true)", [f"checkrein.piece_{self._pieces}", piece])
            self._pieces += 1
        joined = "string_agg(current_setting('checkrein.piece_' || n), '' ORDER BY n)"
        return f"(SELECT {joined} FROM generate_series({first}, {self._pieces - 1}) AS n)::json"


def restoring_statement(
    edits: Sequence[Edits], tables: Mapping[str, PostgresTable], parameters: Parameters, *, deletes_first: bool
) -> str:
    steps = [step for of_table in edits for step in _steps(of_table, tables[of_table.table.name], parameters)]
    order = "DUI" if deletes_first else "UDI"
    steps.sort(key=lambda step: order.index(step[0]))
    # The counts make the steps run in this order, which matters to unique constraints.
    parts = ", ".join(f"step_{number} AS ({step} RETURNING 1)" for number, step in enumerate(steps))
    counts = ", ".join(f"(SELECT count(*) FROM step_{number})" for number in range(len(steps)))
    return f"WITH {parts} SELECT {counts}" if steps else "SELECT"


def _steps(edits: Edits, table: PostgresTable, parameters: Parameters) -> Iterator[str]:
    def source(fields: Sequence[str], rows: Sequence[Values]) -> str:
        columns = (list(map(itemgetter(edits.fields.index(name)), rows)) for name in fields)
        arrays = ", ".join(f"json_array_elements_text({parameters.json(column)})" for column in columns)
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
