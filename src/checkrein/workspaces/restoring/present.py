"""A workspace as it is now, or as it would be after some restores."""

import math
import os
import stat
from typing import BinaryIO

from checkrein.content.packing import NAME_BYTES, PACK_BYTES, Packer
from checkrein.journal.records import Key, Shape, Values
from checkrein.workspaces import databases
from checkrein.workspaces.config import WorkspaceConfig
from checkrein.workspaces.entries import read_entry
from checkrein.workspaces.exclusions import Exclusions
from checkrein.workspaces.git import index, refs
from checkrein.workspaces.paths import DRAFT, lstat, names_in, path_of, read_bytes
from checkrein.workspaces.shapes import FILE, REPOSITORY, STAGED, FileImage, GitImage, git_key

Stamp = tuple[object, ...]


class Namer:
    """Names content without storing it."""

    def __init__(self, packer: Packer) -> None:
        self._packer = packer

    def put(self, data: bytes) -> bytes:
        return self._packer.name_of(data)

    def put_stream(self, stream: BinaryIO) -> tuple[bytes, int]:
        hasher = self._packer.hasher()
        size = 0
        while block := stream.read(PACK_BYTES):
            hasher.update(block)
            size += len(block)
        return hasher.digest()[:NAME_BYTES], size


class Present:
    """Reads each thing from the disk once. It never looks through a link."""

    def __init__(self, root: bytes, packer: Packer, config: WorkspaceConfig) -> None:
        self.root = root
        self.packer = packer
        self._namer = Namer(packer)
        self._exclusions = Exclusions(root, config)
        self._files: dict[bytes, FileImage | None] = {}
        self._assumed: dict[bytes, set[bytes]] = {}
        self._real_folders = {b"/": True}
        self._git: dict[tuple[bytes, str], dict[str, GitImage]] = {}
        self.stamps: dict[bytes, Stamp] = {}
        """Of each file just before it was read."""

    def image(self, shape: Shape, key: Key) -> Values | None:
        path = path_of(self.root, key[0])
        if shape.kind == FILE:
            return self.file(path)
        return self.git(path, shape.kind).get(git_key(shape, key)[1])

    def assume(self, shape: Shape, key: Key, image: Values | None) -> None:
        path = path_of(self.root, key[0])
        if shape.kind == FILE:
            self._files[path] = None if image is None else FileImage(*image)
            self._assumed.setdefault(os.path.dirname(path), set()).add(path)
        elif image is None:
            self.git(path, shape.kind).pop(git_key(shape, key)[1], None)
        else:
            self.git(path, shape.kind)[git_key(shape, key)[1]] = tuple(image)

    def file(self, path: bytes) -> FileImage | None:
        if path not in self._files:
            self.stamps[path] = stamp_of(path)
            found = self._stat(path)
            entry = read_entry(path, found, self._namer, math.inf) if found else None
            self._files[path] = entry.image() if entry else None
        return self._files[path]

    def children(self, folder: bytes) -> list[bytes]:
        names = names_in(folder) if self._is_real_folder(folder) else []
        paths = {folder + b"/" + name for name in names if name != DRAFT} | self._assumed.get(folder, set())
        return sorted(path for path in paths if (self._files[path] if path in self._files else self._stat(path)))

    def is_kept(self, path: bytes) -> bool:
        if (found := lstat(path)) is None:
            return True
        is_special = stat.S_IFMT(found.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK)
        return not (is_special or self._exclusions.reason(path, found))

    def git(self, folder: bytes, kind: str) -> dict[str, GitImage]:
        """A git folder's records of one kind, by name."""
        if (folder, kind) not in self._git:
            self._git[folder, kind] = self._read_git(folder, kind) if self._is_real_folder(folder) else {}
        return self._git[folder, kind]

    def _read_git(self, folder: bytes, kind: str) -> dict[str, GitImage]:
        if kind == STAGED:
            return index.staged_images(index.read_listing(folder).split(b"\0"))
        images = refs.read_images(
            folder, lambda log: self._namer.put(data).hex() if (data := read_bytes(log)) else None
        )
        if kind == REPOSITORY:
            return {"": refs.repository_image(folder, images)}
        return {name: image for (of, name), image in images.items() if of == kind}

    def _stat(self, path: bytes) -> os.stat_result | None:
        is_seen = self._is_real_folder(os.path.dirname(path)) and not databases.database_of(path)
        return lstat(path) if is_seen else None

    def _is_real_folder(self, path: bytes) -> bool:
        if path not in self._real_folders:
            found = self._stat(path)
            self._real_folders[path] = found is not None and stat.S_ISDIR(found.st_mode)
        return self._real_folders[path]


def stamp_of(path: bytes) -> Stamp:
    """Without the change time, which moves when another name of the same file is replaced."""
    found = lstat(path)
    if found is None or stat.S_ISDIR(found.st_mode):
        return (found and found.st_ino,)
    return found.st_mode, found.st_ino, found.st_mtime_ns, *databases.stamp_of(path)
