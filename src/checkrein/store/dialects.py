"""What a SQLite store and a PostgreSQL store each do in their own way."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from checkrein.store.exclusive import Locks

LOCK_WAIT_SECONDS = 10

Statement = sa.Select[*tuple[Any, ...]] | sa.Insert | sa.Update | sa.Delete | sa.TextClause
Reply = Callable[[], Sequence[Any]]
"""Gives a statement's rows, waiting for them if it must."""


class Session(ABC):
    """A connection inside a transaction. Statements run in the order in which they were given, by whatever means."""

    @property
    @abstractmethod
    def connection(self) -> sa.Connection: ...

    @abstractmethod
    def send(self, statement: Statement, parameters: Mapping[str, Any]) -> Reply: ...

    def run(self, statement: Statement, parameters: Mapping[str, Any]) -> Sequence[Any]:
        return self.send(statement, parameters)()

    def flush(self) -> None:  # noqa: B027
        """Wait until all that was sent has run."""

    @abstractmethod
    def commit(self) -> None: ...


class Dialect(ABC):
    engine: sa.Engine
    locks: Locks
    location: str
    """Where the store is, with no password."""

    @abstractmethod
    def prepare(self) -> None:
        """Make the settings that stay with the database and can't be made inside a transaction."""

    @abstractmethod
    def begin(self, *, write: bool) -> AbstractContextManager[Session]:
        """A snapshot for reading, or a transaction that can lock and write. It rolls back unless committed."""

    def right_of_way(self) -> AbstractContextManager[None]:
        """Lets this thread's writes go before those that haven't begun, where waiting writers don't queue."""
        return nullcontext()

    def look(self, query: Statement, parameters: Mapping[str, Any]) -> Sequence[Any]:
        with self.begin(write=False) as session:
            return session.run(query, parameters)

    @abstractmethod
    def lock(self, session: Session, name: str, *, shared: bool) -> None:
        """Send for a named lock, which is held against every process until the transaction ends."""

    @abstractmethod
    def clock(self, session: Session) -> datetime:
        """The time that every process using this store agrees on."""

    @abstractmethod
    def can_write(self, connection: sa.Connection) -> bool: ...

    @abstractmethod
    def continue_ids(self, connection: sa.Connection, table: sa.Table) -> None:
        """After rows were inserted with ids of their own, have new ones follow them."""

    @abstractmethod
    def scrub(self) -> bool:
        """Clear deleted rows' bytes from the store's files, as far as a client can. False if some may be left."""

    def close(self) -> None:
        self.engine.dispose()
