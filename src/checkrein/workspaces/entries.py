"""What is known of one path, and how it is read from the disk."""

import errno
import os
import stat
import time
from collections.abc import Sequence
from typing import BinaryIO, Protocol, Self

import msgspec

from checkrein.content.packing import PACK_BYTES
from checkrein.workspaces import databases
from checkrein.workspaces.paths import to_text
from checkrein.workspaces.reading import READ_FLAGS, may_be_locked, opened
from checkrein.workspaces.shapes import FileImage

KEPT_TYPES = ("file", "folder", "link", "database")
_SECOND = 1_000_000_000
_TICK = 20_000_000


class Sink(Protocol):
    """Names content, and may store it."""

    def put(self, data: bytes) -> bytes: ...

    def put_stream(self, stream: BinaryIO) -> tuple[bytes, int]: ...


class Unread(msgspec.Struct, frozen=True, gc=False):
    """As much of a file's stat as reading it needs. A first capture has one for every file, so it is small."""

    st_mode: int
    st_ino: int
    st_size: int
    st_mtime_ns: int
    st_ctime_ns: int

    @classmethod
    def of(cls, found: os.stat_result) -> Self:
        return cls(found.st_mode, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


Stat = os.stat_result | Unread


class Entry(msgspec.Struct, frozen=True, gc=False, array_like=True):
    type: str
    """One of `KEPT_TYPES`, or why it isn't kept: large, excluded, rebuilt, unreadable or special."""
    mode: int = 0
    size: int = 0
    content: bytes | None = None
    detail: str | None = None
    """A link's target, a database's counters, or what tells whether a file that isn't kept has been altered."""
    signature: int = 0
    """While a path's signature is this one, it needn't be read again. 0 matches none."""

    @property
    def is_kept(self) -> bool:
        return self.type in KEPT_TYPES

    def image(self) -> FileImage:
        if self.type == "link":
            return FileImage("link", target=self.detail)
        if self.content is None:
            return FileImage(self.type, f"{self.mode:03o}")
        return FileImage(self.type, f"{self.mode:03o}", self.size, self.content.hex(), counters=self.detail)


def differ(one: Entry | None, other: Entry | None) -> bool:
    if one is None or other is None:
        return one is not other
    if (one.type, one.mode, one.content) != (other.type, other.mode, other.content):
        return True
    return one.type != "database" and one.detail != other.detail


def signature(found: Stat) -> int:
    """It has the change time, which catches an edit that keeps both the size and the modification time."""
    return hash((found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns))


def joint_signature(found: Sequence[Stat]) -> int:
    return signature(found[0]) if len(found) == 1 else hash(tuple(map(signature, found)))


def is_recent(found: Stat) -> bool:
    """Another write within the same tick of the file system's clock would leave its times as they are."""
    tick = _TICK if found.st_ctime_ns % _SECOND else 2 * _SECOND
    return found.st_ctime_ns + tick > time.time_ns()


def not_kept(why: str, found: Stat, log: Stat | None = None) -> Entry:
    """A write to a database may alter only its `log`."""
    if stat.S_ISREG(found.st_mode):
        files = [found, log] if log and log.st_size else [found]
        detail = " ".join(f"{one.st_ino} {one.st_size} {one.st_mtime_ns}" for one in files)
        return Entry(why, detail=detail, signature=signature(found))
    return Entry(why)


def read_entry(path: bytes, found: Stat, sink: Sink, most_bytes: float) -> Entry | None:
    """None if it has gone since `found` was taken."""
    try:
        if stat.S_ISREG(found.st_mode):
            return not_kept("large", found) if found.st_size > most_bytes else _read_file(path, found, sink)
        if stat.S_ISDIR(found.st_mode):
            return Entry("folder", stat.S_IMODE(found.st_mode))
        if stat.S_ISLNK(found.st_mode):
            return Entry("link", detail=to_text(os.readlink(path)), signature=_trusted([found]))
    except PermissionError:
        return not_kept("unreadable", found)
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EISDIR, errno.EINVAL):
            return None
        raise
    return not_kept("special", found)


def _read_file(path: bytes, found: Stat, sink: Sink) -> Entry:
    mode, trusted = stat.S_IMODE(found.st_mode), _trusted([found])
    if not may_be_locked(path, found.st_size):
        stored = _put_unless_database(path, found.st_size, sink)
    elif databases.is_database(path):
        stored = None
    else:
        with opened(path) as file:
            stored = sink.put_stream(file)
    if stored:
        return Entry("file", mode, stored[1], stored[0], None, trusted)
    trusted = _trusted(databases.stats_of(path))
    with databases.settled_copy(path) as (copy, counters):
        name, size = sink.put_stream(copy)
    return Entry("database", mode, size, name, counters, trusted)


def _put_unless_database(path: bytes, size: int, sink: Sink) -> tuple[bytes, int] | None:
    """Nearly every file comes this way, so it makes as few system calls as it can."""
    descriptor = os.open(path, READ_FLAGS)
    try:
        start = os.read(descriptor, min(size, PACK_BYTES) + 1)
        if start.startswith(databases.MAGIC) and len(start) >= 100:
            return None
        if len(start) == size <= PACK_BYTES:
            return sink.put(start), size
        os.lseek(descriptor, 0, os.SEEK_SET)
        with open(descriptor, "rb", closefd=False) as file:
            return sink.put_stream(file)
    finally:
        os.close(descriptor)


def _trusted(found: Sequence[Stat]) -> int:
    return 0 if any(map(is_recent, found)) else joint_signature(found)
