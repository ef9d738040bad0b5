"""Paths are bytes on the disk, and text in a record, where every possible name must survive."""

import errno
import os
import re

DRAFT = b".checkrein-undo"
"""The name under which an undo writes a file, before it renames it."""

_ESCAPE = re.compile(rb"\\(\\|x[0-9a-f]{2})")


def to_text(name: bytes) -> str:
    """A backslash is doubled, and a byte that isn't UTF-8 is written as in `\\xff`."""
    return name.replace(b"\\", b"\\\\").decode(errors="backslashreplace")


def from_text(text: str) -> bytes:
    return _ESCAPE.sub(lambda found: b"\\" if found[1] == b"\\" else bytes([int(found[1][1:], 16)]), text.encode())


def is_within(path: bytes, folder: bytes) -> bool:
    return path == folder or path.startswith(folder + b"/")


def key_of(root: bytes, path: bytes) -> str:
    """Relative inside the workspace, and absolute outside it."""
    return "." if path == root else to_text(path.removeprefix(root + b"/"))


def path_of(root: bytes, key: str) -> bytes:
    return root if key == "." else os.path.join(root, from_text(key))


def lstat(path: bytes) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError as error:
        # A long name leaves no room for the suffix of a database's side file.
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ENAMETOOLONG):
            return None
        raise


def read_bytes(path: bytes) -> bytes:
    """Empty if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return b""


def names_in(folder: bytes) -> list[bytes]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def describe(error: OSError) -> str:
    named = isinstance(error.filename, str | bytes)
    return f"{error.strerror} ({to_text(os.fsencode(error.filename))})" if named else str(error.strerror)
