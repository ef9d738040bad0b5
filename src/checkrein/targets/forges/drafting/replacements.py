"""Which lines a finding's replacement stands for. One click applies it, so nothing short of an exact quote will do."""

from checkrein.review.diff.file import FileDiff, decode
from checkrein.review.findings.finding import Finding


def replaced_lines(finding: Finding, file: FileDiff) -> range | None:
    """`finding` is where the gate put it. If it names one line and quotes several, that line is among them."""
    if finding.quote is None or finding.line is None or finding.side != "RIGHT":
        return None
    quoted = finding.quote.replace("\r\n", "\n").removesuffix("\n").split("\n")
    if finding.start_line:
        candidates = [finding.lines]
    else:
        candidates = [
            range(first, first + len(quoted)) for first in range(finding.line, finding.line - len(quoted), -1)
        ]
    exact = [lines for lines in candidates[:200] if len(lines) == len(quoted) and exact_lines(file, lines) == quoted]
    return exact[0] if len(exact) == 1 else None


def exact_lines(file: FileDiff, lines: range) -> list[str | None]:
    """With their spaces, and None for each that the diff doesn't show."""
    rows = (file.row_of(line) if line > 0 else None for line in lines)
    return [None if row is None else decode(file.row_texts[row][1:]).removesuffix("\r") for row in rows]
