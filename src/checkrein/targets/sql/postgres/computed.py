"""Values that no captured row holds, and that the server is asked to work out."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg

from checkrein.targets.sql.postgres.catalog import Connection, PostgresTable
from checkrein.targets.sql.postgres.row_text import EXACT_TEXT, parse_rows, typed
from checkrein.targets.sql.schema import Column, quoted

_LIMITED_TEXT = re.compile(r"(?:character|bit)(?: varying)?\((\d+)\)")
_AS_ADDED = """
SELECT (attmissingval::text::text[])[1] FROM pg_attribute WHERE (attrelid, attname) = (%s::oid, %s) AND atthasmissing
"""


def with_virtual_columns(connection: Connection, table: PostgresTable, leaf: int, texts: Sequence[str]) -> list[str]:
    columns = map(table.column, table.leaves[leaf])
    cells = ", ".join(
        f"({one.default})::{one.type}" if one.name in table.virtual else quoted(one.name) for one in columns
    )
    expanded = f"LATERAL (SELECT (checkrein_row::{table.row_types[leaf]}).*) AS t"
    rows = f"unnest($1::text[]) AS checkrein (checkrein_row), {expanded}"
    with _exact_text(connection):
        return [
            text for (text,) in psycopg.RawCursor(connection).execute(f"SELECT ROW({cells})::text FROM {rows}", [texts])
        ]


def unset_values(connection: Connection, table: PostgresTable, column: Column) -> Collection[Any]:
    """What the rows were given when the column was added, which outlasts a dropped default, and a constant default."""
    type_oid = table.type_oids[table.names.index(column.name)]
    with _exact_text(connection):
        found = [typed(text, type_oid) for (text,) in connection.execute(_AS_ADDED, [table.oid, column.name])]
        if not column.automatic and (column.default or not found):
            [(row,)] = connection.execute(f"SELECT ROW(({column.default or 'NULL'})::{column.type})::text")
            found += parse_rows([row], [type_oid])[0]
    return found


def as_stored(connection: Connection, column: Column, text: str) -> Any:
    """A time with no zone is taken as UTC."""
    # A cast would cut text that is too long, where a write refuses it.
    limit = _LIMITED_TEXT.fullmatch(column.type)
    is_text = limit is not None and len(text) > int(limit[1])
    value = f"SELECT CAST($1::text AS {'text' if is_text else column.type}) AS value"
    query = f"SELECT ROW(value)::text, pg_typeof(coalesce(value, NULL))::oid FROM ({value}) AS given"
    with _exact_text(connection):
        [(row, type_oid)] = psycopg.RawCursor(connection).execute(query, [text])
    return parse_rows([row], [type_oid])[0][0]


@contextmanager
def _exact_text(connection: Connection) -> Iterator[None]:
    """Only for the block, since the application's triggers should run in its own time zone."""
    with connection.transaction(force_rollback=True):
        connection.execute("".join(f"SET LOCAL {name} = '{value}';" for name, value in EXACT_TEXT.items()))
        yield
