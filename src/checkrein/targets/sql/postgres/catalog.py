"""Reads the listed tables' definitions."""

from dataclasses import dataclass, field
from typing import Any

import psycopg

from checkrein.journal.records import Json
from checkrein.targets.sql.config import DatabaseConfig
from checkrein.targets.sql.schema import Column, ForeignKey, Table

Connection = psycopg.Connection[Any]

_ACTIONS = {"a": "NO ACTION", "r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}
_KINDS = {"v": "a view", "m": "a materialized view", "f": "a foreign table"}

_TABLES = """
SELECT listed.name, json_build_object(
    'oid', c.oid::int8, 'sql_name', format('%%I.%%I', nspname, relname), 'schema', nspname, 'kind', relkind,
    'is_partition', relispartition,
    'columns', (
        SELECT json_agg(json_build_object(
            'name', attname, 'type', format_type(atttypid, atttypmod), 'cast', format_type(atttypid, -1),
            'type_oid', coalesce(nullif(typbasetype, 0), atttypid)::int8, 'nullable', NOT attnotnull,
            'default', pg_get_expr(adbin, adrelid), 'generated', attgenerated <> '', 'identity', attidentity,
            'readable', has_column_privilege(c.oid, attnum, 'SELECT'), 'comment', col_description(c.oid, attnum),
            'labels', (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = atttypid),
            'sources', CASE WHEN attgenerated <> '' THEN (
                SELECT json_agg(source.attname) FROM pg_depend
                JOIN pg_attribute AS source ON (source.attrelid, source.attnum) = (refobjid, refobjsubid)
                WHERE refobjid = c.oid AND (objid = d.oid OR (objid, objsubid) = (c.oid, a.attnum))
            ) END
        ) ORDER BY attnum)
        FROM pg_attribute AS a JOIN pg_type ON pg_type.oid = atttypid
        LEFT JOIN pg_attrdef AS d ON (adrelid, adnum) = (attrelid, attnum)
        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
    ),
    'uniques', (
        SELECT json_agg((
            SELECT json_agg(attname ORDER BY place) FROM unnest(indkey) WITH ORDINALITY AS k (number, place)
            JOIN pg_attribute ON (attrelid, attnum) = (c.oid, number) WHERE place <= indnkeyatts
        ) ORDER BY NOT indisprimary, indexrelid)
        FROM pg_index WHERE indrelid = c.oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
    ),
    'constraints', (
        SELECT json_agg(json_build_object(
            'kind', contype, 'text', pg_get_constraintdef(oid), 'parent', confrelid::int8,
            'parent_name', confrelid::regclass::text, 'on_delete', confdeltype, 'on_update', confupdtype,
            'columns', (SELECT json_agg(attname ORDER BY array_position(conkey, attnum)) FROM pg_attribute
                        WHERE attrelid = conrelid AND attnum = ANY (conkey)),
            'references', (SELECT json_agg(attname ORDER BY array_position(confkey, attnum)) FROM pg_attribute
                           WHERE attrelid = confrelid AND attnum = ANY (confkey))
        ) ORDER BY conname)
        FROM pg_constraint WHERE conrelid = c.oid AND contype IN ('f', 'c', 'u', 'x') AND conparentid = 0
    ),
    'leaves', (
        SELECT json_agg(json_build_object(
            'oid', leaf::int8,
            'names', (SELECT json_agg(attname ORDER BY attnum) FROM pg_attribute
                      WHERE attrelid = leaf AND attnum > 0 AND NOT attisdropped),
            'triggers', (SELECT count(*) FROM pg_trigger
                         WHERE tgrelid = leaf AND tgname LIKE 'checkrein%%' AND tgenabled IN ('O', 'A'))
        ))
        FROM (SELECT relid::oid FROM pg_partition_tree(c.oid) WHERE isleaf
              UNION SELECT c.oid WHERE relkind = 'r') AS leaves (leaf)
    )
)
FROM unnest(%s::text[]) AS listed (name)
JOIN pg_class AS c ON relname IN (listed.name, substr(listed.name, strpos(listed.name, '.') + 1))
JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
    AND (listed.name = nspname || '.' || relname OR (listed.name = relname AND nspname = 'public'))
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
    is_captured: bool = False
    readable: set[str] = field(default_factory=set)
    """By the login that asked."""


def read_tables(connection: Connection, database: str, config: DatabaseConfig) -> dict[str, PostgresTable]:
    found: dict[str, Json] = dict(connection.execute(_TABLES, [config.tables]).fetchall())
    listed = {facts["oid"]: name for name, facts in found.items()}
    tables = {name: PostgresTable(database, name) for name in config.tables}
    for name, table in tables.items():
        if name not in found:
            table.misconfigured("doesn't exist (write SCHEMA.TABLE if it isn't in public)")
        elif listed[found[name]["oid"]] != name:
            table.misconfigured(f"is also listed as {listed[found[name]['oid']]}")
        else:
            _fill(table, found[name], listed, config)
    return tables


def _fill(table: PostgresTable, facts: Json, listed: dict[int, str], config: DatabaseConfig) -> None:
    if facts["kind"] in _KINDS:
        table.misconfigured(f"is {_KINDS[facts['kind']]}, whose rows can't be recorded")
        return
    if facts["is_partition"]:
        table.misconfigured("is a partition; list the partitioned table instead")
        return
    table.oid, table.sql_name, table.schema = facts["oid"], facts["sql_name"], facts["schema"]
    table.only = f"ONLY {table.sql_name}" if facts["kind"] == "r" else table.sql_name
    columns = {one["name"]: one for one in facts["columns"] or ()}
    for name, one in columns.items():
        default = one["default"] or {"a": "ALWAYS AS IDENTITY", "d": "IDENTITY"}.get(one["identity"])
        column = Column(name, one["type"], one["nullable"], default, one["generated"])
        column.always_identity = one["identity"] == "a"
        column.notes = {"labels": one["labels"], "comment": one["comment"]}
        table.columns.append(column)
    table.casts = {name: one["cast"] for name, one in columns.items()}
    table.type_oids = [one["type_oid"] for one in columns.values()]
    table.readable = {name for name, one in columns.items() if one["readable"]}
    table.leaves = {leaf["oid"]: tuple(leaf["names"] or ()) for leaf in facts["leaves"] or ()}
    table.is_captured = all(leaf["triggers"] == 2 for leaf in facts["leaves"] or ())
    keys = (names for names in facts["uniques"] or () if not any(columns[name]["nullable"] for name in names))
    table.key = tuple(next(keys, ()))
    table.configure(config, lambda column, names: not names.isdisjoint(columns[column.name]["sources"] or ()))
    for one in facts["constraints"] or ():
        if one["kind"] == "f":
            parent, actions = listed.get(one["parent"], one["parent_name"]), (one["on_delete"], one["on_update"])
            link = ForeignKey(one["columns"], parent, one["references"], *map(_ACTIONS.__getitem__, actions))
            table.foreign_keys.append(link)
        elif set(table.secrets).isdisjoint(one["columns"] or ()):
            table.constraints.append(one["text"])
