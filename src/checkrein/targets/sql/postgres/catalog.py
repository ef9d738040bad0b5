"""Reads the listed tables' definitions."""

from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import psycopg

from checkrein.journal.records import Json
from checkrein.targets.sql.analysis.expressions import is_constant
from checkrein.targets.sql.analysis.triggers import read_trigger
from checkrein.targets.sql.config import DatabaseConfig
from checkrein.targets.sql.lexing import POSTGRESQL
from checkrein.targets.sql.schema import Column, ForeignKey, Table
from checkrein.targets.sql.table_list import OWN_TABLE, STORE_MARKER, listed_names, store_tables

Connection = psycopg.Connection[Any]

_ACTIONS = {"a": "NO ACTION", "r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}
_KINDS = {"v": "a view", "m": "a materialized view", "f": "a foreign table"}

_TABLES = files(__package__).joinpath("tables.sql").read_text()
_FOR_GLOBS = """
SELECT CASE nspname WHEN 'public' THEN relname ELSE nspname || '.' || relname END, relname,
    EXISTS (SELECT FROM pg_class WHERE relnamespace = c.relnamespace AND relname = %s),
    EXISTS (
        SELECT FROM aclexplode(relacl) WHERE grantee = me.oid
        UNION ALL SELECT FROM pg_attribute, aclexplode(attacl) WHERE attrelid = c.oid AND grantee = me.oid
    )
FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace JOIN pg_roles AS me ON rolname = current_user
WHERE relkind IN ('r', 'p') AND NOT relispartition AND nspname !~ '^(pg_|information_schema$|checkrein$)'
    AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, c.oid, 'e'))
"""


@dataclass(eq=False)
class PostgresTable(Table):
    oid: int = 0
    schema: str = ""
    only: str = ""
    """How to name it in a statement so that tables that inherit from it are left out."""
    casts: dict[str, str] = field(default_factory=dict)
    type_oids: list[int] = field(default_factory=list)
    leaves: dict[int, tuple[str, ...]] = field(default_factory=dict)
    """Where its rows are stored: itself or its partitions, each with its own order of columns."""
    row_types: dict[int, str] = field(default_factory=dict)
    """By leaf."""
    virtual: list[str] = field(default_factory=list)
    """The generated columns that aren't stored, and that a trigger therefore sees as NULL."""
    is_captured: bool = False
    readable: set[str] = field(default_factory=set)
    """By the login that asked."""

    @property
    def unattached_columns(self) -> list[str]:
        closed = (one.name for one in self.columns if not one.secret and one.name not in self.readable)
        return [f"{self.name}.{name}" for name in closed] if self.readable else []


def read_tables(
    connection: Connection, database: str, config: DatabaseConfig, *, unattached_too: bool = False
) -> dict[str, PostgresTable]:
    names = table_names(connection, config, unattached_too=unattached_too)
    found: dict[str, Json] = dict(connection.execute(_TABLES, {"names": names, "marker": STORE_MARKER}).fetchall())
    listed = {facts["oid"]: name for name, facts in found.items()}
    tables = {name: PostgresTable(database, name) for name in names}
    for name, table in tables.items():
        if name not in found:
            table.misconfigured("doesn't exist (write SCHEMA.TABLE if it isn't in public)")
        elif listed[found[name]["oid"]] != name:
            table.misconfigured(f"is also listed as {listed[found[name]['oid']]}")
        else:
            _fill(table, found[name], listed, config)
    return tables


def table_names(connection: Connection, config: DatabaseConfig, *, unattached_too: bool = False) -> list[str]:
    """A table that only a glob lists counts as attached once it is granted to this login."""
    candidates = connection.execute(_FOR_GLOBS, [STORE_MARKER]) if config.has_globs else ()
    granted = {
        name: is_granted
        for name, bare, beside_store, is_granted in candidates
        if not (beside_store and bare in store_tables())
    }
    present = (f"public.{name}" if f"public.{name}" in config.inclusions else name for name in granted)
    names = listed_names(config, present)
    return [name for name, by_glob in names.items() if unattached_too or not by_glob or granted[name]]


def _fill(table: PostgresTable, facts: Json, listed: dict[int, str], config: DatabaseConfig) -> None:
    if facts["kind"] in _KINDS:
        table.misconfigured(f"is {_KINDS[facts['kind']]}, whose rows can't be recorded")
        return
    if facts["is_partition"]:
        table.misconfigured("is a partition; list the partitioned table instead")
        return
    if facts["schema"] == "checkrein" or (facts["beside_store"] and facts["name"] in store_tables()):
        table.misconfigured(OWN_TABLE)
        table.readable = {one["name"] for one in facts["columns"] or () if one["readable"]}
        return
    table.oid, table.sql_name, table.schema = facts["oid"], facts["sql_name"], facts["schema"]
    table.only = f"ONLY {table.sql_name}" if facts["kind"] == "r" else table.sql_name
    columns = {one["name"]: one for one in facts["columns"] or ()}
    for name, one in columns.items():
        default = one["default"] or {"a": "ALWAYS AS IDENTITY", "d": "IDENTITY"}.get(one["identity"])
        column = Column(name, one["type"], one["nullable"], default, bool(one["generated"]))
        column.sources = [source for source in one["sources"] or () if source != name]
        is_computed = not (column.generated or is_constant(POSTGRESQL.tokens(one["default"] or "")))
        column.automatic = is_computed or bool(one["identity"])
        column.always_identity = one["identity"] == "a"
        column.notes = {"labels": one["labels"], "comment": one["comment"]}
        table.columns.append(column)
    table.casts = {name: one["cast"] for name, one in columns.items()}
    table.type_oids = [one["type_oid"] for one in columns.values()]
    table.readable = {name for name, one in columns.items() if one["readable"]}
    table.leaves = {leaf["oid"]: tuple(leaf["names"] or ()) for leaf in facts["leaves"] or ()}
    table.row_types = {leaf["oid"]: leaf["sql_name"] for leaf in facts["leaves"] or ()}
    table.virtual = [name for name, one in columns.items() if one["generated"] == "v"]
    table.triggers = [read_trigger(POSTGRESQL, facts["name"], *texts) for texts in facts["triggers"] or ()]
    table.row_security, table.has_other_rules = facts["row_security"], facts["has_other_rules"]
    table.is_captured = all(leaf["triggers"] == 2 for leaf in facts["leaves"] or ())
    keys = (names for names in facts["uniques"] or () if not any(columns[name]["nullable"] for name in names))
    table.key = tuple(next(keys, ()))
    table.configure(config)
    for one in facts["constraints"] or ():
        if one["kind"] == "f":
            parent, actions = listed.get(one["parent"], one["parent_name"]), (one["on_delete"], one["on_update"])
            link = ForeignKey(one["columns"], parent, one["references"], *map(_ACTIONS.__getitem__, actions))
            table.foreign_keys.append(link)
        elif set(table.secrets).isdisjoint(one["columns"] or ()):
            table.constraints.append(one["text"])
