"""Keeps triggers and cascades from writing to any table whose changes aren't recorded."""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from checkrein.errors import Refused
from checkrein.targets.sql.lexing import SQLITE
from checkrein.targets.sql.schema import quoted, quoted_text
from checkrein.targets.sql.sqlite.catalog import RECEIPTS, SQLiteTable
from checkrein.targets.sql.sqlite.confinement import WRITE_ACTIONS

OUTSIDE = "checkrein_outside:"

_INDEX_MODULES = ("fts3", "fts4", "fts5", "rtree", "rtree_i32")


def guard_other_tables(connection: sqlite3.Connection, recorded: Collection[str]) -> None:
    """A full-text or spatial index is let through: the triggers that keep it in step do so during an undo as well."""
    run = connection.execute
    kinds = dict(run("SELECT name, type FROM pragma_table_list WHERE schema = 'main' AND name NOT GLOB 'sqlite_*'"))
    # The authorizer reports writes that may never happen, so triggers catch the real ones where they can.
    for number, name in enumerate(kinds):
        for event in ("INSERT", "UPDATE", "DELETE") if kinds[name] == "table" else ():
            if name != RECEIPTS and name not in recorded:
                run(
                    f"CREATE TEMP TRIGGER checkrein_guard_{number}_{event} BEFORE {event} ON main.{quoted(name)} "
                    f"BEGIN SELECT RAISE(ABORT, {quoted_text(OUTSIDE + name)}); END"
                )
    virtual = run("SELECT name, sql FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE%'")
    indexes = {name for name, sql in virtual if _module_of(sql) in _INDEX_MODULES}

    def authorize(action: int, name: str | None, _: Any, schema: str | None, trigger: str | None) -> int:
        if action not in WRITE_ACTIONS or name is None:
            return sqlite3.SQLITE_OK
        if kinds.get(name) == "shadow":  # The index itself writes these, by statements of its own.
            is_allowed = trigger is None and name.rpartition("_")[0] in indexes
        else:
            is_allowed = name in indexes if kinds.get(name) == "virtual" else not (name == RECEIPTS and trigger)
        return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY

    connection.set_authorizer(authorize)


@contextmanager
def indexes_kept_in_step(connection: sqlite3.Connection, tables: Iterable[SQLiteTable]) -> Iterator[None]:
    """REPLACE fires no delete trigger for a row that it removes. The index would then keep that row for good."""
    run, tally = connection.execute, Counter[int]()
    indexed = dict(enumerate(table for table in tables if table.indexes and not table.problem))

    def count(table: SQLiteTable) -> int:
        return int(run(f"SELECT count(*) FROM main.{table.sql_name}").fetchone()[0])

    connection.create_function("checkrein_tally", 2, lambda number, step: tally.update({number: step}))
    before = {number: count(table) for number, table in indexed.items()}
    for number, table in indexed.items():
        for event, step in (("INSERT", 1), ("DELETE", -1)):
            run(
                f"CREATE TEMP TRIGGER IF NOT EXISTS checkrein_tally_{number}_{event} AFTER {event} "
                f"ON main.{table.sql_name} BEGIN SELECT checkrein_tally({number}, {step}); END"
            )
    yield
    for number, table in indexed.items():
        if count(table) != before[number] + tally[number]:
            raise Refused(
                "not_undoable",
                f"REPLACE would remove a row of {table.name} without firing the trigger that keeps the index "
                f"{min(table.indexes)}, and so corrupt it. Use UPDATE, or INSERT with ON CONFLICT DO UPDATE.",
            )


def _module_of(definition: str) -> str:
    tokens = SQLITE.tokens(definition)
    return tokens[[token.keyword for token in tokens].index("using") + 1].content.lower()
