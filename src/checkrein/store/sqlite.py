"""A store in a SQLite file."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa

from checkrein.errors import BadInput, Unavailable
from checkrein.store import dialects
from checkrein.store.compiled import CompiledStatement
from checkrein.store.dialects import Dialect, Reply, Session, Statement
from checkrein.store.exclusive import file_locks

_IDLE_READERS = 5

Compile = Callable[[Statement, tuple[str, ...]], CompiledStatement]


class _Session(Session):
    """It outlasts its transaction, since SQLAlchemy's pool costs more than most of those."""

    def __init__(self, connection: sa.Connection, compile_: Compile) -> None:
        self._connection, self._compile = connection, compile_
        self.driver = _driver(connection)

    @property
    def connection(self) -> sa.Connection:
        return self._connection

    def run(self, statement: Statement, parameters: Mapping[str, Any]) -> list[Any]:
        compiled = self._compile(statement, tuple(parameters))
        return compiled.rows(self.driver.execute(compiled.sql, compiled.values(parameters)).fetchall())

    def send(self, statement: Statement, parameters: Mapping[str, Any]) -> Reply:
        return self.run(statement, parameters).copy

    def commit(self) -> None:
        # SQLAlchemy knows nothing of a transaction in which only `run` was used.
        self.driver.commit()

    def roll_back(self) -> None:
        self._connection.rollback()
        self.driver.rollback()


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
        self._writer: _Session | None = None
        self._readers: list[_Session] = []
        self._is_closed = False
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
    def begin(self, *, write: bool) -> Iterator[Session]:
        # An open connection would go on writing to a deleted file, where nobody would see the entries.
        if self._identify_file() != self._file:
            raise Unavailable(f"The store {self.location} was replaced by another file. Restart Checkrein.")
        if not write:
            session = self._reader()
            try:
                session.driver.execute("BEGIN")
                yield session
            finally:
                self._put_back(session)
            return
        self._give_way()
        # SQLite's waiting writers poll, and can starve. Threads of one process queue here instead.
        if not self._writers_turn.acquire(timeout=dialects.LOCK_WAIT_SECONDS):
            raise Unavailable(f"The store {self.location} is locked by another writer. Try again shortly.")
        try:
            session = self._writer = self._writer or _Session(self.engine.connect(), self._compile)
            try:
                session.driver.execute("BEGIN IMMEDIATE")
                yield session
            finally:
                if session.connection.invalidated:  # As an interrupt during a statement leaves it.
                    self._writer = None
                else:
                    session.roll_back()
        finally:
            self._writers_turn.release()

    def _reader(self) -> _Session:
        try:
            return self._readers.pop()
        except IndexError:
            return _Session(self.engine.connect(), self._compile)

    def _put_back(self, reader: _Session) -> None:
        if self._is_closed or len(self._readers) >= _IDLE_READERS or reader.connection.invalidated:
            reader.connection.close()
        else:
            reader.roll_back()
            self._readers.append(reader)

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
        while os.access(self._urgent_marker, os.F_OK) and not getattr(self._thread, "is_urgent", False):
            with suppress(OSError):
                if abs(time.time() - self._urgent_marker.stat().st_mtime) > dialects.LOCK_WAIT_SECONDS:
                    return
            time.sleep(0.01)

    def lock(self, session: Session, name: str, *, shared: bool) -> None:
        """BEGIN IMMEDIATE has already locked the whole store."""

    def clock(self, session: Session) -> datetime:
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
                self._writer.connection.close()
            self._writer, self._is_closed = None, True
        while self._readers:
            self._reader().connection.close()
        super().close()


def _driver(connection: sa.Connection) -> sqlite3.Connection:
    return cast(sqlite3.Connection, connection.connection.dbapi_connection)
