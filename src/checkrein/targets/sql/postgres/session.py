"""One transaction on a PostgreSQL database."""

import secrets
from collections import Counter
from collections.abc import Collection, Sequence
from operator import itemgetter
from typing import Any

import psycopg

from checkrein.errors import BadInput, ResultUnknown
from checkrein.journal.records import Key, Row, Values, transposed
from checkrein.journal.sealing import to_json
from checkrein.targets.sql.database import Database, Edits, NetChange, OutsideTheList, Session, Violation, numbered
from checkrein.targets.sql.postgres import computed
from checkrein.targets.sql.postgres.catalog import Connection, PostgresTable, read_tables
from checkrein.targets.sql.postgres.connecting import KeyViolation, Limits, first_line
from checkrein.targets.sql.postgres.long_rows import fetch_texts
from checkrein.targets.sql.postgres.row_text import Rows, RowText, as_text, parse_sides
from checkrein.targets.sql.postgres.writes import Parameters, restoring_statement
from checkrein.targets.sql.schema import Column, Table, picker

# A trigger may write a row a second time.
_WRITES_PER_ROW = 2
_FOR_RESTORING = {"checkrein__most_writes": 2**62, "IntervalStyle": "postgres", "lc_monetary": "C"}

# This shows writes that no trigger sees: other tables, inheritance children, large objects, and TRUNCATE (as pg_class).
_WRITES = """
SELECT oid::int8, oid::regclass::text, writes FROM (
    SELECT oid, pg_stat_get_xact_tuples_inserted(oid) + pg_stat_get_xact_tuples_updated(oid)
        + pg_stat_get_xact_tuples_deleted(oid) AS writes
    FROM pg_class WHERE relkind IN ('r', 'm') AND oid <> 'checkrein.captured'::regclass
) AS counted WHERE writes > 0
"""
_READ = "SELECT 0, checkrein.read(%s, %s::oid, %s, %s::json, %s), NULL::text"
_OWN_FUNCTIONS = """
SELECT lower(proname) FROM pg_proc AS p WHERE provolatile <> 'i' AND pronamespace <> 'pg_catalog'::regnamespace
    AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_proc'::regclass, p.oid, 'e'))
"""


def require_secrets_hidden(database: Database, tables: dict[str, PostgresTable]) -> None:
    for table in tables.values():
        if table.is_misconfigured and table.readable:
            raise database.not_attached(f"can't be used, because {table.name} {table.problem}")
        if exposed := table.readable.intersection(table.secrets):
            raise database.not_attached(f"lets its login read {table.name}.{min(exposed)}, which is secret")


