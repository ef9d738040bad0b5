"""A changed file, as the diff and the checkout together show it."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property

from checkrein.review.checkout import Checkout
from checkrein.review.diff.file import FileDiff, Place, decode, index_of
from checkrein.review.findings.finding import Finding, Side


class ChangedFile:
    """The checkout is read only when something asks for what the diff doesn't show."""

    def __init__(self, diff: FileDiff, checkout: Checkout) -> None:
        self.diff = diff
        self._checkout = checkout
        self.checkout_differs = False

    def changed_lines(self, side: Side) -> Sequence[int]:
        return self.diff.removed if side == "LEFT" else self._changed_new_lines

    def is_changed(self, place: Place) -> bool:
        return place < 0 or index_of(self._changed_new_lines, place) is not None

    def first_changed(self, lines: range, side: Side = "RIGHT") -> int | None:
        changed = self.changed_lines(side)
        index = bisect_left(changed, lines.start)
        return changed[index] if index < len(changed) and changed[index] < lines.stop else None

    def traces(self, finding: Finding) -> bool:
        return self.first_changed(finding.lines, finding.side) is not None

    def text(self, place: Place) -> str:
        """Empty if it isn't known."""
        if place < 0:
            index = index_of(self.diff.removed, -place)
            return "" if index is None else self.removed_texts[index]
        return self.new_texts[place - 1] if 0 < place <= len(self.new_texts) else ""

    @cached_property
    def line_count(self) -> int | None:
        """The new file's real length, if that is known."""
        if self.diff.line_count is not None:
            return self.diff.line_count
        content = self._new_content or self._checked_out
        count = None if content is None else content.count(b"\n") + (content[-1:] not in (b"\n", b""))
        return count if count is not None and count >= max(self.diff.shown[-1:], default=0) else None

    @cached_property
    def new_texts(self) -> list[str]:
        if self._new_content is not None:
            return decode(self._new_content).split("\n")
        texts = [""] * max(self.diff.shown[-1:], default=0)
        for place, row in zip(self.diff.rows, decode(self.diff.raw).split("\n"), strict=False):
            if place > 0:
                texts[place - 1] = row[1:]
        return texts

    @cached_property
    def removed_texts(self) -> list[str]:
        rows = zip(self.diff.rows, self.diff.raw.split(b"\n"), strict=False)
        return [decode(row[1:]) for place, row in rows if place < 0]

    @cached_property
    def _changed_new_lines(self) -> Sequence[int]:
        diff = self.diff
        around = {line for gap in diff.pure_gaps for line in (gap - 1, gap) if line > 0}
        last = max(around, default=0)
        # A removal at the file's end has no line after it.
        if last > max(diff.shown[-1:], default=0) and self.line_count is not None and last > self.line_count:
            around.remove(last)
        return array("i", sorted([*diff.added, *around])) if around else diff.added

    @cached_property
    def _checked_out(self) -> bytes | None:
        content = self._checkout.read(self.diff.path)
        return self._checkout.read(self.diff.written_path) if content is None else content

    @cached_property
    def _new_content(self) -> bytes | None:
        """The whole new file, from the checkout or else from git, and only if it agrees with the diff."""
        if self.diff.is_new or self.diff.is_deleted or self.diff.is_binary:
            return None
        if self._agrees(self._checked_out):
            return self._checked_out
        blob = self._checkout.read_blob(self.diff.new_blob)
        if self._agrees(blob):
            return blob
        self.checkout_differs = self._checked_out is not None
        return None

    def _agrees(self, content: bytes | None) -> bool:
        if content is None:
            return False
        lines = content.split(b"\n")
        rows = zip(self.diff.rows, self.diff.raw.split(b"\n"), strict=False)
        return len(lines) >= max(self.diff.shown[-1:], default=0) and all(
            lines[place - 1].rstrip() == row[1:].rstrip() for place, row in rows if place > 0
        )
