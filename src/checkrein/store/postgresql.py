"""A store in PostgreSQL, reached directly or through a pooler such as PgBouncer."""

import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import Any

import sqlalchemy as sa

from checkrein.errors import MissingExtra, Unavailable
from checkrein.store import dialects
from checkrein.store.advisory_locks import AdvisoryLocks
from checkrein.store.dialects import Dialect, Session, Statement


class PostgreSQL(Dialect):
    _LOCK_SPACE = 0x636B726E
    _LOCK = sa.text("SELECT pg_advisory_xact_lock(CAST(:space AS integer), CAST(:key AS integer))")
    _SHARED_LOCK = sa.text("SELECT pg_advisory_xact_lock_shared(CAST(:space AS integer), CAST(:key AS integer))")
    _CLOCK = sa.text("SELECT clock_timestamp()")

    def __init__(self, url: sa.URL) -> None:
        self.location = url.set(query={}).render_as_string(hide_password=True)
        try:
            self.engine = sa.create_engine(
                url.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **url.query}),
                isolation_level="READ COMMITTED",
                pool_size=12,
                max_overflow=8,
                pool_timeout=dialects.LOCK_WAIT_SECONDS,
            )
        except ImportError:
            raise MissingExtra("A PostgreSQL store", "postgres") from None
        sa.event.listen(self.engine, "connect", _configure)
        sa.event.listen(self.engine, "checkin", lambda _, record: record.info.update(was_idle=True))
        self.locks = self._advisory_locks = AdvisoryLocks(self.engine, _is_pooled)

    def prepare(self) -> None:
        with self.engine.connect() as connection:
            encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        if encoding != "UTF8":
            raise Unavailable(f"The store {self.location} must be a database with the encoding UTF8.")

    def begin(self, *, write: bool) -> AbstractContextManager[Session]:
        return self._session(partial(_opening, "READ COMMITTED" if write else "REPEATABLE READ READ ONLY"))

    def look(self, query: Statement, parameters: Mapping[str, Any]) -> Sequence[Any]:
        # With no BEGIN, the statements of a round trip are a transaction.
        with self._session(_local_settings) as session:
            return session.run(query, parameters)

    @contextmanager
    def _session(self, opening: Callable[[bool], Sequence[str]]) -> Iterator[Session]:
        from checkrein.store.postgresql_session import PipelinedSession  # It needs the optional driver.

        with self.engine.connect() as connection, closing(PipelinedSession(connection, opening, self.location)) as one:
            yield one

    def lock(self, session: Session, name: str, *, shared: bool) -> None:
        # Advisory locks queue in order. Shared row locks don't, so busy agents could starve the switch.
        key = zlib.crc32(name.encode()) >> 1
        session.send(self._SHARED_LOCK if shared else self._LOCK, {"space": self._LOCK_SPACE, "key": key})

    def clock(self, session: Session) -> datetime:
        now: datetime = session.run(self._CLOCK, {})[0][0]
        return now.astimezone(UTC)

    def can_write(self, connection: sa.Connection) -> bool:
        allowed = "SELECT has_table_privilege('journal_entries', 'INSERT') AND NOT pg_is_in_recovery()"
        return bool(connection.exec_driver_sql(allowed).scalar_one())

    def continue_ids(self, connection: sa.Connection, table: sa.Table) -> None:
        if (column := table.autoincrement_column) is not None:
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            connection.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))

    def scrub(self) -> bool:
        """Only a rewrite of its files would do that, which stops all writes. Its statistics hold samples, too."""
        with suppress(sa.exc.OperationalError), self.engine.begin() as connection:  # A vacuum may be in the way.
            connection.exec_driver_sql("ANALYZE journal_pages, search_terms, changes, data_keys")
        return False

    def close(self) -> None:
        self._advisory_locks.close()
        super().close()


def _opening(mode: str, is_pooled: bool) -> list[str]:
    return [f"BEGIN ISOLATION LEVEL {mode}", *_local_settings(is_pooled)]


def _local_settings(is_pooled: bool) -> list[str]:
    return [_settings(is_local=True)] if is_pooled else []


def _settings(*, is_local: bool) -> str:
    settings = {"lock_timeout": f"{dialects.LOCK_WAIT_SECONDS}s", "TimeZone": "UTC"}
    return "SELECT " + ", ".join(f"set_config('{name}', '{value}', {is_local})" for name, value in settings.items())


def _configure(connection: Any, record: sa.pool.ConnectionPoolEntry) -> None:
    """Behind a pooler, each transaction may get another session, so nothing may be left in one."""
    from checkrein.store.pipeline import Pipeline  # It needs the optional driver.

    # The driver would drop the pipeline's prepared statements along with its own.
    connection.prepare_threshold = None
    # A pooler makes up the process id that it announces.
    [[process_id]] = connection.execute("SELECT pg_backend_pid()")
    record.info["pooled"] = process_id != connection.info.backend_pid
    record.info["pipeline"] = Pipeline(connection, may_prepare=not record.info["pooled"])
    if not record.info["pooled"]:
        connection.execute(_settings(is_local=False))
    connection.commit()


def _is_pooled(connection: sa.Connection) -> bool:
    return bool(connection.info["pooled"])
