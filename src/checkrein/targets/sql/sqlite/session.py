"""One transaction on a SQLite database."""

import secrets
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

from checkrein.errors import Refused, ResultUnknown, Unavailable
from checkrein.journal.records import Key, Row, Values
from checkrein.targets.sql.database import Database, Edits, NetChange, OutsideTheList, Session, Violation, numbered
from checkrein.targets.sql.lexing import SQLITE
from checkrein.targets.sql.schema import Column, Table, picker, quoted, quoted_list, quoted_text
from checkrein.targets.sql.sqlite.capture import Capture
from checkrein.targets.sql.sqlite.catalog import RECEIPTS, SQLiteTable, read_tables
from checkrein.targets.sql.sqlite.confinement import check_plan, check_statement
from checkrein.targets.sql.sqlite.guards import OUTSIDE, guard_other_tables, indexes_kept_in_step
from checkrein.targets.sql.sqlite.orphans import met_orphans, require_parents
from checkrein.targets.sql.sqlite.values import Rows, decode_rows, encode, encode_rows, keeps_any_number

_PARAMETERS_AT_ONCE = 900
_ROWS_AT_ONCE = 500


class SQLiteSession(Session):
    tables: dict[str, SQLiteTable]

    def __init__(
        self,
        database: Database,
        connection: sqlite3.Connection,
        attachment: str,
        limited: Callable[[float], AbstractContextManager[None]],
    ) -> None:
        """`limited` holds a block to the time limit, counted from the given moment, and explains its errors."""
        self._database = database
        self._connection = connection
        self._limited_from = limited
        self._token = secrets.token_hex(12)
        self.receipt = f"{attachment} {self._token}"
        self.tables = read_tables(connection, database.name, database.config)
        self._captures: dict[SQLiteTable, Capture] = {}
        self._counts: dict[SQLiteTable, int] = {}
        self._unchecked: NetChange = {}
        self._may_replace = False

    @property
    def has_ended(self) -> bool:
        return not self._connection.in_transaction

    def begin_again(self) -> None:
        with self._limited_from(time.monotonic()):
            self._connection.set_authorizer(None)
            self._connection.execute("BEGIN IMMEDIATE")
            self.tables = read_tables(self._connection, self._database.name, self._database.config)
        self._captures, self._counts, self._unchecked = {}, {}, {}

    def may_resist_undo(self, net: NetChange) -> bool:
        with self._limited():
            return super().may_resist_undo(net) or met_orphans(self._connection, list(self.tables.values()), net)

    def execute(self, statements: Sequence[str]) -> None:
        started = time.monotonic()
        for number, sql in enumerate(statements, 1):
            with numbered(number, statements), self._limited(started):
                check_statement(sql, self.tables.values(), writes=True)
                check_plan(self._connection, sql, self.tables.values())
                self._start_capture(statements)
                with indexes_kept_in_step(self._connection, self.tables.values() if self._may_replace else ()):
                    for _ in self._connection.execute(sql):
                        pass

    def write(self, edits: Sequence[Edits], *, deletes_first: bool, in_order: bool) -> None:
        with self._limited():
            self._connection.execute("PRAGMA defer_foreign_keys = ON")
            # A delete cascades at once, so children are pointed away from their parent first.
            steps = (self._delete, self._update) if deletes_first else (self._update, self._delete)
            for step in (*steps, self._insert):
                for of_table in edits:
                    step(of_table)

    def check_constraints(self) -> None:
        changed, self._unchecked = self._unchecked, {}
        with self._limited():
            require_parents(self._connection, list(self.tables.values()), changed)

    def net_change(self) -> NetChange:
        net: NetChange = {}
        with self._limited():
            for table, capture in self._captures.items():
                if capture.is_full:
                    raise self._database.too_many_rows()
                if rows := capture.take(self._fetch):
                    net[table] = rows
                    self._unchecked.setdefault(table, []).extend(rows)
                    if table in self._counts:
                        self._require_every_delete(table, rows)
        return net

    def read(self, table: Table, keys: Sequence[Key]) -> dict[Key, Values]:
        width, found = len(table.key), Rows()
        same_key = " AND ".join(f"t.{quoted(name)} = k.column{number}" for number, name in enumerate(table.key, 1))
        with self._limited():
            keys, at_once = decode_rows(list(keys)), _PARAMETERS_AT_ONCE // width
            for start in range(0, len(keys), at_once):
                batch = keys[start : start + at_once]
                listed = ", ".join([f"({', '.join('?' * width)})"] * len(batch))
                found += self._fetch(
                    table,
                    f"SELECT {quoted_list(table.names, 't.')} FROM (VALUES {listed}) AS k "
                    f"CROSS JOIN main.{table.sql_name} AS t ON {same_key}",
                    [part for key in batch for part in key],
                )
        return dict(zip(map(table.key_of, found), found, strict=True))

    def unset_values(self, table: Table, column: Column) -> Collection[Any]:
        if column.automatic:
            return ()
        default = column.default or "NULL"
        # A lone "name" is text, but in parentheses it would be a column.
        return [_stored_default(column, f"({default})" if len(SQLITE.tokens(default)) > 1 else default)]

    def as_stored(self, column: Column, text: str) -> Any:
        return _stored_default(column, quoted_text(text))

    def commit(self) -> None:
        with self._limited():
            self._connection.execute(f"INSERT INTO {RECEIPTS} (id) VALUES (?)", [self._token])
            try:
                self._connection.execute("COMMIT")
            except sqlite3.Error as error:
                if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CONSTRAINT):
                    raise
                raise ResultUnknown(f"The commit to {self._database.name} failed: {error}.") from error

    def control(self, statement: str) -> None:
        with self._limited():
            self._start_capture()
            self._connection.execute(statement)
            if statement.startswith("ROLLBACK"):
                self._unchecked = {}
                self._counts = {table: self._count(table) for table in self._counts}

    @contextmanager
    def _limited(self, started: float | None = None) -> Iterator[None]:
        if self.has_ended:  # Outside the transaction, each write would commit by itself.
            raise Unavailable(f"The database {self._database.name} rolled the transaction back. Nothing was changed.")
        with self._limited_from(started or time.monotonic()):
            yield

    def _fetch(self, table: Table, query: str, parameters: Sequence[Any] = ()) -> Rows:
        """Whole rows, a batch at a time, so that those that are at hand are never all in memory twice."""
        cursor, rows = self._connection.execute(query, parameters), Rows()
        loose = [keeps_any_number(column.type) for column in table.columns]
        while batch := cursor.fetchmany(_ROWS_AT_ONCE):
            rows += self.held_once(table, encode_rows(batch, loose))
        return rows

    def _start_capture(self, statements: Sequence[str] = ()) -> None:
        if self._captures:
            return
        run = self._connection.execute
        schema = [text for (text,) in run("SELECT sql FROM sqlite_master WHERE sql LIKE '%replace%'")]
        self._may_replace = may_replace = any(_resolves_by("replace", sql) for sql in (*statements, *schema))
        for number, table in enumerate(table for table in self.tables.values() if not table.problem):
            self._captures[table] = Capture(self._connection, table, number, self._database.config.max_rows)
            self._captures[table].install(may_replace=may_replace)
            # REPLACE gives a NULL its column's default only after the triggers have looked for clashes.
            unique = {term.column for terms in table.uniques for term in terms}
            if may_replace and any(
                one.default and not one.nullable and unique & {one.name, None} for one in table.columns
            ):
                self._counts[table] = self._count(table)
        guard_other_tables(self._connection, {table.stored_name for table in self._captures})

    def _count(self, table: Table) -> int:
        return int(self._connection.execute(f"SELECT count(*) FROM main.{table.sql_name}").fetchone()[0])

    def _require_every_delete(self, table: SQLiteTable, rows: Sequence[Row]) -> None:
        self._counts[table] += sum((before is None) - (after is None) for _, before, after in rows)
        if self._counts[table] != self._count(table):
            raise Refused("not_undoable", f"REPLACE would remove a row of {table.name} unrecorded. Use ON CONFLICT.")

    def _delete(self, edits: Edits) -> None:
        self._write_each(edits, f"DELETE FROM main.{edits.table.sql_name} WHERE {_by_key(edits)}", (), edits.deletes)

    def _update(self, edits: Edits) -> None:
        cells = ", ".join(f"{quoted(name)} = ?" for name in edits.updated_fields)
        statement = f"UPDATE {self._on_conflict(edits)} main.{edits.table.sql_name} SET {cells} WHERE {_by_key(edits)}"
        self._write_each(edits, statement, edits.updated_fields, edits.updates)

    def _insert(self, edits: Edits) -> None:
        fields = edits.inserted_fields
        cells = f"({quoted_list(fields)}) VALUES ({', '.join('?' * len(fields))})"
        statement = f"INSERT {self._on_conflict(edits)} INTO main.{edits.table.sql_name} {cells}"
        self._write_each(edits, statement, fields, edits.inserts, by_key=False)

    def _on_conflict(self, edits: Edits) -> str:
        """A clash mustn't end the transaction. The clause overrides those in triggers too, so it is used sparingly."""
        return "OR ABORT" if _resolves_by("rollback", self.tables[edits.table.name].definitions[0]) else ""

    def _write_each(
        self, edits: Edits, statement: str, fields: Sequence[str], rows: Sequence[Values], *, by_key: bool = True
    ) -> None:
        if not rows:
            return
        key_positions = [edits.fields.index(name) for name in edits.table.key]
        pick = picker([edits.fields.index(name) for name in fields] + (key_positions if by_key else []))
        remaining: Iterator[tuple[Any, ...]] = iter(decode_rows(list(map(pick, rows))))
        try:
            self._connection.executemany(statement, remaining)
        except sqlite3.IntegrityError as error:
            if str(error).startswith(OUTSIDE):
                raise OutsideTheList(str(error).removeprefix(OUTSIDE)) from None
            key = picker(key_positions)(rows[-1 - sum(1 for _ in remaining)])
            raise Violation(f"{error}.", edits.table, [key], unique="UNIQUE" in str(error)) from None


def _stored_default(column: Column, default: str) -> Any:
    """After the column's affinity has converted it."""
    with closing(sqlite3.connect(":memory:")) as scratch:
        scratch.execute(f"CREATE TABLE t (value {column.type} DEFAULT {default})")
        [(value,)] = scratch.execute("INSERT INTO t DEFAULT VALUES").execute("SELECT value FROM t")
    return encode(value, keeps_any_number(column.type))


def _by_key(edits: Edits) -> str:
    return " AND ".join(f"{quoted(name)} = ?" for name in edits.table.key)


def _resolves_by(resolution: str, sql: str) -> bool:
    """Whether it has that conflict resolution, and not just a function of the same name."""
    words = [token.keyword for token in SQLITE.tokens(sql)] if resolution in sql.lower() else []
    return any(word == resolution and after != "(" for word, after in zip(words, [*words[1:], None], strict=False))
