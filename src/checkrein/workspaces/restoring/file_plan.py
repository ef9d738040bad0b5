"""Decides, for each file of a restore, whether to write it, to leave it, or to refuse."""

import os
from collections.abc import Collection
from typing import NamedTuple

from checkrein.workspaces.appending import starts_with
from checkrein.workspaces.git.layout import is_incidental, is_managed
from checkrein.workspaces.paths import key_of
from checkrein.workspaces.processes import CAN_TELL, Holder, holders
from checkrein.workspaces.restoring.present import Present
from checkrein.workspaces.shapes import FILE, FileImage, same


class Move(NamedTuple):
    start: FileImage | None
    end: FileImage | None


class FilePlan:
    def __init__(self, present: Present, asked: dict[bytes, Move], vanishing: Collection[bytes]) -> None:
        """`vanishing` are the git folders that the same restore removes."""
        self._present = present
        self._vanishing = vanishing
        self.moves: dict[bytes, Move] = {}
        """From what is there now, parents first."""
        self.conflicts: dict[bytes, str] = {}
        self.left: dict[bytes, str] = {}
        self.in_use: set[bytes] = set()
        """The databases that must be written through SQLite."""
        differing = {
            path: move
            for path, move in sorted(asked.items())
            if not same(FILE, *move) and not same(FILE, present.file(path), move.end)
        }
        held = holders(differing)
        for path, move in differing.items():
            self._compare(path, move, held.get(path, []))
        for path, move in reversed(list(self.moves.items())):
            if is_folder(move.start) and not is_folder(move.end):
                self._check_emptied(path, move)
        for path, move in list(self.moves.items()):
            if move.end and not is_folder(self.final(folder := os.path.dirname(path))):
                self._refuse(path, f"the folder {self._name(folder)}, in which {self._name(path)} belongs, has gone")

    def final(self, path: bytes) -> FileImage | None:
        return self.moves[path].end if path in self.moves else self._present.file(path)

    def _compare(self, path: bytes, asked: Move, held: list[Holder]) -> None:
        now, name = self._present.file(path), self._name(path)
        writer = next((holder for holder in held if holder.writes), None) if now and now.type == "file" else None
        if writer and self._begins_with(path, asked.start) and (not asked.end or self._begins_with(path, asked.end)):
            self.left[path] = f"{name}, which {writer} is appending to"
        elif now and asked.start is None and not self._present.is_kept(path):
            self.conflicts[path] = f"{name}, which isn't kept, has taken the place of what was there, so move it away"
        elif not (same(FILE, now, asked.start) or _is_halfway(now, asked)):
            self.conflicts[path] = _what_happened(name, asked.start, now)
        elif now and asked.end and now.content == asked.end.content:
            self.moves[path] = Move(now, asked.end)
        elif _is_database(now) and _is_database(asked.end) and (held or not CAN_TELL):
            self.moves[path] = Move(now, asked.end)
            self.in_use.add(path)
        elif user := writer or (held[0] if held and (_is_database(now) or _is_database(asked.end)) else None):
            self.conflicts[path] = f"{user} has kept {name} open, and would lose what it writes unless it is stopped"
        else:
            self.moves[path] = Move(now, asked.end)

    def _begins_with(self, path: bytes, image: FileImage | None) -> bool:
        if image is None or image.content is None:
            return False
        return starts_with(path, image.size or 0, bytes.fromhex(image.content), self._present.packer)

    def _check_emptied(self, folder: bytes, move: Move) -> None:
        staying = [
            path
            for path in self._present.children(folder)
            if not (path in self.moves and self.moves[path].end is None)
            and not any(_goes_with(path, git) for git in self._vanishing)
        ]
        theirs = [path for path in staying if path not in self.left and self._present.is_kept(path)]
        if theirs or (staying and move.end):
            inside = self._name((theirs or staying)[0])
            self._refuse(folder, f"the folder {self._name(folder)} has come to hold {inside}")
        elif staying:
            del self.moves[folder]
            self.left[folder] = f"the folder {self._name(folder)}, which holds {self._name(staying[0])}"

    def _refuse(self, path: bytes, why: str) -> None:
        del self.moves[path]
        self.conflicts[path] = why

    def _name(self, path: bytes) -> str:
        return key_of(self._present.root, path)


def is_folder(image: FileImage | None) -> bool:
    return image is not None and image.type == "folder"


def _goes_with(path: bytes, git_folder: bytes) -> bool:
    return path.startswith(git_folder + b"/") and (is_managed(path, git_folder) or is_incidental(path, git_folder))


def _is_database(image: FileImage | None) -> bool:
    return image is not None and image.type == "database"


def _is_halfway(now: FileImage | None, asked: Move) -> bool:
    """As a restore that was killed may have left it: between a file and a folder, or with its mode yet to be set."""
    start, end = asked
    if now is None:
        return bool(start and end) and is_folder(start) != is_folder(end)
    if is_folder(now):
        return any(image and is_folder(image) and now.bits == image.bits | 0o700 for image in asked)
    return bool(start and end and (now.type, now.mode, now.content) == ("database", start.mode, end.content))


def _what_happened(name: str, expected: FileImage | None, now: FileImage | None) -> str:
    if now is None:
        return f"someone deleted {name}"
    if now.type == "unreadable":
        return f"{name} has become unreadable, so it can't be compared"
    if expected is None:
        return f"someone created {name}"
    if expected.type != now.type:
        return f"someone replaced the {expected.type} {name}"
    if (expected.content, expected.target) == (now.content, now.target):
        return f"someone changed the mode of {name}"
    return f"someone edited {name}"
