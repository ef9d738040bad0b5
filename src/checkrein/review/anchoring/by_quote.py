"""Places a finding whose quote is in its file."""

from checkrein.review.anchoring.decision import Decision, describe, kept, moved, set_aside
from checkrein.review.anchoring.miscounts import Miscounts
from checkrein.review.anchoring.prose.evidence import Evidence
from checkrein.review.anchoring.prose.lines import SourceLines
from checkrein.review.anchoring.prose.terms import Terms
from checkrein.review.anchoring.quotes import Occurrence
from checkrein.review.anchoring.weights import (
    BEYOND_DOUBT,
    SURELY_CHANGED,
    SURELY_UNTOUCHED,
    Weights,
    ambiguous,
    is_given,
    side_odds,
    split,
)
from checkrein.review.diff.file import Place, index_of
from checkrein.review.findings.finding import Finding

QUOTE_IS_THERE = "Its quote is on the changed line that it names."

_PART_OF_A_LINE = 0.3
_TELLING_LEAD = 2
_MOST_OWN_LINES = 200


def place_by_quote(lines: SourceLines, finding: Finding, miscounts: Miscounts, found: list[Occurrence]) -> Decision:
    file, weights = lines.file, Weights()
    traces = file.traces(finding)
    for places, is_whole in found:
        changed = [place for place in places if file.is_changed(place)]
        if traces and any(is_given(finding, place) for place in changed):
            return kept(finding, "traces", QUOTE_IS_THERE)
        # Of several lines, the one that was written or removed is the one to comment on.
        target = min(changed or places, key=lambda place: place > 0 and index_of(file.diff.added, place) is None)
        likelihood = max(map(miscounts.likelihood, places))
        weights[target] = likelihood * side_odds(file, finding, target) * (1 if is_whole else _PART_OF_A_LINE)
    share, best, untouched = split(file, weights)
    if best is not None and share >= (BEYOND_DOUBT if traces else SURELY_CHANGED):
        return moved(finding, best, "quote", f"Its quote is on {describe(best)}{miscounts.explain(best)}.")
    quoted = next(places for places, _ in found if untouched in places)
    if traces and (decision := _despite_its_quote(lines, finding, miscounts, quoted)):
        return decision
    if best is not None and share > SURELY_UNTOUCHED and not Terms(finding.message).calls_it_old:
        return ambiguous(file, finding, best, untouched, "Its quote is on")
    return set_aside(finding, "untouched", f"Its quote is on {describe(untouched)}, which the change didn't touch.")


def _despite_its_quote(
    lines: SourceLines, finding: Finding, miscounts: Miscounts, quoted: list[Place]
) -> Decision | None:
    """Reviewers also quote the code around a defect, so the prose has a say before a changed line is given up."""
    own = lines.file.changed_within(finding.lines, finding.side)[:_MOST_OWN_LINES]
    own = [line if finding.side == "RIGHT" else -line for line in own]
    evidence = Evidence(lines, Terms(finding.message), miscounts.position)
    subject = evidence.lines_with_subject([*own, *quoted])
    if subject and subject.isdisjoint(own):
        return None
    scores = evidence.scores([*own, *quoted])
    best = max(own, key=scores.__getitem__)
    lead = scores[best] - max(map(scores.__getitem__, quoted))
    names_own_code = bool(evidence.code_on(own) - evidence.code_on(quoted))
    holds_its_quote = any(is_given(finding, place) for place in quoted)
    if lead > 0 and names_own_code:
        return kept(finding, "traces", f"{evidence.explain(best)}, and its quote is only context.")
    if lead >= 0 and holds_its_quote:
        return kept(finding, "traces", "Its range holds both its quote and a changed line.")
    if lead > max(_TELLING_LEAD, scores[best] / 2) or names_own_code or holds_its_quote:
        return ambiguous(lines.file, finding, best, quoted[0])
    return None
