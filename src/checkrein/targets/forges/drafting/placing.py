"""Which remarks a forge will take inline, and where."""

from checkrein.review.diff.file import Diff, FileDiff
from checkrein.review.rereview.fingerprints import code_digest, digest
from checkrein.targets.forges.drafting.gated import GatedFinding
from checkrein.targets.forges.drafting.replacements import exact_lines
from checkrein.targets.forges.resources import Comment


def inline_place(remark: GatedFinding, diff: Diff) -> Comment | None:
    """A comment with no body yet, or None if the forge's diff doesn't show the line that was reviewed."""
    file = diff.files.get(remark.path or "")
    if file is None or remark.line is None:
        return None
    sign = 1 if remark.side == "RIGHT" else -1
    if remark.code is not None and code_digest(file.text_of(sign * remark.line)) != remark.code:
        return None
    first = remark.start_line or remark.line
    shown = [line for line in (file.shown if sign > 0 else file.removed) if first <= line <= remark.line]
    if not shown or (remark.code is None and shown[-1] == remark.line):
        return None
    start, end = _within_one_hunk(file, shown, sign)
    return Comment(file.path, end, remark.side, "", start if start < end else None)


def replaces_exactly(remark: GatedFinding, diff: Diff) -> bool:
    """Whether the forge has the very lines that its replacement was written for."""
    file, lines = diff.files.get(remark.path or ""), remark.reported.finding.lines
    return remark.replaces is not None and file is not None and digest(exact_lines(file, lines)) == remark.replaces


def _within_one_hunk(file: FileDiff, lines: list[int], sign: int) -> tuple[int, int]:
    """The last stretch of these lines that no hunk's header interrupts."""
    start = end = lines[-1]
    for line in reversed(lines[:-1]):
        between = range(file.row_of(sign * line) or 0, file.row_of(sign * start) or 0)
        if any(file.row_texts[row].startswith(b"@@") for row in between):
            break
        start = line
    return start, end
