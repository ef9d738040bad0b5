"""Reads the listed tables' definitions."""

import sqlite3
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

from checkrein.targets.sql.analysis.expressions import is_constant
from checkrein.targets.sql.analysis.triggers import read_trigger
from checkrein.targets.sql.config import DatabaseConfig
from checkrein.targets.sql.lexing import SQLITE, parenthesised, source_of
from checkrein.targets.sql.schema import Column, ForeignKey, Table, quoted
from checkrein.targets.sql.table_list import OWN_TABLE, STORE_MARKER, listed_names, store_tables

RECEIPTS = "_checkrein_receipts"
ATTACHED_TABLE = "table:"
"""Among the receipts, this and a name stands for a table that a glob matched at the last attach."""


@dataclass(frozen=True, slots=True)
class UniqueTerm:
    """One column or expression of a unique index."""

    sql: str
    collation: str
    column: str | None


@dataclass(eq=False)
class SQLiteTable(Table):
    stored_name: str = ""
    definitions: list[str] = field(default_factory=list)
    """The CREATE statements of the table and its indexes."""
    uniques: list[list[UniqueTerm]] = field(default_factory=list)
    rowid: str | None = None
    """A name for the rowid, if there is one that isn't the key."""
    secret_indexes: list[int] = field(default_factory=list)
    """The root pages of the indexes that are ordered by a secret."""


def read_tables(
    connection: sqlite3.Connection, database: str, config: DatabaseConfig, *, unattached_too: bool = False
) -> dict[str, SQLiteTable]:
    kinds = dict(connection.execute("SELECT name, type FROM pragma_table_list WHERE schema = 'main'"))
    own = store_tables() if STORE_MARKER in kinds else ()
    exact = {name.lower(): name for name in config.inclusions}
    present = [name for name, kind in kinds.items() if kind == "table" and not name.startswith("sqlite_")]
    names = listed_names(config, (exact.get(name.lower(), name) for name in present if name not in (RECEIPTS, *own)))
    if any(names.values()) and not unattached_too:
        query = f"SELECT id FROM {RECEIPTS} WHERE id GLOB '{ATTACHED_TABLE}*'"
        attached = {name for (name,) in connection.execute(query)} if RECEIPTS in kinds else ()
        names = {name: by_glob for name, by_glob in names.items() if not by_glob or ATTACHED_TABLE + name in attached}
    tables = {name: SQLiteTable(database, name) for name in names}
    listed = {name.lower(): name for name in names}
    virtual = {name.lower() for name, kind in kinds.items() if kind == "virtual"}
    for name, table in tables.items():
        if name.lower() in own:
            table.misconfigured(OWN_TABLE)
        else:
            _read_table(connection, table, config, listed)
            table.indexes = virtual.intersection(write.table for one in table.triggers for write in one.writes)
    return tables


def read_foreign_keys(connection: sqlite3.Connection, table: str) -> list[ForeignKey]:
    query = (
        """SELECT id, "table", on_delete, on_update, "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq"""
    )
    found = []
    for (_, parent, on_delete, on_update), rows in groupby(connection.execute(query, [table]), itemgetter(0, 1, 2, 3)):
        columns, references = zip(*(row[4:] for row in rows), strict=True)
        if None in references:
            references = _primary_key(connection, parent)
        found.append(ForeignKey(columns, parent, references, on_delete, on_update))
    return found


def _primary_key(connection: sqlite3.Connection, table: str) -> tuple[str, ...]:
    query = "SELECT name FROM pragma_table_xinfo(?) WHERE pk ORDER BY pk"
    return tuple(name for (name,) in connection.execute(query, [table]))


