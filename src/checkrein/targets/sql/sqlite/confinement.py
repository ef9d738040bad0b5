"""Decides whether an agent's statement may run, by having SQLite compile it where little else exists.

On the real database, the authorizer can't tell a trigger's reads from those of a CTE with the trigger's name. So the
statement is first compiled in an empty copy that has only the listed tables, and none of their triggers.
"""

import sqlite3
from collections.abc import Collection
from contextlib import closing

from checkrein.errors import BadInput, Refused
from checkrein.targets.sql.database import OutsideTheList
from checkrein.targets.sql.lexing import SQLITE, Token, parenthesised
from checkrein.targets.sql.sqlite.catalog import SQLiteTable

WRITE_ACTIONS = (sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE)

_HARMLESS_ACTIONS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_TABLE_FUNCTIONS = ("json_each", "json_tree")


def check_statement(sql: str, tables: Collection[SQLiteTable], *, writes: bool) -> None:
    usable = {table.stored_name: table for table in tables if not table.is_misconfigured}
    _check_what_the_authorizer_misses(SQLITE.tokens(sql), {name.lower() for one in tables for name in one.secrets})
    refusals: list[Refused] = []

    def authorize(action: int, name: str | None, column: str | None, schema: str | None, _: str | None) -> int:
        if refusal := _objection(action, name or "", column or "", schema, usable, writes=writes):
            refusals.append(refusal)
        return sqlite3.SQLITE_DENY if refusal else sqlite3.SQLITE_OK

    with closing(sqlite3.connect(":memory:")) as copy:
        try:
            for number, table in enumerate(usable.values()):
                for definition in table.definitions:
                    copy.execute(definition)
                # With no trigger, INSERT … SELECT * takes a shortcut on which no read is reported.
                copy.execute(f"CREATE TEMP TRIGGER t{number} AFTER INSERT ON {table.sql_name} BEGIN SELECT 1; END")
            # The first use of these reports a write to the schema.
            copy.execute("SELECT 1 FROM json_each('1'), json_tree('1')")
            copy.set_authorizer(authorize)
            copy.execute(f"EXPLAIN {sql}")
        except sqlite3.Error as error:
            if refusals:
                raise refusals[0] from None
            if (missing := str(error).removeprefix("no such table: ")) != str(error):
                raise _not_listed(missing) from None
            raise BadInput(f"SQLite can't run it: {error}.") from None


def check_plan(connection: sqlite3.Connection, sql: str, tables: Collection[SQLiteTable]) -> None:
    """Rows read through an index come in its order, so an agent could find a secret among guesses that it inserted."""
    revealing = {page: table for table in tables for page in table.secret_indexes}
    cursors: dict[int, SQLiteTable | None] = {}
    for number, (address, opcode, cursor, page, schema, *_) in enumerate(
        connection.execute(f"EXPLAIN {sql}").fetchall() if revealing else ()
    ):
        if address != number:  # The programs of triggers follow.
            break
        if opcode in ("OpenRead", "OpenWrite", "ReopenIdx"):
            cursors[cursor] = None if schema else revealing.get(page)
        elif opcode in ("Rewind", "Last", "Next", "Prev") and (table := cursors.get(cursor)):
            raise Refused(
                "not_allowed",
                f"SQLite would read {table.name} in the order of a secret column. "
                "Write NOT INDEXED after the table's name and alias.",
            )


def _objection(
    action: int, name: str, column: str, schema: str | None, tables: dict[str, SQLiteTable], *, writes: bool
) -> Refused | None:
    table = tables.get(name)
    if action == sqlite3.SQLITE_READ:
        if table and column in table.secrets:
            return _secret(f"{table.name}.{column}")
        # A read of no column gives the name as it was typed, which may be a CTE's.
        is_own = name.lower().startswith(("sqlite_", "pragma_", "dbstat"))
        return _not_listed(name) if is_own or (column and not table and name not in _TABLE_FUNCTIONS) else None
    if action in WRITE_ACTIONS and table:
        if not writes:
            return Refused("not_allowed", "query_sql only reads. Use execute_sql.")
        return OutsideTheList(table.name, table.problem) if table.problem else None
    if action in _HARMLESS_ACTIONS:
        return None
    return Refused("not_allowed", "Agents may only read and change the rows of the listed tables.")


def _check_what_the_authorizer_misses(tokens: list[Token], secrets: set[str]) -> None:
    """It hears nothing of the columns that NATURAL, USING and RETURNING read."""
    returning = False
    for position, token in enumerate(tokens):
        name = token.content.lower()
        if name == "sqlite_dbpage":
            raise _not_listed(name)
        if secrets and token.keyword == "natural":
            raise Refused("not_allowed", "A NATURAL join could compare a secret column. Join with ON.")
        returning = returning or token.keyword == "returning"
        if returning and name in secrets:
            raise _secret(name)
        if token.keyword == "using":
            for item in parenthesised(tokens[position : position + 4000]):
                if item and item[0].content.lower() in secrets:
                    raise _secret(item[0].content)


def _secret(column: str) -> Refused:
    return Refused("not_allowed", f"{column} is secret, so no statement may read it. Name only the other columns.")


def _not_listed(table: str) -> Refused:
    return Refused("not_allowed", f"{table} isn't among the tables that agents may use. See describe_tables.")
