"""Finds the rows that a transaction has left without a parent, and those that had none before it.

SQLite checks deferred foreign keys only at the commit, which a dry run never reaches, and then names no row.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from checkrein.journal.records import Row
from checkrein.targets.sql.database import NetChange, Violation
from checkrein.targets.sql.schema import ForeignKey, Table, picker, quoted, quoted_list
from checkrein.targets.sql.sqlite.catalog import SQLiteTable, read_foreign_keys
from checkrein.targets.sql.sqlite.values import decode_rows, encode

_MOST_FOUND = 100


def require_parents(
    connection: sqlite3.Connection, tables: Sequence[SQLiteTable], changed: Mapping[Table, Sequence[Row]]
) -> None:
    for name, link, child, parent in _links(connection, tables):
        referring, gone = _moved(child, link.columns, changed, side=2), _moved(parent, link.references, changed, side=1)
        if not (suspects := {*referring, *gone}):
            continue
        with _suspects(connection, link, suspects, only_missing=True) as count:
            query = f"SELECT {quoted_list(child.key) if child else 1} {_referring(name, link)} LIMIT {_MOST_FOUND}"
            keys = [tuple(map(encode, key)) for key in connection.execute(query)] if count else []
        if keys:
            columns = ", ".join(link.columns)
            raise Violation(f"{name} ({columns}) would refer to a row that {link.table} doesn't have.", child, keys)


def met_orphans(connection: sqlite3.Connection, tables: Sequence[SQLiteTable], net: NetChange) -> bool:
    """Whether the change removed an orphan or gave it a parent. Unenforced foreign keys leave orphans behind."""
    for name, link, child, parent in _links(connection, tables):
        gone, new = (set(_moved(parent, link.references, net, side)) for side in (1, 2))
        left = {value for value in _moved(child, link.columns, net, side=1) if None not in value} - gone
        if not left.isdisjoint(new):
            return True
        if left:
            with _suspects(connection, link, left, only_missing=True) as count:
                if count:
                    return True
        if new := new - gone:
            with _suspects(connection, link, new, only_missing=False):
                [(children,)] = connection.execute(f"SELECT count(*) {_referring(name, link)}")
            if children > sum(value in new for value in _moved(child, link.columns, net, side=2)):
                return True
    return False


def _links(
    connection: sqlite3.Connection, tables: Sequence[SQLiteTable]
) -> Iterator[tuple[str, ForeignKey, Table | None, Table | None]]:
    """Each foreign key in the database, after its table's name, and then its child and parent if they are listed."""
    listed = {table.stored_name.lower(): table for table in tables if not table.problem}
    names = connection.execute("SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'").fetchall()
    for (name,) in names:
        for link in read_foreign_keys(connection, name):
            yield name, link, listed.get(name.lower()), listed.get(link.table.lower())


def _moved(
    table: Table | None, columns: Sequence[str], changed: Mapping[Table, Sequence[Row]], side: int
) -> Iterator[Any]:
    """What these columns held before (side 1) or hold after (side 2), in the rows where that differs."""
    if table is None or table not in changed:
        return
    pick = picker(table.positions(columns))
    for row in changed[table]:
        _, before, after = row
        if (before is None or after is None or pick(before) != pick(after)) and (image := row[side]):
            yield pick(image)


@contextmanager
def _suspects(
    connection: sqlite3.Connection, link: ForeignKey, values: Iterable[Any], *, only_missing: bool
) -> Iterator[int]:
    """Holds the values, or only those that no parent has, in a table for the block. It gives their number."""
    numbers = range(1, len(link.columns) + 1)
    insert = f"INSERT INTO checkrein_suspects SELECT {', '.join(f'?{n}' for n in numbers)}"
    if only_missing:
        matching = " AND ".join(f"{quoted(column)} = ?{n}" for n, column in enumerate(link.references, 1))
        insert += f" WHERE NOT EXISTS (SELECT 1 FROM main.{quoted(link.table)} WHERE {matching})"
    connection.execute(f"CREATE TEMP TABLE checkrein_suspects ({', '.join(f'c{n}' for n in numbers)})")
    try:
        yield connection.executemany(insert, decode_rows(list(values))).rowcount
    finally:
        connection.execute("DROP TABLE temp.checkrein_suspects")


def _referring(name: str, link: ForeignKey) -> str:
    return f"FROM main.{quoted(name)} WHERE ({quoted_list(link.columns)}) IN (SELECT * FROM checkrein_suspects)"
