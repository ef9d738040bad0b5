"""The records of a workspace's change."""

from typing import NamedTuple

from checkrein.journal.records import Key, Shape, Values
from checkrein.workspaces.paths import from_text, to_text

FILE, HEAD, REF, STAGED, STASH, REPOSITORY = "file", "git head", "git ref", "git staged", "git stash", "git repository"

GitKey = tuple[str, str]
"""A kind of record, and the name of the ref, the staged path or the stash's commit."""
GitImage = tuple[str | None, ...]


class FileImage(NamedTuple):
    type: str
    """file, folder, link or database."""
    mode: str | None = None
    size: int | None = None
    content: str | None = None
    """Its name in the content store."""
    target: str | None = None
    counters: str | None = None
    """The counters in a database's header. They move without its data changing, so `content` leaves them out."""

    @property
    def bits(self) -> int:
        return int(self.mode or "0", 8)


# Each kind's key, its fields, and how many of the last of these never count as a difference.
_KINDS: dict[str, tuple[tuple[str, ...], tuple[str, ...], int]] = {
    FILE: (("path",), FileImage._fields, 1),
    HEAD: (("repository",), ("branch", "commit", "reflog"), 1),
    REF: (("repository", "name"), ("value", "reflog"), 1),
    STAGED: (("repository", "path"), ("entries", "flags"), 0),
    STASH: (("repository", "commit"), ("entry", "position"), 1),
    REPOSITORY: (("repository",), ("objects",), 0),
}


def shape_of(kind: str, root: bytes) -> Shape:
    key, fields, ignored = _KINDS[kind]
    return Shape(kind, key, fields, (("workspace", to_text(root)),), fields[len(fields) - ignored :])


def is_workspace_shape(shape: Shape) -> bool:
    return shape.kind in _KINDS and [name for name, _ in shape.scope] == ["workspace"]


def root_of(shape: Shape) -> bytes:
    return from_text(shape.scope[0][1])


def same(kind: str, one: Values | None, other: Values | None) -> bool:
    if one is None or other is None:
        return one is other
    compared = len(one) - _KINDS[kind][2]
    return tuple(one[:compared]) == tuple(other[:compared])


def git_record_key(repository: str, name: str) -> Key:
    return (repository, name) if name else (repository,)


def git_key(shape: Shape, key: Key) -> GitKey:
    return shape.kind, key[1] if len(key) > 1 else ""
