"""Git's lock files, taken so that one left by a killed undo can be told from anyone else's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from checkrein.errors import Unavailable
from checkrein.workspaces.paths import DRAFT, to_text

_OURS = b"checkrein-undo"
"""Our locks are links to this name, since a link appears together with what it says."""


def require_unlocked(path: bytes) -> None:
    if os.path.lexists(lock := path + b".lock") and not _is_ours(lock):
        raise Unavailable(
            f"A git command is at work, or was killed: {to_text(lock)} exists. "
            "Wait for it, or remove that file if none is running, and try again."
        )


@contextmanager
def locked(path: bytes) -> Iterator[None]:
    """Undos of one workspace take turns, so a lock of ours that is already there is stale, and is taken over."""
    lock = path + b".lock"
    os.makedirs(os.path.dirname(lock), exist_ok=True)
    try:
        os.symlink(_OURS, lock)
    except FileExistsError:
        require_unlocked(path)
    try:
        yield
    finally:
        os.unlink(lock)


def remove_stale_locks(git_folder: bytes) -> None:
    paths = [git_folder + b"/" + name for name in os.listdir(git_folder)]
    for top in (b"/refs", b"/logs"):
        paths += [folder + b"/" + name for folder, _, names in os.walk(git_folder + top) for name in names]
    for path in paths:
        if path.endswith(DRAFT + b".lock") or (path.endswith(b".lock") and _is_ours(path)):
            os.unlink(path)


def write_whole(path: bytes, data: bytes, modified_ns: int | None = None) -> None:
    os.makedirs(folder := os.path.dirname(path), exist_ok=True)
    # Git overlooks names that end in `.lock`.
    with open(draft := folder + b"/" + DRAFT + b".lock", "wb") as file:
        file.write(data)
    if modified_ns is not None:
        os.utime(draft, ns=(modified_ns, modified_ns))
    os.replace(draft, path)


def remove(path: bytes) -> None:
    with suppress(FileNotFoundError, NotADirectoryError, IsADirectoryError):
        os.unlink(path)


def _is_ours(lock: bytes) -> bool:
    return os.path.islink(lock) and os.readlink(lock) == _OURS