class PostgresSession(Session):
    tables: dict[str, PostgresTable]

    def __init__(self, database: Database, connection: Connection, *, locking: bool) -> None:
        self._database = database
        self._connection = connection
        self._locking = locking
        self._key = secrets.token_hex(16)
        self._limits = Limits(database, connection, database.config.url)
        with self._limits.enforced():
            self._limits.set(**_FOR_RESTORING)
            try:
                [(self.receipt,)] = connection.execute("SELECT checkrein.open(%s)", [self._key])
            except (psycopg.errors.InvalidSchemaName, psycopg.errors.InsufficientPrivilege) as error:
                raise database.not_attached(f"isn't attached for this login ({first_line(error)})") from None
            self._read_tables()
            self._writes = self._count_writes()

    def execute(self, statements: Sequence[str]) -> None:
        require_secrets_hidden(self._database, self.tables)
        # The counts may include earlier transactions on a pooler's connection.
        leaves = {leaf for table in self.tables.values() for leaf in table.leaves}
        most = max((count for leaf, _, count in self._writes if leaf in leaves), default=0)
        most += self._database.config.max_rows * _WRITES_PER_ROW * len(statements)
        name, run = f"agent_{secrets.token_hex(8)}", self._connection.execute
        with self._limits.enforced():
            for number, sql in enumerate(statements, 1):
                with numbered(number, statements), self._limits.explained():
                    self._limits.set(checkrein__most_writes=most)
                    # PREPARE takes nothing but a query or DML, and the binary protocol takes only one statement.
                    run(f"PREPARE {name} AS {sql}", binary=True)
                    # Run this way, whatever it returns is dropped by the server.
                    run(f"EXPLAIN (ANALYZE, TIMING OFF) EXECUTE {name}; DEALLOCATE {name}")
            self._limits.set(checkrein__most_writes=most)
            run("SET CONSTRAINTS ALL IMMEDIATE")
            self._limits.set(**_FOR_RESTORING)
            self._read_tables()  # Only now are the ones that it wrote to locked against a change of columns.

    def write(self, edits: Sequence[Edits], *, deletes_first: bool, in_order: bool) -> None:
        try:
            with self._limits.enforced():
                parameters = Parameters(self._connection)
                statement = restoring_statement(edits, self.tables, parameters, deletes_first=deletes_first)
                self._connection.execute("SET CONSTRAINTS ALL DEFERRED")
                if in_order:  # That leaves the planner only a loop over the given rows.
                    for method in ("hashjoin", "mergejoin", "seqscan"):
                        self._connection.execute(f"SET LOCAL enable_{method} = off")
                psycopg.RawCursor(self._connection).execute(statement, parameters.values)
                self._connection.execute("SET CONSTRAINTS ALL IMMEDIATE")
        except Violation as violation:
            raise _with_rows(violation, edits) from None
        except BadInput as error:
            may_quote_a_secret = any(one.table.secrets for one in edits)
            cause = "A value no longer fits its column." if may_quote_a_secret else error.message
            raise _with_rows(Violation(cause), edits) from None

    def check_constraints(self) -> None:
        """Each statement has already run its deferred triggers, which could otherwise write unseen."""

    def net_change(self) -> NetChange:
        owners = {leaf: table for table in self.tables.values() for leaf in table.leaves}
        with self._limits.enforced():
            earlier, self._writes = self._writes, self._count_writes()
            for leaf, name, _ in sorted(self._writes - earlier, key=itemgetter(1)):
                if leaf not in owners:
                    raise OutsideTheList(name)
                if problem := owners[leaf].problem:
                    raise OutsideTheList(owners[leaf].name, problem)
            by_leaf = fetch_texts(self._connection, "SELECT * FROM checkrein.take(%s)", [self._key], self.at_hand)
        images: dict[PostgresTable, tuple[dict[Key, Values], dict[Key, Values]]] = {}
        for leaf, sides in sorted(by_leaf.items()):
            table = owners[leaf]
            _cancel(*sides)
            for texts in filter(None, sides) if table.virtual else ():
                with self._limits.enforced():
                    texts[:] = computed.with_virtual_columns(self._connection, table, leaf, list(map(as_text, texts)))
            parsed = self._parsed(table, table.leaves[leaf], sides)
            for by_key, rows in zip(images.setdefault(table, ({}, {})), parsed, strict=True):
                by_key.update(zip(map(table.key_of, rows), rows, strict=True))
        return {table: rows for table, (old, new) in images.items() if (rows := _paired(old, new))}

    def read(self, table: Table, keys: Sequence[Key]) -> dict[Key, Values]:
        known = self.tables[table.name]
        asked = [self._key, known.oid, list(table.key), to_json(transposed(keys)), self._locking]
        with self._limits.enforced():
            found = fetch_texts(self._connection, _READ, asked, self.at_hand)
        rows, _ = self._parsed(known, known.names, found[0])
        return dict(zip(map(known.key_of, rows), rows, strict=True))

    def own_functions(self) -> Collection[str]:
        with self._limits.enforced():
            return {name for (name,) in self._connection.execute(_OWN_FUNCTIONS)}

    def unset_values(self, table: Table, column: Column) -> Collection[Any]:
        with self._limits.enforced():
            return computed.unset_values(self._connection, self.tables[table.name], column)

    def as_stored(self, column: Column, text: str) -> Any:
        with self._limits.enforced():
            return computed.as_stored(self._connection, column, text)

    def commit(self) -> None:
        with self._limits.enforced():
            try:
                self._connection.commit()
            except psycopg.Error as error:
                if self._connection.closed or not error.sqlstate:
                    raise ResultUnknown(
                        f"The connection to {self._database.name} was lost during the commit."
                    ) from None
                raise

    def control(self, statement: str) -> None:
        with self._limits.enforced():
            self._connection.execute(statement)
            if statement.startswith("ROLLBACK"):
                self._writes = self._count_writes()  # The counts aren't rolled back.

    def _parsed(self, table: PostgresTable, order: Sequence[str], sides: Sequence[list[RowText]]) -> list[Rows]:
        """`order` is that of the texts' columns, and the rows have the table's."""
        reorder = picker([order.index(name) for name in table.names])

        def finish(rows: Rows) -> Rows:
            return self.held_once(table, rows if order == table.names else list(map(reorder, rows)))

        return parse_sides(sides, [table.type_oids[position] for position in table.positions(order)], finish)

    def _read_tables(self) -> None:
        self.tables = self._limits.tables = read_tables(self._connection, self._database.name, self._database.config)
        for table in self.tables.values():
            if not table.problem and not table.is_captured:
                table.problem = f"has no capture triggers (run: checkrein databases attach {self._database.name})"

    def _count_writes(self) -> set[tuple[int, str, int]]:
        return set(self._connection.execute(_WRITES))


def _cancel(old: list[RowText], new: list[RowText]) -> None:
    """Events arrive out of order. An image that one leaves and another replaces is neither a before nor an after."""
    if not set(old).isdisjoint(new):
        old[:], new[:] = Counter(old) - Counter(new), Counter(new) - Counter(old)


def _paired(old: dict[Key, Values], new: dict[Key, Values]) -> list[Row]:
    rows: list[Row] = list(zip(old, old.values(), map(new.get, old), strict=True))
    return rows + [(key, None, image) for key, image in new.items() if key not in old]


def _with_rows(violation: Violation, edits: Sequence[Edits]) -> Violation:
    """Names the rows that hold the clashing values or, failing that, those that were being written."""
    suspects = [(one, [*one.inserts, *one.updates, *one.deletes]) for one in edits]
    if isinstance(violation, KeyViolation):
        for one, rows in suspects:
            if set(violation.columns) <= set(one.fields):
                pick = picker([one.fields.index(name) for name in violation.columns])
                if clashing := [row for row in rows if ", ".join(map(str, pick(row))) == violation.values]:
                    suspects = [(one, clashing)]
                    break
    if len(suspects) == 1:
        [(one, rows)] = suspects
        violation.table = one.table
        violation.keys = list(map(picker([one.fields.index(name) for name in one.table.key]), rows))
    return violation
