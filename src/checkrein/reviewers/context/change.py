"""The change under review, as one reviewer is shown it."""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from checkrein.review.base import BaseVersion
from checkrein.review.checkout import Checkout
from checkrein.review.diff.file import Diff, FileDiff
from checkrein.review.exclusions import matcher
from checkrein.review.rereview.history import EarlierFinding
from checkrein.reviewers import prompts
from checkrein.reviewers.context.earlier import earlier_rows
from checkrein.reviewers.context.excerpts import Reach
from checkrein.reviewers.context.guidance import guidance
from checkrein.reviewers.context.parts import Part, split, undivided
from checkrein.reviewers.context.tools import RepositoryTools
from checkrein.text import shortened

_LONGEST_DESCRIPTION = 8000


class Change(NamedTuple):
    written: bytes
    diff: Diff
    checkout: Checkout
    base: BaseVersion
    excluded: Collection[str]
    description: str


class ChangeView:
    def __init__(self, change: Change, paths: Sequence[str], size: int, earlier: Sequence[EarlierFinding] = ()) -> None:
        """`paths` limit it to some files, and `size` is the most characters of code and context in a question."""
        self._change, self._size = change, size
        is_own = matcher(paths) if paths else lambda _: True
        files = {
            path: file
            for path, file in change.diff.files.items()
            if path not in change.excluded and (is_own(path) or is_own(file.old_path or path))
        }
        self.diff = change.diff._replace(files=files)
        own = [one for one in earlier if one.path is None or one.path in files or is_own(one.path)]
        self._earlier_rows = earlier_rows(own, size // 4)
        self.earlier = [one for one in own if one.id in self._earlier_rows]
        """The earlier findings that it is shown."""
        self.tools = RepositoryTools(change.checkout, change.diff, lambda path: path in files or is_own(path))

    @property
    def written(self) -> bytes:
        """Its files' part of the diff."""
        if len(self.diff.files) == len(self._change.diff.files):
            return self._change.written
        return b"".join(file.raw.removesuffix(b"\n") + b"\n" for file in self.diff.files.values())

    def whole_question(self) -> str:
        """For a command, which is asked once whatever the diff's size."""
        background, room = self._background()
        return prompts.question(undivided(self.diff, self._change.checkout, room), background)

    def questions(self, is_affordable: Callable[[list[Part]], bool]) -> tuple[list[Part], list[str]]:
        """With as much code around the changes as can be afforded. Also gives the files with a line too long."""
        background, room = self._background()
        for reach in reversed(Reach):
            parts, too_wide = split(self.diff, self._change.checkout, room, reach)
            questions = [part._replace(text=prompts.question(part.text, background)) for part in parts]
            if is_affordable(questions):
                break
        return questions, too_wide

    def _background(self) -> tuple[str, int]:
        """Also gives the room that it leaves for code."""
        change = self._change
        context = prompts.background(
            changed_files=_file_list(change, self._size // 10),
            guidance=guidance(change.base, self.diff.files, self._size // 4),
            earlier_findings="\n".join(self._earlier_rows.values()),
        )
        description = prompts.background(description=shortened(change.description, _LONGEST_DESCRIPTION))
        return context + description, self._size - len(context)


def _file_list(change: Change, length: int) -> str:
    rows = []
    for count, (path, file) in enumerate(change.diff.files.items()):
        row = f"{path} ({'left out of the review' if path in change.excluded else _summary(file)})"
        if (length := length - len(row) - 1) < 0:
            rows.append(f"and {len(change.diff.files) - count:,} more")
            break
        rows.append(row)
    return "\n".join(rows)


def _summary(file: FileDiff) -> str:
    kind = "new, " if file.is_new else "deleted, " if file.is_deleted else file.old_path and f"was {file.old_path}, "
    return (kind or "") + ("binary" if file.is_binary else f"+{len(file.added)} -{len(file.removed)}")
