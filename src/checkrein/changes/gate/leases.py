"""Keeps telling the store that this process's remote calls are still running."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from checkrein.changes.tables import changes
from checkrein.errors import Unavailable
from checkrein.store.engine import Store, Transaction

log = logging.getLogger(__name__)


class Leases:
    def __init__(self, store: Store, length: timedelta) -> None:
        self._store = store
        self._length = length
        self._held: list[int] = []
        self._guard = threading.Lock()
        self._renewing = False

    def deadline(self, transaction: Transaction) -> datetime:
        return transaction.clock() + self._length

    @contextmanager
    def renewed(self, change_id: int) -> Iterator[None]:
        with self._guard:
            self._held.append(change_id)
            if not self._renewing:
                self._renewing = True
                threading.Thread(target=self._renew_while_held, name="checkrein-leases", daemon=True).start()
        try:
            yield
        finally:
            with self._guard:
                self._held.remove(change_id)

    def _renew_while_held(self) -> None:
        while True:
            time.sleep(self._length.total_seconds() / 3)
            with self._guard:
                held = list(self._held)
                if not held:
                    self._renewing = False
                    return
            unfinished = (changes.c.result == "running") | changes.c.restoring_by.is_not(None)
            try:
                with self._store.write() as transaction:
                    renew = changes.update().where(changes.c.id.in_(held), unfinished)
                    transaction.execute(renew.values(lease_until=self.deadline(transaction)))
            except Unavailable as error:
                log.warning("Leases weren't renewed. %s", error)
