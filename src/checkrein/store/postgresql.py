"""A store in PostgreSQL, reached directly or through a pooler such as PgBouncer."""

import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from checkrein.errors import MissingExtra, ResultUnknown, Unavailable
from checkrein.store import dialects
from checkrein.store.advisory_locks import AdvisoryLocks
from checkrein.store.dialects import Dialect, Statement


class PostgreSQL(Dialect):
    _LOCK_SPACE = 0x636B726E
    _LOCK = sa.text("SELECT pg_advisory_xact_lock(CAST(:space AS integer), CAST(:key AS integer))")
    _SHARED_LOCK = sa.text("SELECT pg_advisory_xact_lock_shared(CAST(:space AS integer), CAST(:key AS integer))")

    def __init__(self, url: sa.URL) -> None:
        self.location = url.set(query={}).render_as_string(hide_password=True)
        try:
            self.engine = sa.create_engine(
                url.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **url.query}),
                isolation_level="READ COMMITTED",
                pool_pre_ping=True,
                max_overflow=15,
                pool_timeout=dialects.LOCK_WAIT_SECONDS,
            )
        except ImportError:
            raise MissingExtra("A PostgreSQL store", "postgres") from None
        sa.event.listen(self.engine, "connect", _configure)
        self.locks = self._advisory_locks = AdvisoryLocks(self.engine, _is_pooled)

    def prepare(self) -> None:
        with self.engine.connect() as connection:
            encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        if encoding != "UTF8":
            raise Unavailable(f"The store {self.location} must be a database with the encoding UTF8.")

    @contextmanager
    def begin(self, *, write: bool) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            if not write:
                # The driver puts these in its BEGIN, where a SET TRANSACTION would be a round trip more.
                connection.execution_options(isolation_level="REPEATABLE READ", postgresql_readonly=True)
            if _is_pooled(connection):
                connection.exec_driver_sql(_settings("LOCAL"))
            yield connection

    def run(self, connection: sa.Connection, statement: Statement, parameters: Mapping[str, Any]) -> Sequence[Any]:
        result = connection.execute(statement, parameters)
        return result.all() if result.returns_rows else []

    def commit(self, connection: sa.Connection) -> None:
        try:
            connection.commit()
        except sa.exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
            raise ResultUnknown(
                f"The connection to the store {self.location} was lost during a commit. "
                "Look at the list of changes before trying again."
            ) from error

    def lock(self, connection: sa.Connection, name: str, *, shared: bool) -> None:
        # Advisory locks queue in order. Shared row locks don't, so busy agents could starve the switch.
        key = zlib.crc32(name.encode()) >> 1
        connection.execute(self._SHARED_LOCK if shared else self._LOCK, {"space": self._LOCK_SPACE, "key": key})

    def clock(self, connection: sa.Connection) -> datetime:
        now: datetime = connection.exec_driver_sql("SELECT clock_timestamp()").scalar_one()
        return now.astimezone(UTC)

    def can_write(self, connection: sa.Connection) -> bool:
        allowed = "SELECT has_table_privilege('journal_entries', 'INSERT') AND NOT pg_is_in_recovery()"
        return bool(connection.exec_driver_sql(allowed).scalar_one())

    def continue_ids(self, connection: sa.Connection, table: sa.Table) -> None:
        if (column := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))

    def scrub(self) -> bool:
        """That is left to autovacuum."""
        return True

    def close(self) -> None:
        self._advisory_locks.close()
        super().close()


def _settings(scope: str) -> str:
    return f"SET {scope} lock_timeout = '{dialects.LOCK_WAIT_SECONDS}s'; SET {scope} TIME ZONE 'UTC'"


def _configure(connection: Any, record: sa.pool.ConnectionPoolEntry) -> None:
    """Behind a pooler, each transaction may get another session, so nothing may be left in one."""
    # A pooler makes up the process id that it announces.
    [[process_id]] = connection.execute("SELECT pg_backend_pid()")
    record.info["pooled"] = process_id != connection.info.backend_pid
    if record.info["pooled"]:
        connection.prepare_threshold = None
    else:
        connection.execute(_settings("SESSION"))
    connection.commit()


def _is_pooled(connection: sa.Connection) -> bool:
    return bool(connection.info["pooled"])
