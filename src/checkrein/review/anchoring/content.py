"""Anchoring by what a finding says.

Each line that it might be about is weighed by how well it fits the evidence, and by how likely a reviewer who
meant that line was to give this number. The share of the weight that falls on changed lines decides.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.anchoring.decision import Decision, describe, kept, moved, set_aside
from checkrein.review.anchoring.miscounts import Miscounts
from checkrein.review.anchoring.prose import Pointer, Terms, is_sentence, terms_of, words_worth_indexing
from checkrein.review.anchoring.quotes import Occurrence, find_quote, readings_of
from checkrein.review.anchoring.snap import overflow_move, overflows
from checkrein.review.anchoring.word_index import WordIndex, squash, words_of
from checkrein.review.diff.file import Place, index_of
from checkrein.review.findings.finding import Finding

# Shares of the weight on changed lines. Between the two, the evidence hasn't settled it.
_SURELY_CHANGED = 0.6
_SURELY_UNTOUCHED = 0.15
_CLEARLY_ELSEWHERE = 0.25
_BEYOND_DOUBT = 0.01

_NEGLIGIBLE = 0.001
_PART_OF_A_LINE = 0.3
_ODDS_TO_LEAVE_A_CHANGED_LINE = 3
_TELLING_LEAD = 0.5
_MOST_OWN_LINES = 200
_QUOTE_IS_THERE = "Its quote is on the changed line that it names."

Weights = dict[Place, float]


def anchor_by_content(file: ChangedFile, findings: Sequence[Finding]) -> list[Decision]:
    decisions = [_keep_if_plainly_right(file, finding) for finding in findings]
    weighed = iter(_weigh(file, [finding for finding, plain in zip(findings, decisions, strict=True) if not plain]))
    return [decision or next(weighed) for decision in decisions]


def _keep_if_plainly_right(file: ChangedFile, finding: Finding) -> Decision | None:
    """The usual case, which needs no index."""
    place = (finding.line or 0) * (1 if finding.side == "RIGHT" else -1)
    is_right = finding.quote and file.traces(finding) and squash(finding.quote) == squash(file.text(place))
    return kept(finding, "traces", _QUOTE_IS_THERE) if is_right and file.is_changed(place) else None


def _weigh(file: ChangedFile, findings: Sequence[Finding]) -> list[Decision]:
    if not findings:
        return []
    readings = [readings_of(finding.quote) if finding.quote else [] for finding in findings]
    index = WordIndex(
        file,
        words=(word for finding in findings for word in words_worth_indexing(finding.message, finding.quote or "")),
        whole_lines=(reading.longest_line for of_quote in readings for reading in of_quote),
    )
    decisions = []
    for finding, of_quote in zip(findings, readings, strict=True):
        case = _Case(file, index, finding)
        occurrences = find_quote(file, index, case.miscounts, of_quote)
        decisions.append(case.by_quote(occurrences) if occurrences else case.by_prose())
    return decisions


class _Case:
    def __init__(self, file: ChangedFile, index: WordIndex, finding: Finding) -> None:
        self._file = file
        self._index = index
        self._finding = finding
        self._traces = file.traces(finding)
        self.miscounts = Miscounts(file, finding)

    def by_quote(self, occurrences: list[Occurrence]) -> Decision:
        finding, file = self._finding, self._file
        weights: Weights = {}
        for places, is_whole in occurrences:
            changed = [place for place in places if file.is_changed(place)]
            if self._traces and any(map(self._is_given, changed)):
                return kept(finding, "traces", _QUOTE_IS_THERE)
            # Of several lines, the one that was written or removed is the one to comment on.
            target = min(changed or places, key=self._is_only_beside_removal)
            likelihood = max(map(self.miscounts.likelihood, places))
            weights[target] = likelihood * self._side_odds(target) * (1 if is_whole else _PART_OF_A_LINE)
        share, best_changed, best_untouched = self._split(weights)
        if best_changed is not None and share >= (_BEYOND_DOUBT if self._traces else _SURELY_CHANGED):
            reason = f"Its quote is on {describe(best_changed)}{self.miscounts.explain(best_changed)}."
            return moved(finding, best_changed, "quote", reason)
        if self._traces and (decision := self._despite_its_quote(occurrences, best_untouched)):
            return decision
        if best_changed is not None and share > _SURELY_UNTOUCHED:
            return self._ambiguous("Its quote is on", best_changed, best_untouched)
        return set_aside(
            finding, "untouched", f"Its quote is on {describe(best_untouched)}, which the change didn't touch."
        )

    def _despite_its_quote(self, occurrences: list[Occurrence], target: Place) -> Decision | None:
        """Reviewers also quote the code around a defect, so the prose has a say before a changed line is given up."""
        finding, file = self._finding, self._file
        quoted = next(places for places, _ in occurrences if target in places)
        own = file.changed_within(finding.lines, finding.side)[:_MOST_OWN_LINES]
        own = [line if finding.side == "RIGHT" else -line for line in own]
        pointer = Pointer(file, self._index, terms_of(finding.message), self.miscounts.position)
        scores = pointer.scores([*own, *quoted])
        best_own = max(own, key=scores.__getitem__)
        lead = scores[best_own] - max(map(scores.__getitem__, quoted))
        subject = pointer.lines_with_subject([*own, *quoted])
        if subject and subject.isdisjoint(own):
            return None
        names_own_code = bool(pointer.code_on(own) - pointer.code_on(quoted))
        if lead > 0 and names_own_code:
            return kept(finding, "traces", f"{pointer.explain(best_own)}, and its quote is only context.")
        if lead >= 0 and any(map(self._is_given, quoted)):
            return kept(finding, "traces", "Its range holds both its quote and a changed line.")
        if lead >= _TELLING_LEAD or names_own_code or any(map(self._is_given, quoted)):
            return self._ambiguous("It may be about", best_own, target)
        return None

    def by_prose(self) -> Decision:
        terms = terms_of(self._finding.message, self._finding.quote or "")
        miscounts = self.miscounts
        pointer = Pointer(self._file, self._index, terms, miscounts.position)
        scores = pointer.scores([*miscounts.odds, *self._removed_nearby()])
        top = max(scores.values())
        if not top:
            return self._without_evidence()
        weights = {place: math.exp(score - top) * miscounts.likelihood(place) for place, score in scores.items()}
        negligible = _NEGLIGIBLE * max(weights.values())
        weights = {
            place: weight * self._prior(place, terms)
            for place, weight in weights.items()
            if weight > negligible or place in miscounts.given
        }
        decide = self._from_a_changed_line if self._traces else self._from_an_untouched_line
        return decide(pointer, scores, weights)

    def _from_a_changed_line(self, pointer: Pointer, scores: Weights, weights: Weights) -> Decision:
        share, best_changed, best_untouched = self._split(weights)
        given = self.miscounts.given
        own_score = max(map(scores.__getitem__, given))
        if share < _CLEARLY_ELSEWHERE and scores[best_untouched] > own_score:
            if share < _BEYOND_DOUBT and not own_score:
                return self._untouched(pointer, scores, best_untouched)
            return self._ambiguous("It may be about", best_changed or given[0], best_untouched)
        if (
            best_changed is None
            or self._is_given(best_changed)
            or scores[best_changed] <= own_score
            or weights[best_changed] < _ODDS_TO_LEAVE_A_CHANGED_LINE * sum(map(weights.__getitem__, given))
            or self._side_odds(best_changed) < 1
        ):
            return kept(self._finding)
        return self._moved(pointer, best_changed)

    def _from_an_untouched_line(self, pointer: Pointer, scores: Weights, weights: Weights) -> Decision:
        share, best_changed, best_untouched = self._split(weights)
        if best_changed is None or share <= _SURELY_UNTOUCHED:
            if not scores[best_untouched]:
                return self._without_evidence()
            return self._untouched(pointer, scores, best_untouched)
        if share >= _SURELY_CHANGED and scores[best_changed]:
            return self._moved(pointer, best_changed)
        if not scores[best_changed] and self._overflows():
            return overflow_move(self._file, self._finding)
        return self._ambiguous("It may be about", best_changed, best_untouched)

    def _moved(self, pointer: Pointer, place: Place) -> Decision:
        return moved(self._finding, place, "prose", f"{pointer.explain(place)}{self.miscounts.explain(place)}.")

    def _untouched(self, pointer: Pointer, scores: Weights, place: Place) -> Decision:
        subject = pointer.lines_with_subject(scores)
        if place not in subject and (changed := [line for line in sorted(subject) if self._file.is_changed(line)]):
            return self._ambiguous("It may be about", max(changed, key=self.miscounts.likelihood), place)
        return set_aside(self._finding, "untouched", f"{pointer.explain(place)}, which the change didn't touch.")

    def _overflows(self) -> bool:
        return self._finding.side == "RIGHT" and overflows(self._file, self._finding.lines)

    def _without_evidence(self) -> Decision:
        finding, file = self._finding, self._file
        if self._traces:
            return kept(finding)
        if self._overflows():
            return overflow_move(file, finding)
        for place, explanation in self.miscounts.explanations.items():
            if explanation and file.is_changed(place):
                reason = (
                    f"Nothing that it says is in the code, and as {explanation} its number means {describe(place)}."
                )
                return set_aside(finding, "ambiguous", reason)
        return set_aside(finding, "untouched", "The change didn't touch its line, and no known miscount leads to one.")

    def _split(self, weights: Weights) -> tuple[float, Place | None, Place]:
        """The changed lines' share, the likeliest of them, and the likeliest of the others."""
        changed = {place: weight for place, weight in weights.items() if self._file.is_changed(place)}
        untouched = {place: weight for place, weight in weights.items() if place not in changed} or weights
        share = sum(changed.values()) / sum(weights.values())
        return share, max(changed, key=changed.__getitem__, default=None), max(untouched, key=untouched.__getitem__)

    def _ambiguous(self, opening: str, changed: Place, untouched: Place) -> Decision:
        other = f", or {describe(untouched)}, which wasn't" if not self._file.is_changed(untouched) else ", or another"
        return set_aside(self._finding, "ambiguous", f"{opening} {describe(changed)}, which was changed{other}.")

    def _is_given(self, place: Place) -> bool:
        return (place < 0) == (self._finding.side == "LEFT") and abs(place) in self._finding.lines

    def _is_only_beside_removal(self, place: Place) -> bool:
        return place > 0 and index_of(self._file.diff.added, place) is None

    def _removed_nearby(self) -> list[Place]:
        diff = self._file.diff
        found: list[Place] = []
        for place in self.miscounts.odds:
            if place > 0 and (after := bisect_right(diff.gaps, place)) and diff.gaps[after - 1] == place:
                found += [
                    -diff.removed[index] for index in range(max(after - 4, 0), after) if diff.gaps[index] == place
                ]
        return found

    def _side_odds(self, place: Place) -> float:
        """A line that was rewritten resembles its old self, but a finding is rarely about the side it doesn't name."""
        if (place < 0) == (self._finding.side == "LEFT") or not self._file.is_changed(place):
            return 1
        diff = self._file.diff
        return 1 if place < 0 and index_of(diff.pure_gaps, diff.gap_of(-place)) is not None else 0.1

    def _prior(self, place: Place, terms: Terms) -> float:
        """Reviewers write mostly about the change, seldom about comments, and hardly ever about a lone bracket."""
        text = self._file.text(place)
        substance = 0.05 if not words_of(text) else 0.3 if is_sentence(text) else 1
        if place < 0 and self._finding.side == "RIGHT":
            return substance * self._side_odds(place) * (2 if terms.speaks_of_removal else 0.2)
        if not self._is_only_beside_removal(place):
            return 2 * substance * self._side_odds(place)
        if terms.speaks_of_removal and self._file.is_changed(place):
            return 2
        return substance * (1 if self._file.diff.row_of(place) is not None else 0.3)
