"""A store in a SQLite file."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa

from checkrein.errors import BadInput, Unavailable
from checkrein.store import dialects
from checkrein.store.compiled import CompiledStatement
from checkrein.store.dialects import Dialect, Statement
from checkrein.store.exclusive import file_locks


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
        self._urgent_marker, self._thread = Path(f"{self._path}-urgent"), threading.local()
        self._writer: sa.Connection | None = None
        self.engine = sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.QueuePool, max_overflow=-1)
        self._compile = lru_cache(maxsize=256)(partial(CompiledStatement, dialect=self.engine.dialect))

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self._path.as_uri()}?mode={self._mode}",
            uri=True,
            timeout=dialects.LOCK_WAIT_SECONDS,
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
        deadline = time.monotonic() + dialects.LOCK_WAIT_SECONDS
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
        self._give_way()
        # SQLite's waiting writers poll, and can starve. Threads of one process queue here instead.
        if not self._writers_turn.acquire(timeout=dialects.LOCK_WAIT_SECONDS):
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

    @contextmanager
    def right_of_way(self) -> Iterator[None]:
        """Busy writers in other processes could keep one that polls waiting for ever, so a marker holds them back."""
        with suppress(OSError):
            self._urgent_marker.touch(mode=0o600)
        self._thread.is_urgent = True
        try:
            yield
        finally:
            self._thread.is_urgent = False
            with suppress(OSError):
                self._urgent_marker.unlink()

    def _give_way(self) -> None:
        """A marker that outlives its writer's longest wait was left by a crash."""
        with suppress(OSError):
            while not getattr(self._thread, "is_urgent", False):
                if abs(time.time() - self._urgent_marker.stat().st_mtime) > dialects.LOCK_WAIT_SECONDS:
                    return
                time.sleep(0.01)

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
