"""Everything in which a SQLite store and a PostgreSQL store differ."""

import os
import sqlite3
import threading
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import UTC, datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa

from checkrein.errors import BadInput, MissingExtra, ResultUnknown, Unavailable
from checkrein.store.compiled import CompiledStatement
from checkrein.store.exclusive import AdvisoryLocks, Locks, file_locks

LOCK_WAIT_SECONDS = 10

Statement = sa.Select[*tuple[Any, ...]] | sa.Insert | sa.Update | sa.Delete | sa.TextClause


class Dialect(ABC):
    engine: sa.Engine
    locks: Locks
    location: str
    """Where the store is, with no password."""

    @abstractmethod
    def prepare(self) -> None:
        """Make the settings that stay with the database and can't be made inside a transaction."""

    @abstractmethod
    def begin(self, *, write: bool) -> AbstractContextManager[sa.Connection]:
        """A snapshot for reading, or a transaction that can lock and write. It rolls back unless committed."""

    @abstractmethod
    def run(self, connection: sa.Connection, statement: Statement, parameters: Mapping[str, Any]) -> Sequence[Any]: ...

    @abstractmethod
    def commit(self, connection: sa.Connection) -> None: ...

    @abstractmethod
    def lock(self, connection: sa.Connection, name: str, *, shared: bool) -> None:
        """Hold a named lock, against every process, until the transaction ends."""

    @abstractmethod
    def clock(self, connection: sa.Connection) -> datetime:
        """The time that every process using this store agrees on."""

    @abstractmethod
    def can_write(self, connection: sa.Connection) -> bool: ...

    @abstractmethod
    def continue_ids(self, connection: sa.Connection, table: sa.Table) -> None:
        """After rows were inserted with ids of their own, have new ones follow them."""

    @abstractmethod
    def scrub(self) -> bool:
        """Clear deleted rows' bytes from the store's files, as far as a client can. False if a reader is in the way."""

    def close(self) -> None:
        self.engine.dispose()


def dialect_for(store_url: str, *, create: bool) -> Dialect:
    try:
        url = sa.make_url(store_url)
    except (sa.exc.ArgumentError, ValueError):
        raise BadInput(
            "The store must be a URL such as sqlite:///checkrein.db or postgresql://user@host/database."
        ) from None
    if url.drivername in ("sqlite", "sqlite+pysqlite"):
        return SQLite(url, create=create)
    if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
        return PostgreSQL(url)
    raise BadInput(f"The store's URL must start with sqlite:// or postgresql://, not {url.drivername}://.")


class SQLite(Dialect):
    def __init__(self, url: sa.URL, *, create: bool) -> None:
        if url.host or url.database in (None, "", ":memory:"):
            raise BadInput("A SQLite store must be a file: sqlite:///relative.db or sqlite:////absolute/path.db.")
        self._path = Path(os.path.expanduser(str(url.database).removeprefix("file:"))).resolve()
        self._mode = "ro" if url.query.get("mode") == "ro" else "rw"
        self.location = str(self._path)
        if create and self._mode == "rw" and not self._path.exists():
            try:
                self._path.touch(mode=0o600)
            except OSError as error:
                raise Unavailable(f"The store {self.location} can't be created: {error.strerror}.") from error
        self._file = self._identify_file()
        self.locks = file_locks(Path(f"{self._path}-locks"))
        self._writers_turn = threading.Lock()
        self._writer: sa.Connection | None = None
        self.engine = sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.QueuePool, max_overflow=-1)
        self._compile = lru_cache(maxsize=256)(partial(CompiledStatement, dialect=self.engine.dialect))

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode={self._mode}",
            uri=True,
            timeout=LOCK_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA wal_autocheckpoint = 4000")
        return connection

    def _identify_file(self) -> tuple[int, int]:
        try:
            status = self._path.stat()
        except OSError as error:
            raise Unavailable(f"The store {self.location} is gone or can't be read: {error.strerror}.") from error
        return status.st_dev, status.st_ino

    def prepare(self) -> None:
        # Changing the journal mode doesn't wait for a lock as other statements do.
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        with self.engine.connect() as connection:
            while True:
                try:
                    # A change touches a dozen pages and writes each whole, so small ones commit faster.
                    _driver(connection).execute("PRAGMA page_size = 2048")
                    _driver(connection).execute("PRAGMA journal_mode = WAL")
                    return
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                        raise
                    time.sleep(0.02)

    @contextmanager
    def begin(self, *, write: bool) -> Iterator[sa.Connection]:
        # An open connection would go on writing to a deleted file, where nobody would see the entries.
        if self._identify_file() != self._file:
            raise Unavailable(f"The store {self.location} was replaced by another file. Restart Checkrein.")
        if not write:
            with self.engine.connect() as connection:
                _driver(connection).execute("BEGIN")
                yield connection
            return
        # SQLite's waiting writers poll, and can starve. Threads of one process queue here instead.
        if not self._writers_turn.acquire(timeout=LOCK_WAIT_SECONDS):
            raise Unavailable(f"The store {self.location} is locked by another writer. Try again shortly.")
        try:
            connection = self._writer = self._writer or self.engine.connect()
            try:
                _driver(connection).execute("BEGIN IMMEDIATE")
                yield connection
            finally:
                connection.rollback()
                _driver(connection).rollback()
        finally:
            self._writers_turn.release()

    def run(self, connection: sa.Connection, statement: Statement, parameters: Mapping[str, Any]) -> Sequence[Any]:
        return self._compile(statement, tuple(parameters)).run(_driver(connection), parameters)

    def commit(self, connection: sa.Connection) -> None:
        # SQLAlchemy knows nothing of a transaction in which only `run` was used.
        _driver(connection).commit()

    def lock(self, connection: sa.Connection, name: str, *, shared: bool) -> None:
        """BEGIN IMMEDIATE has already locked the whole store."""

    def clock(self, connection: sa.Connection) -> datetime:
        return datetime.now(UTC)

    def can_write(self, connection: sa.Connection) -> bool:
        return self._mode == "rw" and os.access(self._path, os.W_OK)

    def continue_ids(self, connection: sa.Connection, table: sa.Table) -> None:
        """They follow the largest by themselves."""

    def scrub(self) -> bool:
        with closing(self._connect()) as connection:
            connection.execute("PRAGMA busy_timeout = 1000")  # No one can write while it waits.
            is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        return not is_busy

    def close(self) -> None:
        with self._writers_turn:
            if self._writer is not None:
                self._writer.close()
            self._writer = None
        super().close()


def _driver(connection: sa.Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.dbapi_connection)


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
                pool_timeout=LOCK_WAIT_SECONDS,
            )
        except ImportError:
            raise MissingExtra("A PostgreSQL store", "postgres") from None
        sa.event.listen(self.engine, "connect", self._configure)
        self.locks = self._advisory_locks = AdvisoryLocks(self.engine)

    @staticmethod
    def _configure(connection: Any, _record: object) -> None:
        connection.execute(f"SET lock_timeout = '{LOCK_WAIT_SECONDS}s'")
        connection.execute("SET TIME ZONE 'UTC'")
        connection.commit()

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
