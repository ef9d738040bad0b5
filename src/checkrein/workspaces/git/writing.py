"""Writes HEAD, refs and stashes under git's own locks. `git update-ref` would run the repository's hooks."""

import os
import re
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress

from checkrein.errors import Unavailable
from checkrein.workspaces.git.layout import common_folder, is_managed
from checkrein.workspaces.git.locks import locked, remove, write_whole
from checkrein.workspaces.git.refs import STASH_REF, SYMBOLIC, log_path, read_ref, read_stashes
from checkrein.workspaces.paths import from_text, names_in, read_bytes
from checkrein.workspaces.shapes import GitImage


def make_repository(git_folder: bytes) -> None:
    if common_folder(git_folder) == git_folder:
        for name in (b"/objects/info", b"/objects/pack", b"/refs/heads", b"/refs/tags"):
            with suppress(FileExistsError):
                os.makedirs(git_folder + name)


def remove_repository(git_folder: bytes) -> None:
    """All but its plain files. In this order, a kill leaves each record either as it was or gone."""
    for name in [b"HEAD", b"packed-refs", b"refs", b"index", b"info/refs", *names_in(git_folder)]:
        if is_managed(path := git_folder + b"/" + name, git_folder):
            if os.path.isdir(path) and not os.path.islink(path):
                shutil.rmtree(path)
            else:
                remove(path)
    with suppress(OSError):
        os.rmdir(git_folder + b"/info")


def write_ref(git_folder: bytes, name: str, expected: str | None, value: str | None, log: bytes | None) -> None:
    """`log` is the reflog to start with, if the ref has none."""
    path, log_file = git_folder + b"/" + from_text(name), log_path(git_folder, name)
    with locked(path):
        if read_ref(git_folder, name) != expected:
            raise Unavailable(f"{name} was moved while it was being restored.")
        if value is None:
            _delete(git_folder, name)
        else:
            if log and not os.path.isfile(log_file):
                _replace(log_file, log)
            _replace(path, from_text(value) + b"\n")
    if value is None:
        for folder in (path, log_file):
            _remove_empty_parents(folder)


def log_move(git_folder: bytes, name: str, old: str | None, new: str | None) -> None:
    """So that `git reflog` shows the undo, and still leads to what was undone."""
    is_move = old and new and old != new and SYMBOLIC not in old + new
    if is_move and os.path.isfile(path := log_path(git_folder, name)):
        with open(path, "a") as file:
            file.write(f"{old} {new} Checkrein <> {int(time.time())} +0000\tcheckrein: restored\n")


def write_stashes(git_folder: bytes, wanted: Mapping[str, GitImage | None]) -> None:
    """Each goes back to its place in the list, where `git stash store` would put it on top."""
    with locked(git_folder + b"/" + STASH_REF.encode()):
        stashes = [stash for stash in read_stashes(git_folder) if stash[0] not in wanted]
        for position, commit, entry in sorted((int(str(i[1])), c, str(i[0])) for c, i in wanted.items() if i):
            stashes.insert(position, (commit, entry))
        if not stashes:
            _delete(git_folder, STASH_REF)
            return
        earlier = ["0" * len(stashes[0][0]), *(commit for commit, _ in stashes)]
        log = "".join(f"{old} {commit} {entry}\n" for old, (commit, entry) in zip(earlier, stashes, strict=False))
        write_whole(log_path(git_folder, STASH_REF), from_text(log))
        write_whole(git_folder + b"/" + STASH_REF.encode(), f"{stashes[-1][0]}\n".encode())


def _delete(git_folder: bytes, name: str) -> None:
    with locked(packed := git_folder + b"/packed-refs"):
        line = rb"(?m)^[0-9a-f]+ " + re.escape(from_text(name)) + rb"\n(\^[0-9a-f]+\n)?"
        rest, count = re.subn(line, b"", read_bytes(packed))
        if count:
            write_whole(packed, rest)
        remove(git_folder + b"/" + from_text(name))
    remove(log_path(git_folder, name))


def _replace(path: bytes, data: bytes) -> None:
    """Deleted refs such as `a/b` can leave empty folders where `a` belongs."""
    for folder, _, _ in os.walk(path, topdown=False):
        os.rmdir(folder)
    write_whole(path, data)


def _remove_empty_parents(path: bytes) -> None:
    with suppress(OSError):
        while b"/" in (path := os.path.dirname(path)).rpartition(b"/refs/")[2] and b"/refs/" in path:
            os.rmdir(path)
