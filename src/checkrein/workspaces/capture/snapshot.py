"""A workspace's last known state in the content store: one whole note, and then one of differences for each look."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from checkrein.content.content import Content
from checkrein.content.packing import ContentLost
from checkrein.content.writer import Writer
from checkrein.workspaces.capture.calls import OpenCall
from checkrein.workspaces.capture.repositories import GitState
from checkrein.workspaces.capture.scan import Folders
from checkrein.workspaces.capture.tree import FileSteps, put_entry
from checkrein.workspaces.entries import Entry


class _Note(msgspec.Struct):
    git_folders: set[bytes]
    states: dict[bytes, GitState | None]
    calls: list[OpenCall]
    entries: dict[bytes, Entry | None] = {}
    whole: Folders | None = None


@dataclass(slots=True)
class Known:
    folders: Folders = field(default_factory=dict)
    git_folders: set[bytes] = field(default_factory=set)
    states: dict[bytes, GitState] = field(default_factory=dict)


class Snapshot:
    def __init__(self, content: Content, name: str) -> None:
        self._content = content
        self._name = name
        self._hold: int | None = None
        self.notes = 0
        self.stale_bytes = 0
        """About how much is held for old versions of files, which only the next whole note lets go of."""

    def writer(self) -> Writer:
        return self._content.writer(self._name)

    @property
    def has_gone(self) -> bool:
        """It is released when its content is erased, or to make room after a day without use."""
        return self._hold is not None and not self._content.still_held(self._hold)

    def load(self) -> tuple[Known, list[OpenCall]]:
        """Empty if nothing usable is stored."""
        known, calls, reader = Known(), list[OpenCall](), self._content.reader()
        self._hold, self.notes = None, 0
        try:
            for name in self._content.notes(self._name):
                note = msgspec.msgpack.decode(reader.read(name), type=_Note)
                if note.whole is not None:
                    known = Known(note.whole)
                elif not known.folders:
                    continue
                for path, entry in note.entries.items():
                    put_entry(known.folders, path, entry)
                known.states = {folder: state for folder, state in (known.states | note.states).items() if state}
                known.git_folders, calls = note.git_folders, note.calls
                self.notes += 1
        except (ContentLost, msgspec.DecodeError):
            self.notes = 0
            return Known(), []
        return known, calls

    def add(
        self,
        writer: Writer,
        known: Known,
        files: FileSteps,
        states: dict[bytes, GitState | None],
        calls: Iterable[OpenCall],
    ) -> None:
        note = _Note(known.git_folders, states, list(calls), {path: new for path, (_, new) in files.items()})
        self._hold = writer.commit(note=msgspec.msgpack.encode(note))
        self.notes += 1
        self.stale_bytes += writer.stored_bytes + _deleted_bytes(files)

    def replace(self, writer: Writer, known: Known, calls: Iterable[OpenCall]) -> None:
        note = _Note(known.git_folders, dict(known.states), list(calls), whole=known.folders)
        names = {entry.content for entries in known.folders.values() for entry in entries.values() if entry.content}
        names.update(*(state.names() for state in known.states.values()), *(call.names() for call in note.calls))
        self._hold = writer.commit(names, msgspec.msgpack.encode(note), replace=True)
        self.notes, self.stale_bytes = 1, sum(_deleted_bytes(call.files) for call in note.calls)


def _deleted_bytes(files: FileSteps) -> int:
    return sum(old.size for old, new in files.values() if old and not new)
