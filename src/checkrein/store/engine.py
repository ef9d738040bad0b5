"""Transactions on the store."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from checkrein.errors import ResultUnknown, Unavailable
from checkrein.store.dialects import Dialect, dialect_for

Parameters = Mapping[str, Any] | Sequence[Mapping[str, Any]]


class Transaction:
    """Locks are taken in one order everywhere: the switch, an agent, a change, a target, the journal's head."""

    def __init__(self, connection: sa.Connection, dialect: Dialect) -> None:
        self.connection = connection
        self._dialect = dialect

    def execute(
        self, statement: sa.Executable, parameters: Parameters | None = None
    ) -> sa.CursorResult[*tuple[Any, ...]]:
        return self.connection.execute(statement, parameters)

    def lock(self, name: str, *, shared: bool = False) -> None:
        self._dialect.lock(self.connection, name, shared=shared)

    def clock(self) -> datetime:
        return self._dialect.clock(self.connection)

    @cached_property
    def now(self) -> datetime:
        """The store's clock when this was first asked for."""
        return self.clock()


class Store:
    def __init__(self, url: str, *, create: bool = True) -> None:
        self._dialect = dialect_for(url, create=create)
        self.engine = self._dialect.engine
        self.location = self._dialect.location

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """One consistent snapshot."""
        with self._connection() as connection:
            self._dialect.begin(connection, write=False)
            yield Transaction(connection, self._dialect)

    @contextmanager
    def write(self, *, commit: bool = True) -> Iterator[Transaction]:
        """Commits when the block ends without an error. `commit=False` rehearses."""
        with self._dialect.writers_turn(), self._connection() as connection:
            self._dialect.begin(connection, write=True)
            yield Transaction(connection, self._dialect)
            if commit:
                self._commit(connection)

    def prepare(self) -> None:
        """Make the settings that stay with the database and can't be made inside a transaction."""
        with self._connection() as connection:
            self._dialect.prepare(connection)

    def can_write(self) -> bool:
        with self.read() as transaction:
            return self._dialect.can_write(transaction.connection)

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, sqlite3.Error) as error:
            # Only the first line: the rest can repeat the statement's values.
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise Unavailable(f"The store {self.location} can't be used: {cause}.") from error

    def _commit(self, connection: sa.Connection) -> None:
        try:
            connection.commit()
        except sa.exc.DBAPIError as error:
            if not error.connection_invalidated:
                raise
            raise ResultUnknown(
                f"The connection to the store {self.location} was lost during a commit. "
                "Look at the list of changes before trying again."
            ) from error
