"""Anchoring by what a finding says.

Each line that it might be about is weighed by how well it fits the evidence, and by how likely a reviewer who
meant that line was to give this number. The share of the weight that falls on changed lines decides.
"""

from collections.abc import Sequence

from checkrein.review.anchoring.by_prose import place_by_prose
from checkrein.review.anchoring.by_quote import QUOTE_IS_THERE, place_by_quote
from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.anchoring.decision import Decision, kept
from checkrein.review.anchoring.miscounts import Miscounts
from checkrein.review.anchoring.prose.lines import SourceLines
from checkrein.review.anchoring.prose.terms import words_worth_indexing
from checkrein.review.anchoring.quotes import find_quote, readings_of
from checkrein.review.anchoring.word_index import WordIndex, squash
from checkrein.review.findings.finding import Finding


def anchor_by_content(file: ChangedFile, findings: Sequence[Finding]) -> list[Decision]:
    decisions = [_keep_if_plainly_right(file, finding) for finding in findings]
    # From the top of the file down, so that what was worked out about a line is still at hand for the next finding.
    left = sorted((index for index, one in enumerate(decisions) if not one), key=lambda at: findings[at].line or 0)
    weighed = dict(zip(left, _weigh(file, [findings[index] for index in left]), strict=True))
    return [decision or weighed[index] for index, decision in enumerate(decisions)]


def _keep_if_plainly_right(file: ChangedFile, finding: Finding) -> Decision | None:
    """The usual case, which needs no index."""
    place = (finding.line or 0) * (1 if finding.side == "RIGHT" else -1)
    is_right = finding.quote and file.traces(finding) and squash(finding.quote) == squash(file.text(place))
    return kept(finding, "traces", QUOTE_IS_THERE) if is_right and file.is_changed(place) else None


def _weigh(file: ChangedFile, findings: Sequence[Finding]) -> list[Decision]:
    if not findings:
        return []
    readings = [readings_of(finding.quote) if finding.quote else [] for finding in findings]
    index = WordIndex(
        file,
        words=(word for finding in findings for word in words_worth_indexing(finding.message, finding.quote or "")),
        whole_lines=(reading.longest_line for of_quote in readings for reading in of_quote),
    )
    lines, decisions = SourceLines(file, index), []
    for finding, of_quote in zip(findings, readings, strict=True):
        miscounts = Miscounts(file, finding)
        if occurrences := find_quote(file, index, miscounts, of_quote):
            decisions.append(place_by_quote(lines, finding, miscounts, occurrences))
        else:
            decisions.append(place_by_prose(lines, finding, miscounts))
    return decisions
