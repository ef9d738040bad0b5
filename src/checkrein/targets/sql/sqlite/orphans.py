"""Finds the rows that a transaction has left without a parent.

SQLite checks deferred foreign keys only at the commit, which a dry run never reaches, and then names no row.
"""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from checkrein.journal.records import Row
from checkrein.targets.sql.database import Violation
from checkrein.targets.sql.schema import ForeignKey, picker, quoted, quoted_list
from checkrein.targets.sql.sqlite.catalog import SQLiteTable, read_foreign_keys
from checkrein.targets.sql.sqlite.values import decode_rows, encode

_MOST_FOUND = 100


def require_parents(
    connection: sqlite3.Connection, tables: Sequence[SQLiteTable], changed: Mapping[SQLiteTable, Sequence[Row]]
) -> None:
    listed = {table.stored_name.lower(): table for table in tables if not table.problem}
    names = connection.execute("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'").fetchall()
    for (name,) in names:
        for link in read_foreign_keys(connection, name):
            child, parent = listed.get(name.lower()), listed.get(link.table.lower())
            suspects: set[Any] = set()
            if child in changed and child:
                suspects.update(_moved_values(child, link.columns, changed[child], side=2))
            if parent in changed and parent:
                suspects.update(_moved_values(parent, link.references, changed[parent], side=1))
            if keys := _orphans(connection, name, child, link, list(suspects)):
                columns = ", ".join(link.columns)
                raise Violation(f"{name} ({columns}) would refer to a row that {link.table} doesn't have.", child, keys)


def _moved_values(table: SQLiteTable, columns: Sequence[str], rows: Sequence[Row], side: int) -> Iterator[Any]:
    """What these columns held before (side 1) or hold after (side 2), in the rows where that differs."""
    pick = picker(table.positions(columns))
    for row in rows:
        _, before, after = row
        if (before is None or after is None or pick(before) != pick(after)) and (image := row[side]):
            yield pick(image)


def _orphans(
    connection: sqlite3.Connection, name: str, child: SQLiteTable | None, link: ForeignKey, suspects: list[Any]
) -> list[tuple[Any, ...]]:
    def matching(columns: Sequence[str]) -> str:
        return " AND ".join(f"{quoted(column)} = ?{number}" for number, column in enumerate(columns, 1))

    if not suspects:
        return []
    cells = [f"c{number}" for number in range(len(link.columns))]
    connection.execute(f"CREATE TEMP TABLE checkrein_suspects ({', '.join(cells)})")
    try:
        connection.executemany(
            f"INSERT INTO checkrein_suspects SELECT {', '.join(f'?{n}' for n in range(1, len(cells) + 1))} "
            f"WHERE NOT EXISTS (SELECT 1 FROM main.{quoted(link.table)} WHERE {matching(link.references)})",
            decode_rows(suspects),
        )
        found = connection.execute(
            f"SELECT {quoted_list(child.key) if child else 1} FROM main.{quoted(name)} "
            f"WHERE ({quoted_list(link.columns)}) IN (SELECT * FROM checkrein_suspects) "
            f"LIMIT (SELECT {_MOST_FOUND} * EXISTS (SELECT 1 FROM checkrein_suspects))"
        )
        return [tuple(map(encode, key)) for key in found.fetchall()]
    finally:
        connection.execute("DROP TABLE temp.checkrein_suspects")
