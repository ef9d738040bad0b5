"""What a SQLite store and a PostgreSQL store each do in their own way."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from checkrein.store.exclusive import Locks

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

    def right_of_way(self) -> AbstractContextManager[None]:
        """Lets this thread's writes go before those that haven't begun, where waiting writers don't queue."""
        return nullcontext()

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
