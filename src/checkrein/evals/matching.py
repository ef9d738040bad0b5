"""Which finding is about which defect, by place and by mechanism."""

import re
from collections.abc import Sequence

from checkrein.evals.case import Defect
from checkrein.review.anchoring.decision import Decision
from checkrein.review.diff.file import Diff, FileDiff
from checkrein.review.findings.finding import Finding

MATCHER = "place-and-mechanism/2"
"""In every result's stamp. Raise the number with any change to what matches."""

_LONGEST_SEARCHED = 4000


def new_side_lines(decision: Decision, file: FileDiff | None) -> range | None:
    """A removed line counts as the two around the place where it was."""
    if decision.line is None:
        return None
    if decision.side == "RIGHT" or file is None:
        return range(decision.start_line or decision.line, decision.line + 1)
    place = file.place_of_old(decision.line)
    return (
        range(place, place + 1) if place > 0 else range(file.gap_of(decision.line) - 1, file.gap_of(decision.line) + 1)
    )


def is_near(decision: Decision, defect: Defect) -> bool:
    """In its file. One about the whole change must name the file, or a list of likely words would catch everything."""
    finding, paths = decision.finding, [window.path for window in defect.windows if window.path]
    if finding.path is not None:
        return finding.path in paths
    return not paths or any(path.rpartition("/")[2] in wording(finding) for path in paths)


def is_at(decision: Decision, defect: Defect, diff: Diff) -> bool:
    path = decision.finding.path
    if decision.line is None and not defect.mechanism:  # Nothing else would tell that it is about the defect.
        return False
    if path is None:
        return is_near(decision, defect)
    own = new_side_lines(decision, diff.files.get(path))
    windows = (window.lines for window in defect.windows if window.path == path)
    return any(lines is None or own is None or (own.start < lines.stop and lines.start < own.stop) for lines in windows)


def is_grave_enough(decision: Decision, defect: Defect) -> bool:
    return decision.finding.severity == "blocking" or not defect.blocking_only


def wording(finding: Finding) -> str:
    return "\n".join(text[:_LONGEST_SEARCHED] for text in (finding.message, finding.failure_scenario) if text)


def names_mechanism(decision: Decision, defect: Defect) -> bool:
    text = wording(decision.finding)
    is_named = not defect.mechanism or any(_is_in(pattern, text) for pattern in defect.mechanism)
    return is_named and is_grave_enough(decision, defect)


def matches(decision: Decision, defect: Defect, diff: Diff) -> bool:
    return is_at(decision, defect, diff) and names_mechanism(decision, defect)


def assign(posted: Sequence[Decision], defects: Sequence[Defect], diff: Diff) -> dict[str, int]:
    """By defect, its finding's index. One finding catches one defect, and as many are caught as can be."""
    from scipy.optimize import linear_sum_assignment

    if not (posted and defects):
        return {}
    fits = [[matches(decision, defect, diff) for decision in posted] for defect in defects]
    chosen = zip(*linear_sum_assignment(fits, maximize=True), strict=True)
    return {defects[row].key: int(column) for row, column in chosen if fits[row][column]}


def _is_in(pattern: str, message: str) -> bool:
    try:
        return re.search(pattern, message, re.IGNORECASE) is not None
    except (re.error, OverflowError, RecursionError):  # A phrase such as "close(" is meant as it stands.
        return pattern.lower() in message.lower()
