"""A SQLite database and its side files, read and written as one thing."""

import os
import shutil
import sqlite3
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import BinaryIO

from checkrein.errors import Unavailable
from checkrein.workspaces.paths import lstat, to_text
from checkrein.workspaces.reading import copy_in_child, opened, sqlite_reads

MAGIC = b"SQLite format 3\0"
SIDES = (b"-wal", b"-shm", b"-journal")
_LOGS = (b"-wal", b"-journal")
_COUNTERS = ((24, 4), (40, 4), (92, 8))
"""The offsets and sizes of the header's change counter, schema cookie and version stamps."""
_ATTEMPTS = 8
_WAIT_SECONDS = 2


def is_database(path: bytes) -> bool:
    """A damaged one counts too."""
    found = lstat(path)
    if found is None or not stat.S_ISREG(found.st_mode):
        return False
    return sqlite_reads(path, found.st_size) or _start_of(path, len(MAGIC)) == MAGIC


def database_of(path: bytes) -> bytes | None:
    """The database whose side file this is."""
    main = path.rpartition(b"-")[0]
    return main if path.endswith(SIDES) and is_database(main) else None


def stats_of(path: bytes) -> list[os.stat_result]:
    """Of the files that hold its data. A reader changes `-shm`, and leaves an empty log."""
    return [found for side in (b"", *_LOGS) if (found := lstat(path + side)) and found.st_size]


def stamp_of(path: bytes) -> list[tuple[int, int, int]]:
    """It moves with every commit, but not while a transaction is only open."""
    found = (lstat(path), lstat(path + b"-wal"))
    return [(one.st_ino, one.st_size, one.st_mtime_ns) for one in found if one and one.st_size]


@contextmanager
def settled_copy(path: bytes) -> Iterator[tuple[BinaryIO, str]]:
    """The database as one file with its counters zeroed, and those counters. The original is never locked."""
    with tempfile.TemporaryDirectory(prefix=b"checkrein-") as folder:
        copy = folder + b"/copy"
        if not any(_copied_whole(path, copy) for _ in range(_ATTEMPTS)):
            raise Unavailable(
                f"The database {to_text(path)} changes too quickly to be copied. List it in workspaces.exclude."
            )
        if len(stats_of(copy)) > 1:
            # Opening and closing it plays the log into the main file. A damaged database is kept as it is.
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(copy)) as connection:
                connection.execute("PRAGMA schema_version")
        with open(copy, "r+b") as file:
            counters = b"".join(os.pread(file.fileno(), size, offset) for offset, size in _COUNTERS)
            write_counters(file, "00" * len(counters))
            yield file, counters.hex()


def write_counters(file: BinaryIO, counters: str) -> None:
    file.flush()
    rest = bytes.fromhex(counters)
    for offset, size in _COUNTERS:
        os.pwrite(file.fileno(), rest[:size], offset)
        rest = rest[size:]


def restore_in_use(source: bytes, path: bytes, check: Callable[[], None]) -> None:
    """Through SQLite, so that those who have it open go on safely. `check` runs once the write lock is held."""
    checked = False

    def after_step(status: int, _remaining: int, _total: int) -> None:
        nonlocal checked
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError("another process is in the middle of a transaction")
        if not checked and status != sqlite3.SQLITE_DONE:
            checked = True
            check()

    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as live:
        old.backup(live, pages=1, progress=after_step)


def _copied_whole(path: bytes, copy: bytes) -> bool:
    """A log may grow meanwhile. But a checkpoint between the two copies would leave them at odds."""

    def generation() -> tuple[object, ...]:
        return stamp_of(path)[:1], _start_of(path + b"-wal", 32)

    before = generation()
    copy_in_child(path, copy)
    for side in _LOGS:
        with suppress(FileNotFoundError):
            os.unlink(copy + side)
        if _start_of(path + side, 1):
            with suppress(FileNotFoundError):
                shutil.copyfile(path + side, copy + side)
    return generation() == before


def _start_of(path: bytes, size: int) -> bytes:
    with suppress(OSError), opened(path) as file:
        return file.read(size)
    return b""
