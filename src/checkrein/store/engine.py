"""Transactions on the store."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from typing import Any, Self, TypeVar

import sqlalchemy as sa

from checkrein.errors import BadInput, Unavailable
from checkrein.store.dialects import Dialect, Reply, Session, Statement
from checkrein.store.postgresql import PostgreSQL
from checkrein.store.sqlite import SQLite

Result = TypeVar("Result")
Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]]

_FAILURES = (sa.exc.DBAPIError, sa.exc.TimeoutError, sqlite3.Error)


class Transaction:
    """Locks are taken in one order: the switch, an agent, a change, a target, the index, the journal's head."""

    def __init__(self, session: Session, dialect: Dialect) -> None:
        self._session = session
        self._dialect = dialect
        self._now: datetime | None = None

    @property
    def connection(self) -> sa.Connection:
        return self._session.connection

    def execute(
        self, statement: sa.Executable, parameters: Parameters | None = None
    ) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, parameters)

    def run(self, prebuilt: Statement, /, **parameters: Any) -> Sequence[Any]:
        """A faster `execute`, for a statement that is built once and has no IN list. Its rows have no names."""
        return self._session.run(prebuilt, parameters)

    def send(self, prebuilt: Statement, /, **parameters: Any) -> Reply:
        """A `run` that may share the round trip of what follows, or of the commit, and raise its error there."""
        return self._session.send(prebuilt, parameters)

    def value(self, prebuilt: Statement, /, **parameters: Any) -> Any:
        """The first value that `run` gives, or None."""
        rows = self._session.run(prebuilt, parameters)
        return rows[0][0] if rows else None

    def lock(self, name: str, *, shared: bool = False) -> None:
        self._dialect.lock(self._session, name, shared=shared)
        self._session.flush()

    def send_lock(self, name: str, *, shared: bool = False) -> None:
        """As `lock`, but only sure to be held when the next statement runs, so it guards nothing outside the store."""
        self._dialect.lock(self._session, name, shared=shared)

    def continue_ids(self, table: sa.Table) -> None:
        self._dialect.continue_ids(self.connection, table)

    def savepoint(self) -> "Savepoint":
        return Savepoint(self)

    def clock(self) -> datetime:
        return self._dialect.clock(self._session)

    @property
    def now(self) -> datetime:
        """The store's clock when this was first asked for."""
        self._now = self._now or self.clock()
        return self._now


class Savepoint:
    """A block whose writes are taken back if it raises. They nest."""

    _SET, _RELEASE, _ROLL_BACK = (sa.text(f"{verb} nested") for verb in ("SAVEPOINT", "RELEASE", "ROLLBACK TO"))

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction

    def __enter__(self) -> Self:
        self._transaction.send(self._SET)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # After a failure of the store itself, the whole transaction is lost anyway.
        if kind is None or not issubclass(kind, _FAILURES):
            if kind is not None:
                self.rollback()
            self._transaction.send(self._RELEASE)

    def rollback(self) -> None:
        self._transaction.run(self._ROLL_BACK)


class Store:
    def __init__(self, url: str, *, create: bool = True) -> None:
        self._dialect = _dialect_for(url, create=create)
        self.engine = self._dialect.engine
        self.location = self._dialect.location

    def read(self) -> AbstractContextManager[Transaction]:
        """One consistent snapshot."""
        return self._transaction(write=False, commit=False)

    def write(self, *, commit: bool = True) -> AbstractContextManager[Transaction]:
        """Commits when the block ends without an error. `commit=False` rehearses."""
        return self._transaction(write=True, commit=commit)

    def look(self, prebuilt: Statement, /, **parameters: Any) -> Sequence[Any]:
        """The rows of one query, as `Transaction.run` gives them, in one round trip."""
        return self._outside_transactions(lambda: self._dialect.look(prebuilt, parameters))

    def right_of_way(self) -> AbstractContextManager[None]:
        return self._dialect.right_of_way()

    def exclusive(self, names: Sequence[str], seconds: float) -> AbstractContextManager[None]:
        """Locks that may be held across a remote call. Take them before any transaction, waiting up to `seconds`."""
        return self._dialect.locks.hold(names, seconds)

    def wait_for_exclusive_work(self) -> None:
        """Closing the store would drop the locks of this process's other threads, with their writes under way."""
        self._dialect.locks.wait_until_released()

    def prepare(self) -> None:
        self._outside_transactions(self._dialect.prepare)

    def scrub(self) -> bool:
        return self._outside_transactions(self._dialect.scrub)

    def can_write(self) -> bool:
        with self.read() as transaction:
            return self._dialect.can_write(transaction.connection)

    def close(self) -> None:
        self._dialect.close()

    @contextmanager
    def _transaction(self, *, write: bool, commit: bool) -> Iterator[Transaction]:
        try:
            with self._dialect.begin(write=write) as session:
                yield Transaction(session, self._dialect)
                if commit:
                    session.commit()
                else:
                    session.flush()
        except _FAILURES as error:
            raise self._unavailable(error) from error

    def _outside_transactions(self, work: Callable[[], Result]) -> Result:
        try:
            return work()
        except _FAILURES as error:
            raise self._unavailable(error) from error

    def _unavailable(self, error: Exception) -> Unavailable:
        # Only the first line: the rest can repeat the statement's values.
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        if getattr(getattr(error, "orig", error), "sqlite_errorname", "") == "SQLITE_READONLY_DIRECTORY":
            cause = "SQLite must be able to write in its folder, even to read it. Copy it to another folder"
        return Unavailable(f"The store {self.location} can't be used: {cause}.")


def _dialect_for(store_url: str, *, create: bool) -> Dialect:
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
