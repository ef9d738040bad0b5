"""Named locks that hold against every thread and process on a store, outside any transaction.

The operating system or the database releases them when their process dies. PostgreSQL also releases them when
their connection is lost, with the holder still at work, so a holder calls `confirm_locks` just before it writes.
"""

import fcntl
import hashlib
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from pathlib import Path

from checkrein.errors import Unavailable

_POLL_SECONDS = 0.005

_holds: ContextVar[tuple[Callable[[], bool], ...]] = ContextVar("holds", default=())


class Busy(Unavailable):
    """Someone else has the lock."""


def still_locked() -> bool:
    """Whether every lock that this thread is holding has been its own throughout."""
    return all(is_kept() for is_kept in _holds.get())


def confirm_locks() -> None:
    if not still_locked():
        raise Unavailable("The connection to the store was lost, and with it this write's lock, so it wasn't sent.")


class Locks(ABC):
    """The locks below belong to a whole process, so its threads first take turns here."""

    def __init__(self) -> None:
        self._turn = threading.Condition()
        self._held: set[int] = set()

    @contextmanager
    def hold(self, names: Iterable[str], seconds: float) -> Iterator[None]:
        """Takes all of them or none, so that two holders never wait for each other."""
        numbers = {int.from_bytes(hashlib.sha256(name.encode()).digest()[:7]) for name in names}
        if not numbers:
            yield
            return
        deadline = time.monotonic() + seconds
        with self._turn:
            while (is_ours := not self._held.isdisjoint(numbers)) or not self._take_all(numbers):
                if (left := deadline - time.monotonic()) <= 0:
                    raise Busy(f"Another write still had the lock after {seconds:g} seconds. Nothing was sent.")
                self._turn.wait(left if is_ours else _POLL_SECONDS)
            self._held |= numbers
        is_kept = partial(self._kept, numbers)
        _holds.set((*_holds.get(), is_kept))
        try:
            yield
        finally:
            _holds.set(tuple(other for other in _holds.get() if other is not is_kept))
            with self._turn:
                self._held -= numbers
                self._turn.notify_all()
                self._release(numbers)

    def wait_until_released(self) -> None:
        """By every thread of this process."""
        with self._turn:
            self._turn.wait_for(lambda: not self._held)

    def _take_all(self, numbers: Collection[int]) -> bool:
        taken: list[int] = []
        for number in sorted(numbers):
            if not self._take(number):
                self._release(taken)
                return False
            taken.append(number)
        return True

    def _kept(self, numbers: Collection[int]) -> bool:
        return True

    @abstractmethod
    def _take(self, number: int) -> bool: ...

    @abstractmethod
    def _release(self, numbers: Collection[int]) -> None: ...


class FileLocks(Locks):
    """Each lock is one byte of an empty file."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._file: int | None = None

    def _take(self, number: int) -> bool:
        try:
            if self._file is None:
                self._file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o660)
        except OSError as error:
            raise Unavailable(f"The lock file {self._path} can't be opened: {error.strerror}.") from error
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, number)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def _release(self, numbers: Collection[int]) -> None:
        for number in numbers:
            assert self._file is not None
            fcntl.lockf(self._file, fcntl.LOCK_UN, 1, number)


# One for each file and never closed, because closing any descriptor of a file drops all of the process's locks on it.
file_locks = cache(FileLocks)
