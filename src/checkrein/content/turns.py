"""Content is written in short transactions with gaps between them, so that it never holds up the switch."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from checkrein.content.tables import CONTENT_LOCK
from checkrein.store.engine import Store, Transaction

Item = TypeVar("Item")

_ROWS_AT_A_TIME = 900


def batches(items: Sequence[Item], size: int = _ROWS_AT_A_TIME) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


class Turns:
    """SQLite has one writer at a time, and those who wait only poll. So each write is followed by as long a gap."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._not_before = 0.0

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        time.sleep(max(self._not_before - time.monotonic(), 0))
        with self._store.write() as transaction:
            transaction.lock(CONTENT_LOCK)
            began = time.monotonic()
            yield transaction
        self._not_before = 2 * time.monotonic() - began
