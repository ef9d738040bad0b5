"""Writes files so that a kill at any point leaves each of them either as it was or as it should be."""

import os
import sqlite3
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress

from checkrein.errors import Unavailable
from checkrein.workspaces import databases
from checkrein.workspaces.git.locks import remove
from checkrein.workspaces.paths import DRAFT, from_text, key_of, lstat
from checkrein.workspaces.restoring.file_plan import FilePlan, Move, is_folder
from checkrein.workspaces.restoring.present import Present, stamp_of
from checkrein.workspaces.shapes import FileImage

Stream = Callable[[str], Iterable[bytes]]


class FileWriter:
    def __init__(self, plan: FilePlan, present: Present, stream: Stream) -> None:
        self._plan = plan
        self._present = present
        self._stream = stream

    def check_content(self) -> None:
        """Finds damaged content before anything is touched."""
        for name in {move.end.content for move in self._plan.moves.values() if move.end and _needs_content(move)}:
            for _ in self._stream(name) if name else ():
                pass

    def write_database_in_use(self, path: bytes) -> None:
        """Raises `Unavailable`, with the database as it was, if that can't be done now."""
        if (image := self._plan.moves[path].end) is None:
            return
        with tempfile.TemporaryDirectory(prefix=b"checkrein-") as folder:
            self._write_content(source := folder + b"/old", image._replace(mode="600"))
            try:
                self._require_as_compared(path)
                databases.restore_in_use(source, path, lambda: self._require_as_compared(path))
            except sqlite3.Error as error:
                name = key_of(self._present.root, path)
                raise Unavailable(f"The database {name} is in use, and can't be restored now: {error}.") from None
        os.chmod(path, image.bits)

    @contextmanager
    def written(self) -> Iterator[None]:
        """Folders get their modes after the block, since a mode may forbid writing in them."""
        moves = {path: move for path, move in self._plan.moves.items() if path not in self._plan.in_use}
        modes = self._open_up({os.path.dirname(path) for path in moves})
        for path, move in reversed(moves.items()):
            if move.start and (move.end is None or is_folder(move.start) != is_folder(move.end)):
                self._remove(path, move.start)
                modes.pop(path, None)
        for path, move in moves.items():
            if move.end and is_folder(move.end):
                _make_folder(path, move.end.bits)
                modes[path] = move.end.bits
            elif move.end:
                self._write(path, move, move.end)
        yield
        for path, mode in sorted(modes.items(), reverse=True):
            os.chmod(path, mode)

    def _open_up(self, folders: set[bytes]) -> dict[bytes, int]:
        modes = {}
        for folder in sorted(folders):
            if is_folder(image := self._present.file(folder)) and image and not os.access(folder, os.W_OK | os.X_OK):
                os.chmod(folder, image.bits | stat.S_IRWXU)
                modes[folder] = image.bits
        return modes

    def _remove(self, path: bytes, image: FileImage) -> None:
        if is_folder(image):
            _clear_draft(path)
            with suppress(FileNotFoundError):
                os.rmdir(path)
        else:
            self._release(path, image)
            os.unlink(path)

    def _write(self, path: bytes, move: Move, image: FileImage) -> None:
        if image.content and not _needs_content(move):
            os.chmod(path, image.bits)
            return
        draft = _clear_draft(os.path.dirname(path))
        try:
            if image.target is None:
                self._write_content(draft, image)
            else:
                os.symlink(from_text(image.target), draft)
            _give_to_owner(draft, path, image)
            if move.start and not is_folder(move.start):
                self._release(path, move.start)
            elif os.path.lexists(path):
                raise self._changed_meanwhile(path)
            os.replace(draft, path)
        finally:
            remove(draft)

    def _write_content(self, path: bytes, image: FileImage) -> None:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.writelines(self._stream(str(image.content)))
            if image.counters:
                databases.write_counters(file, image.counters)
        os.chmod(path, image.bits)

    def _release(self, path: bytes, image: FileImage) -> None:
        """The last step before a file goes. A database's log would otherwise be played into its successor."""
        self._require_as_compared(path)
        if image.type == "database":
            if len(databases.stats_of(path)) > 1:
                with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path)) as connection:
                    connection.execute("PRAGMA schema_version")
            for side in databases.SIDES:
                remove(path + side)

    def _require_as_compared(self, path: bytes) -> None:
        if stamp_of(path) != self._present.stamps[path]:
            raise self._changed_meanwhile(path)

    def _changed_meanwhile(self, path: bytes) -> Unavailable:
        return Unavailable(f"{key_of(self._present.root, path)} was changed while it was being restored.")


def _needs_content(move: Move) -> bool:
    return move.end is not None and (move.start is None or move.start.content != move.end.content)


def _clear_draft(folder: bytes) -> bytes:
    """A restore that was killed may have left one."""
    if found := lstat(draft := os.path.join(folder, DRAFT)):
        (os.rmdir if stat.S_ISDIR(found.st_mode) else os.unlink)(draft)
    return draft


def _make_folder(path: bytes, mode: int) -> None:
    if not os.path.lexists(path):
        # Made under another name, since the umask decides the mode that it starts with.
        os.mkdir(draft := _clear_draft(os.path.dirname(path)))
        _give_to_owner(draft, path, None)
        os.chmod(draft, mode | stat.S_IRWXU)
        os.rename(draft, path)


def _give_to_owner(draft: bytes, path: bytes, image: FileImage | None) -> None:
    """An undo by root mustn't leave files that the project's owner can't change."""
    if os.geteuid() == 0 and (like := lstat(path) or lstat(os.path.dirname(path))) and like.st_uid:
        os.lchown(draft, like.st_uid, like.st_gid)
        if image and image.content:
            os.chmod(draft, image.bits)
