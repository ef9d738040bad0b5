"""Reads a workspace's files without harm to the SQLite connections of this same process.

Closing any descriptor of a file drops all of the process's POSIX locks on it, and SQLite would go on as if it still
held them. So what SQLite may have locked is only ever opened by SQLite itself, or by a child process.
"""

import errno
import io
import os
import shutil
import sqlite3
import stat
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import BinaryIO
from urllib.parse import quote

from checkrein.errors import Unavailable

READ_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
_SMALLEST_PAGE = 512


def sqlite_reads(path: bytes, size: int) -> bool:
    """Whether SQLite takes it for a database. Immutable, it takes no lock and makes no side file."""
    # SQLite spares the locks on a database that it opens twice, but not those on its shared memory.
    if not size or size % _SMALLEST_PAGE or path.endswith(b"-shm"):
        return False
    try:
        with closing(sqlite3.connect(f"file://{quote(path)}?mode=ro&immutable=1", uri=True)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT  # As it may seem in the middle of a write.
    return True


def may_be_locked(path: bytes, size: int) -> bool:
    """A database is empty until its first commit."""
    return not size or path.endswith(b"-shm") or sqlite_reads(path, size)


@contextmanager
def opened(path: bytes) -> Iterator[BinaryIO]:
    """A regular file's content. It never follows a link."""
    found = os.lstat(path)
    if not stat.S_ISREG(found.st_mode):
        raise OSError(errno.EINVAL, "Not a regular file", path)
    if not found.st_size:
        yield io.BytesIO()
    elif may_be_locked(path, found.st_size):
        with tempfile.NamedTemporaryFile(prefix="checkrein-") as copy, open(copy.name, "rb") as file:
            copy_in_child(path, os.fsencode(copy.name))
            yield file
    else:
        with open(os.open(path, READ_FLAGS), "rb") as file:
            yield file


def copy_in_child(path: bytes, copy: bytes) -> None:
    if (cat := shutil.which("cat", path=os.defpath) or shutil.which("cat")) is None:
        raise Unavailable("Copying a SQLite database needs cat, which isn't on the PATH.")
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, path, READ_FLAGS, 0),
        (os.POSIX_SPAWN_OPEN, 1, copy, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600),
        (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
    ]
    try:
        child = os.posix_spawn(cat, [cat], {}, file_actions=streams)
    except OSError as error:  # It would name the program.
        raise OSError(error.errno, error.strerror, path) from None
    if os.waitpid(child, 0)[1]:
        raise OSError(errno.EIO, "It couldn't be copied to the temporary folder", path)
