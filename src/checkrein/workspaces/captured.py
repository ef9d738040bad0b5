"""What a call did. It is stored with the change's content, so that a kill before it is journaled loses nothing."""

import os
from pathlib import Path
from typing import Self

import msgspec

from checkrein.changes.target import Outcome
from checkrein.content.content import Content
from checkrein.journal.records import Records, Row
from checkrein.workspaces.roots import subject_of
from checkrein.workspaces.shapes import shape_of


class Captured(msgspec.Struct, frozen=True):
    root: bytes
    rows: dict[str, list[Row]] = {}
    """By kind of record."""
    packs: dict[bytes, list[bytes]] = {}
    """The stored git objects, by repository."""
    not_kept: str | None = None
    """What else it did, which an undo won't take back."""
    remarks: list[str] = []
    cannot_undo: str | None = None

    @classmethod
    def of_change(cls, content: Content, change_id: int | None) -> Self | None:
        notes = content.notes(change_id) if change_id else []
        return msgspec.msgpack.decode(content.reader().read(notes[0]), type=cls) if notes else None

    def encoded(self) -> bytes:
        return msgspec.msgpack.encode(self)

    @property
    def records(self) -> Records:
        return {shape_of(kind, self.root): rows for kind, rows in self.rows.items()}

    @property
    def changed(self) -> bool:
        return bool(self.rows or self.cannot_undo)

    def outcome(self, summary: str) -> Outcome:
        return Outcome(
            "done" if self.changed else "unchanged",
            summary,
            self.records,
            subject=subject_of(Path(os.fsdecode(self.root))),
            cannot_undo=self.cannot_undo,
            message=" ".join(filter(None, [self.not_kept, *self.remarks])) or None,
        )
