"""Everything in which a SQLite store and a PostgreSQL store differ."""

import os
import sqlite3
import threading
import time
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from checkrein.errors import BadInput, Unavailable

LOCK_WAIT_SECONDS = 10


class Dialect(ABC):
    engine: sa.Engine
    location: str
    """Where the store is, with no password."""

    @abstractmethod
    def prepare(self, connection: sa.Connection) -> None: ...

    @abstractmethod
    def begin(self, connection: sa.Connection, *, write: bool) -> None:
        """Start a snapshot for reading, or a transaction that can take locks and write."""

    @abstractmethod
    def lock(self, connection: sa.Connection, name: str, *, shared: bool) -> None:
        """Hold a named lock, against every process, until the transaction ends."""

    @abstractmethod
    def clock(self, connection: sa.Connection) -> datetime:
        """The time that every process using this store agrees on."""

    @abstractmethod
    def can_write(self, connection: sa.Connection) -> bool: ...

    def writers_turn(self) -> AbstractContextManager[None]:
        return nullcontext()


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
        self._path = Path(str(url.database).removeprefix("file:")).expanduser().resolve()
        self._mode = "ro" if url.query.get("mode") == "ro" else "rw"
        self.location = str(self._path)
        if create and self._mode == "rw" and not self._path.exists():
            try:
                self._path.touch(mode=0o600)
            except OSError as error:
                raise Unavailable(f"The store {self.location} can't be created: {error.strerror}.") from error
        self._file = self._identify_file()
        self._writer = threading.Lock()
        self.engine = sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.QueuePool, max_overflow=-1)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode={self._mode}",
            uri=True,
            timeout=LOCK_WAIT_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.execute("PRAGMA synchronous = FULL")
        return connection

    def _identify_file(self) -> tuple[int, int]:
        try:
            status = self._path.stat()
        except OSError as error:
            raise Unavailable(f"The store {self.location} is gone or can't be read: {error.strerror}.") from error
        return status.st_dev, status.st_ino

    def prepare(self, connection: sa.Connection) -> None:
        # Changing the journal mode doesn't wait for a lock as other statements do.
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            try:
                connection.connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)

    def begin(self, connection: sa.Connection, *, write: bool) -> None:
        # An open connection would go on writing to a deleted file, where nobody would see the entries.
        if self._identify_file() != self._file:
            raise Unavailable(f"The store {self.location} was replaced by another file. Restart Checkrein.")
        connection.begin()
        connection.connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")

    def lock(self, connection: sa.Connection, name: str, *, shared: bool) -> None:
        """BEGIN IMMEDIATE has already locked the whole store."""

    def clock(self, connection: sa.Connection) -> datetime:
        return datetime.now(UTC)

    def can_write(self, connection: sa.Connection) -> bool:
        return self._mode == "rw" and os.access(self._path, os.W_OK)

    @contextmanager
    def writers_turn(self) -> Iterator[None]:
        # SQLite's waiting writers poll, and can starve. Threads of one process queue here instead.
        if not self._writer.acquire(timeout=LOCK_WAIT_SECONDS):
            raise Unavailable(f"The store {self.location} is locked by another writer. Try again shortly.")
        try:
            yield
        finally:
            self._writer.release()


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
            raise Unavailable(
                "A PostgreSQL store needs the postgres extra. In Checkrein's folder, run: pip install '.[postgres]'"
            ) from None
        sa.event.listen(self.engine, "connect", self._configure)

    @staticmethod
    def _configure(connection: Any, _record: object) -> None:
        connection.execute(f"SET lock_timeout = '{LOCK_WAIT_SECONDS}s'")
        connection.commit()

    def prepare(self, connection: sa.Connection) -> None:
        encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        if encoding != "UTF8":
            raise Unavailable(f"The store {self.location} must be a database with the encoding UTF8.")

    def begin(self, connection: sa.Connection, *, write: bool) -> None:
        connection.begin()
        if not write:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")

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
