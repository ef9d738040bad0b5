"""A SQLite file that agents work in."""

import os
import secrets
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from checkrein.errors import BadInput, CheckreinError, Refused, Unavailable
from checkrein.targets.sql.config import DatabaseConfig
from checkrein.targets.sql.database import Database, OutsideTheList, Session, SetupReport, Violation
from checkrein.targets.sql.schema import Table, quoted_text
from checkrein.targets.sql.sqlite.capture import FULL
from checkrein.targets.sql.sqlite.catalog import ATTACHED_TABLE, RECEIPTS, read_tables
from checkrein.targets.sql.sqlite.confinement import check_plan, check_statement
from checkrein.targets.sql.sqlite.guards import OUTSIDE
from checkrein.targets.sql.sqlite.session import SQLiteSession
from checkrein.targets.sql.sqlite.values import encode
from checkrein.targets.sql.table_list import STORE_MARKER
from checkrein.variables import expand

OLDEST_VERSION = (3, 37)
LONGEST_VALUE_BYTES = 16 * 2**20

_STEPS_BETWEEN_CLOCKS = 20_000
_ATTACHMENT = f"SELECT id FROM {RECEIPTS} WHERE id GLOB 'attached-*'"


class SQLite(Database):
    engine = "sqlite"

    def __init__(self, name: str, config: DatabaseConfig, folder: Path) -> None:
        super().__init__(name, config)
        self.path = (folder / os.path.expanduser(expand(config.url).partition(":///")[2])).resolve()

    def describe(self) -> tuple[str, Iterable[Table]]:
        with self._connect("ro") as connection, self._limited(connection):
            return sqlite3.sqlite_version, read_tables(connection, self.name, self.config).values()

    @contextmanager
    def query(self, sql: str, rows: int, cell: int) -> Iterator[tuple[list[str], Iterable[Sequence[Any]]]]:
        with self._connect("ro") as connection, self._limited(connection):
            connection.execute("BEGIN")
            tables = read_tables(connection, self.name, self.config).values()
            check_statement(sql, tables, writes=False)
            check_plan(connection, sql, tables)
            cursor = connection.execute(sql)
            yield [column[0] for column in cursor.description], (list(map(encode, row)) for row in cursor)

    def explain(self, options: Sequence[str], sql: str) -> list[str]:
        with self._connect("ro") as connection, self._limited(connection):
            connection.execute("BEGIN")
            check_statement(sql, read_tables(connection, self.name, self.config).values(), writes=True)
            depths, lines = {0: -1}, []
            for step, parent, _, detail in connection.execute(f"EXPLAIN QUERY PLAN {sql}"):
                depths[step] = depths.get(parent, -1) + 1
                lines.append("  " * depths[step] + detail)
            return lines

    def unattached_tables(self) -> list[str]:
        with self._connect("ro") as connection, self._limited(connection):
            attached = read_tables(connection, self.name, self.config)
            return sorted(read_tables(connection, self.name, self.config, unattached_too=True).keys() - attached.keys())

    @contextmanager
    def session(self, *, write: bool = True) -> Iterator[Session]:
        with self._connect("rw" if write else "ro") as connection:
            with self._limited(connection):
                connection.execute("PRAGMA foreign_keys = ON")
                connection.execute("PRAGMA synchronous = FULL")
                connection.execute("PRAGMA temp.cache_size = -65536")  # KiB. Past that, notes go to a file.
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                attachment = self._attachment(connection)
                if write and attachment is None:
                    raise self.not_attached()
                session = SQLiteSession(self, connection, attachment or "", partial(self._limited, connection))
            yield session

    def committed(self, receipt: str) -> bool | None:
        attachment, token = receipt.split()
        try:
            with self._connect("rw") as connection, self._limited(connection):
                # With the write lock in hand, the call's own transaction must have ended.
                connection.execute("BEGIN IMMEDIATE")
                if self._attachment(connection) != attachment:
                    return None
                return bool(connection.execute(f"SELECT 1 FROM {RECEIPTS} WHERE id = ?", [token]).fetchone())
        except Refused:
            return None

    def attach(self, owner_url: str | None, *, dry_run: bool, revoke_public: bool) -> SetupReport:
        with self._connect("rw") as connection, self._limited(connection):
            connection.execute("BEGIN IMMEDIATE")
            if connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [STORE_MARKER]).fetchone():
                raise BadInput(f"{self.path} is a Checkrein store, which agents must never reach.")
            tables = read_tables(connection, self.name, self.config, unattached_too=True)
            report = SetupReport([], list(tables.values()))
            report.require_usable_tables()
            if self._attachment(connection) is None:
                report.statements = [
                    f"CREATE TABLE IF NOT EXISTS {RECEIPTS} (id TEXT PRIMARY KEY) WITHOUT ROWID",
                    f"INSERT INTO {RECEIPTS} VALUES ('attached-{secrets.token_hex(6)}')",
                ]
            if self.config.has_globs:
                rows = ", ".join(f"({quoted_text(ATTACHED_TABLE + name)})" for name in tables)
                report.statements += [
                    f"DELETE FROM {RECEIPTS} WHERE id GLOB '{ATTACHED_TABLE}*'",
                    f"INSERT INTO {RECEIPTS} VALUES {rows}",
                ]
            return self._carry_out(connection, report, dry_run)

    def detach(self, owner_url: str | None, *, dry_run: bool) -> SetupReport:
        with self._connect("rw") as connection, self._limited(connection):
            connection.execute("BEGIN IMMEDIATE")
            statements = [f"DROP TABLE {RECEIPTS}"] if self._attachment(connection) else []
            return self._carry_out(connection, SetupReport(statements), dry_run)

    def _carry_out(self, connection: sqlite3.Connection, report: SetupReport, dry_run: bool) -> SetupReport:
        if not dry_run:
            for statement in (*report.statements, "COMMIT"):
                connection.execute(statement)
        return report

    def _attachment(self, connection: sqlite3.Connection) -> str | None:
        """It tells one set of receipts from the next, after a detach."""
        is_attached = connection.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [RECEIPTS]).fetchone()
        row = is_attached and connection.execute(_ATTACHMENT).fetchone()
        return row[0] if row else None

    @contextmanager
    def _connect(self, mode: str) -> Iterator[sqlite3.Connection]:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise Unavailable(f"SQL tools need SQLite 3.37 or later, and this Python has {sqlite3.sqlite_version}.")
        try:
            connection = sqlite3.connect(
                f"{self.path.as_uri()}?mode={mode}", uri=True, timeout=self.config.lock_seconds, isolation_level=None
            )
        except sqlite3.Error as error:
            raise Unavailable(f"The database {self.name} can't be opened at {self.path}: {error}.") from None
        with closing(connection):
            # The clock is looked at only between steps, so one step mustn't be able to build something huge.
            connection.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, LONGEST_VALUE_BYTES)
            connection.setlimit(sqlite3.SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000)
            connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            yield connection

    @contextmanager
    def _limited(self, connection: sqlite3.Connection, started: float | None = None) -> Iterator[None]:
        deadline = (started or time.monotonic()) + self.config.statement_seconds
        connection.set_progress_handler(lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CLOCKS)
        try:
            yield
        except sqlite3.Error as error:
            raise self._explain(error) from None

    def _explain(self, error: sqlite3.Error) -> CheckreinError:
        text = str(error)
        match getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF:
            case sqlite3.SQLITE_CONSTRAINT if text.startswith(OUTSIDE):
                return OutsideTheList(text.removeprefix(OUTSIDE))
            case sqlite3.SQLITE_CONSTRAINT:
                return self.too_many_rows() if FULL in text else Violation(f"{text}.")
            case sqlite3.SQLITE_AUTH:
                return OutsideTheList("a virtual table other than an index, through a trigger")
            case sqlite3.SQLITE_INTERRUPT | sqlite3.SQLITE_BUSY as code:
                return self.timed_out(on_a_lock=code == sqlite3.SQLITE_BUSY)
            case sqlite3.SQLITE_TOOBIG:
                return BadInput(f"A value or a row would be larger than {LONGEST_VALUE_BYTES // 2**20} MiB.")
            case sqlite3.SQLITE_ERROR | sqlite3.SQLITE_MISMATCH | sqlite3.SQLITE_RANGE:
                if text.startswith("Could not decode"):  # The rest of that message is the value.
                    return BadInput("A row holds text that isn't valid UTF-8, so it can't be shown or recorded.")
                return BadInput(f"SQLite can't run it: {text}.")
        return Unavailable(f"The database {self.name} can't be used: {text}.")
