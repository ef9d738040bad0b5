"""PostgreSQL's session locks, which a process holds on one connection."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

from checkrein.errors import Unavailable
from checkrein.store.exclusive import Locks

# So that the locks of a machine that has vanished go within a minute, rather than after two hours.
_KEEP_ALIVE = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"
_MAY_IDLE = "SET LOCAL idle_in_transaction_session_timeout = 0"


class AdvisoryLocks(Locks):
    """A pooler lends a session to others between transactions, so behind one, a transaction is open while any is held.

    If this process dies meanwhile, the pooler closes that session, and the locks go with it.
    """

    def __init__(self, engine: sa.Engine, is_pooled: Callable[[sa.Connection], bool]) -> None:
        super().__init__()
        self._engine = engine
        self._is_pooled = is_pooled
        self._connection: sa.Connection | None = None
        self._granted: set[int] = set()
        """On the present connection."""

    def close(self) -> None:
        with self._turn:
            self._granted.clear()
            if self._connection is not None:
                self._connection.invalidate()
                self._connection.close()
            self._connection = None

    def _take_all(self, numbers: Collection[int]) -> bool:
        # The connection may have been lost while it was idle. A new one gets the second try.
        with suppress(Unavailable):
            return super()._take_all(numbers)
        return super()._take_all(numbers)

    def _kept(self, numbers: Collection[int]) -> bool:
        with self._turn, suppress(Unavailable):
            return self._granted.issuperset(numbers) and self._select("true")
        return False

    def _take(self, number: int) -> bool:
        if is_taken := self._select(f"pg_try_advisory_lock({number}::bigint)"):
            self._granted.add(number)
        return is_taken

    def _release(self, numbers: Collection[int]) -> None:
        with suppress(Unavailable):
            for number in self._granted.intersection(numbers):
                self._granted.remove(number)
                self._select(f"pg_advisory_unlock({number}::bigint)")
            if self._connection is not None and not self._granted:
                with self._closing_on_failure():
                    self._connection.rollback()

    def _select(self, condition: str) -> bool:
        with self._closing_on_failure():
            connection = self._connection or self._connect()
            if self._is_pooled(connection) and not connection.in_transaction():
                connection.exec_driver_sql(_MAY_IDLE)
            return bool(connection.exec_driver_sql(f"SELECT {condition}").scalar_one())

    def _connect(self) -> sa.Connection:
        connection = self._connection = self._engine.connect()
        if not self._is_pooled(connection):
            connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(_KEEP_ALIVE)
        return connection

    @contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DBAPIError, sa.exc.TimeoutError) as error:
            self.close()
            raise Unavailable("The store can't be reached to take a lock. Nothing was sent.") from error