def _read_table(
    connection: sqlite3.Connection, table: SQLiteTable, config: DatabaseConfig, listed: dict[str, str]
) -> SQLiteTable:
    query = "SELECT name, type, wr FROM pragma_table_list WHERE schema = 'main' AND name = ? COLLATE NOCASE"
    stored, kind, without_rowid = connection.execute(query, [table.name]).fetchone() or (None, None, None)
    if stored is None or stored == RECEIPTS or stored.startswith("sqlite_"):
        return table.misconfigured("doesn't exist")
    if kind != "table":
        return table.misconfigured(f"is a {kind}{' table' * (kind != 'view')}, whose rows can't be recorded")
    table.stored_name, table.sql_name = stored, quoted(stored)
    query = "SELECT sql FROM sqlite_master WHERE tbl_name = ? COLLATE NOCASE AND type = ? AND sql IS NOT NULL"
    table.definitions = [sql for kind in ("table", "index") for (sql,) in connection.execute(query, [stored, kind])]
    table.triggers = [read_trigger(SQLITE, stored, sql) for (sql,) in connection.execute(query, [stored, "trigger"])]
    query = """SELECT name, type, NOT "notnull", dflt_value, hidden > 1 FROM pragma_table_xinfo(?)"""
    for name, declared, nullable, default, generated in connection.execute(query, [stored]):
        automatic = not is_constant(SQLITE.tokens(default or ""))
        table.columns.append(Column(name, declared, bool(nullable), default, bool(generated), automatic=automatic))
    table.foreign_keys = [
        ForeignKey(one.columns, listed.get(one.table.lower(), one.table), one.references, one.on_delete, one.on_update)
        for one in read_foreign_keys(connection, stored)
    ]
    _read_keys(connection, table, has_rowid=not without_rowid)

    items = parenthesised(SQLITE.tokens(table.definitions[0]))
    mentions = {item[0].content: {token.content.lower() for token in item[1:]} for item in items}
    table.constraints = [
        source_of(table.definitions[0], item)
        for item in items
        if item[0].content not in config.columns_of(table.name, config.secret)
        and any(token.keyword in ("check", "unique") for token in item)
    ] + [sql for sql in table.definitions[1:] if sql.upper().startswith("CREATE UNIQUE")]
    for column in table.columns:
        column.sources = [name for name in table.names if column.generated and name.lower() in mentions[column.name]]
    table.configure(config)
    _read_secret_indexes(connection, table)
    return table


def _read_secret_indexes(connection: sqlite3.Connection, table: SQLiteTable) -> None:
    query = """
        SELECT master.rootpage, master.sql, term.name
        FROM sqlite_master AS master, pragma_index_info(master.name) AS term
        WHERE master.type = 'index' AND master.tbl_name = ? COLLATE NOCASE
    """
    secrets = {name.lower() for name in table.secrets}
    for page, sql, column in connection.execute(query, [table.stored_name]) if secrets else ():
        named = [column] if column else [token.content for token in SQLITE.tokens(sql)]
        if not secrets.isdisjoint(map(str.lower, named)):
            table.secret_indexes.append(page)


def _read_keys(connection: sqlite3.Connection, table: SQLiteTable, *, has_rowid: bool) -> None:
    table.key = _primary_key(connection, table.stored_name)
    query = """
        SELECT list.name, list.partial, list.origin, master.sql
        FROM pragma_index_list(?) AS list LEFT JOIN sqlite_master AS master USING (name)
        WHERE list."unique" ORDER BY list.seq DESC
    """
    indexes = connection.execute(query, [table.stored_name]).fetchall()
    if has_rowid and (not table.key or any(origin == "pk" for _, _, origin, _ in indexes)):
        taken = {name.lower() for name in table.names}
        table.rowid = next((name for name in ("rowid", "_rowid_", "oid") if name not in taken), None)
    elif has_rowid:
        table.column(table.key[0]).serial = table.column(table.key[0]).automatic = True
    for index, partial, _, sql in indexes:
        terms = []
        for position, name, collation in connection.execute(
            "SELECT seqno, name, coll FROM pragma_index_xinfo(?) WHERE key", [index]
        ):
            if name is None:
                tokens = parenthesised(SQLITE.tokens(sql))[position]
                expression = source_of(sql, tokens[:-1] if tokens[-1].keyword in ("asc", "desc") else tokens)
            terms.append(UniqueTerm(expression if name is None else quoted(name), collation, name))
        table.uniques.append(terms)
        if not (table.key or partial) and all(one.column and not table.column(one.column).nullable for one in terms):
            table.key = tuple(term.column for term in terms if term.column)
