"""A PostgreSQL database that agents work in."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.types.string import TextBinaryLoader

from checkrein.errors import BadInput
from checkrein.targets.sql.database import Database, Session, SetupReport
from checkrein.targets.sql.postgres import setup
from checkrein.targets.sql.postgres.catalog import Connection, read_tables, table_names
from checkrein.targets.sql.postgres.connecting import Limits, connect
from checkrein.targets.sql.postgres.row_text import typed
from checkrein.targets.sql.postgres.session import PostgresSession, require_secrets_hidden
from checkrein.targets.sql.schema import Table

_ROWS_AT_ONCE = 100


class PostgreSQL(Database):
    engine = "postgresql"

    def describe(self) -> tuple[str, Iterable[Table]]:
        with self._reading() as (connection, limits):
            return connection.info.parameter_status("server_version") or "", limits.tables.values()

    @contextmanager
    def query(self, sql: str, rows: int, cell: int) -> Iterator[tuple[list[str], Iterable[Sequence[Any]]]]:
        with self._reading() as (connection, _):
            # Declaring it runs nothing, takes only a query, and gives its columns.
            with connection.cursor("agent") as declared:
                columns = declared.execute(sql).description or []
            cells = [f"c{number}" for number in range(len(columns))]
            if not cells:
                raise BadInput("The query selects no column.")
            shortened = ", ".join(f"left({name}::text, {cell})" for name in cells)
            with connection.cursor("answer") as cursor:
                cursor.itersize = _ROWS_AT_ONCE
                cursor.execute(f"SELECT {shortened} FROM ({sql}\n) AS query ({', '.join(cells)}) LIMIT {rows}")
                types = [column.type_code for column in columns]
                yield [column.name for column in columns], (list(map(typed, row, types)) for row in cursor)

    def explain(self, options: Sequence[str], sql: str) -> list[str]:
        """Planning a write takes the right to make it, so this is the writing login, which never commits here."""
        form = next((one for one in options if one in ("json", "yaml", "xml")), "text")
        verbose, costs = (_is_on(options, name, default) for name, default in (("verbose", False), ("costs", True)))
        with self._reading(self.config.url) as (connection, _):
            connection.adapters.register_loader("json", TextBinaryLoader)
            connection.adapters.register_loader("xml", TextBinaryLoader)
            plan = connection.execute(f"EXPLAIN (VERBOSE {verbose}, COSTS {costs}, FORMAT {form}) {sql}", binary=True)
            return [line for (line,) in plan]

    def unattached_tables(self) -> list[str]:
        with self._reading() as (connection, limits):
            return sorted(set(table_names(connection, self.config, unattached_too=True)) - limits.tables.keys())

    @contextmanager
    def session(self, *, write: bool = True) -> Iterator[Session]:
        with connect(self.name, self.config.url) as connection:
            connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            yield PostgresSession(self, connection, locking=write)

    def committed(self, receipt: str) -> bool | None:
        attachment, receipt_id, xid = receipt.split()
        with connect(self.name, self.config.url) as connection:
            connection.autocommit = True
            try:
                # A commit can outlive its client, so a missing receipt counts only once the transaction has ended.
                [(running,)] = connection.execute("SELECT pg_xact_status(%s::xid8) = 'in progress'", [xid])
            except psycopg.errors.InvalidParameterValue:
                running = False  # After a crash, the server may not know that it gave this id out.
            except psycopg.Error:
                return None
            try:
                query = "SELECT id, xid::text FROM checkrein.receipts WHERE id IN ('attachment', %s)"
                found = dict(connection.execute(query, [receipt_id]).fetchall())
            except psycopg.Error:
                return None
        if receipt_id in found:
            return True
        return None if running or found.get("attachment") != attachment else False

    def attach(self, owner_url: str | None, *, dry_run: bool, revoke_public: bool) -> SetupReport:
        return setup.attach(self, owner_url, dry_run=dry_run, revoke_public=revoke_public)

    def detach(self, owner_url: str | None, *, dry_run: bool) -> SetupReport:
        return setup.detach(self, owner_url, dry_run=dry_run)

    @contextmanager
    def _reading(self, url: str | None = None) -> Iterator[tuple[Connection, Limits]]:
        """A statement can escape READ ONLY. What stops it is that the login can only SELECT, and never commits."""
        if (url := url or self.config.read_url) is None:
            raise self.not_attached("has no read_url")
        with connect(self.name, url) as connection:
            connection.read_only = True
            limits = Limits(self, connection, url)
            with limits.enforced():
                limits.set(DateStyle="ISO", extra_float_digits=3)
                limits.tables = tables = read_tables(connection, self.name, self.config)
                require_secrets_hidden(self, tables)
                yield connection, limits


def _is_on(options: Sequence[str], name: str, default: bool) -> bool:
    return [*options, "on"][options.index(name) + 1] not in ("off", "false") if name in options else default
