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

    def changed_within(self, lines: range, side: Side) -> Sequence[int]:
        changed = self.changed_lines(side)
        return changed[bisect_left(changed, lines.start) : bisect_left(changed, lines.stop)]

    def traces(self, finding: Finding) -> bool:
        return bool(self.changed_within(finding.lines, finding.side))

    def text(self, place: Place) -> str:
        """Empty if it isn't known."""
        if place < 0:
            index = index_of(self.diff.removed, -place)
            return "" if index is None else self.removed_texts[index]
        if self._new_content is None:
            index = index_of(self.diff.shown, place)
            return "" if index is None else self.new_texts[index]
        return self.new_texts[place - 1] if 0 < place <= len(self.new_texts) else ""

    @cached_property
    def line_count(self) -> int | None:
        """The new file's real length, if that is known."""
        if self.diff.line_count is not None:
            return self.diff.line_count
        content = self._new_content or self._checked_out
        stated = self._checkout.line_counts.get(self.diff.path)
        count = stated if content is None else content.count(b"\n") + (content[-1:] not in (b"\n", b""))
        return count if count is not None and count >= max(self.diff.shown[-1:], default=0) else None

    @property
    def known_lines(self) -> Sequence[int]:
        """The new file's lines whose text is known: all of them, or only those that the diff shows."""
        return self.diff.shown if self._new_content is None else range(1, len(self.new_texts) + 1)

    @cached_property
    def new_texts(self) -> list[str]:
        """One for each of `known_lines`."""
        if self._new_content is not None:
            return decode(self._new_content).split("\n")
        rows = zip(self.diff.rows, decode(self.diff.raw).split("\n"), strict=False)
        return [row[1:] for place, row in rows if place > 0]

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
        if self.diff.agrees_with(self._checked_out):
            return self._checked_out
        blob = self._checkout.read_blob(self.diff.new_blob)
        if self.diff.agrees_with(blob):
            return blob
        self.checkout_differs = self._checked_out is not None
        return None
