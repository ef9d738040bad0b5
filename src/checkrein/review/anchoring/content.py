"""Anchoring by what a finding says.

Each line that it might be about is weighed by how well it fits the evidence, and by how likely a reviewer who
meant that line was to give this number. The share of the weight that falls on changed lines decides.
"""

import math
import re
from collections.abc import Sequence

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.anchoring.decision import Decision, describe, kept, moved, set_aside
from checkrein.review.anchoring.miscounts import Miscounts
from checkrein.review.anchoring.prose import Pointer, Terms, terms_of
from checkrein.review.anchoring.quotes import Occurrence, find_quote, readings_of
from checkrein.review.anchoring.snap import overflow_move, overflows
from checkrein.review.anchoring.word_index import WordIndex, words_of
from checkrein.review.diff.file import Place, index_of
from checkrein.review.findings.finding import Finding

# Shares of the weight on changed lines. Between the two, the evidence hasn't settled it.
_SURELY_CHANGED = 0.7
_SURELY_UNTOUCHED = 0.15
_CLEARLY_ELSEWHERE = 0.1
_BEYOND_DOUBT = 0.01

_PART_OF_A_LINE = 0.3
_MOST_LINES_PER_WORD = 12
_COMMENT = re.compile(r"\s*(?:#|//|/?\*|--)")


def anchor_by_content(file: ChangedFile, findings: Sequence[Finding]) -> list[Decision]:
    readings = [readings_of(finding.quote) if finding.quote else [] for finding in findings]
    terms = [terms_of(finding.message) for finding in findings]
    index = WordIndex(
        file,
        words=[word for one in terms for word in one.words] + [w for one in readings for r in one for w in r.words],
        whole_lines=[max(reading.lines, key=len) for one in readings for reading in one],
    )
    decisions = []
    for finding, its_readings, its_terms in zip(findings, readings, terms, strict=True):
        case = _Case(file, index, finding)
        if occurrences := find_quote(file, index, case.miscounts, its_readings):
            decisions.append(case.by_quote(occurrences))
        else:
            decisions.append(case.by_prose(terms_of(finding.message, finding.quote) if finding.quote else its_terms))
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
        weights: dict[Place, float] = {}
        for places, is_whole in occurrences:
            changed = [place for place in places if file.is_changed(place)]
            if self._traces and any(map(self._is_given, changed)):
                return kept(finding, "traces", "Its quote is on the changed line that it names.")
            # Of several lines, the one that was written or removed is the one to comment on.
            target = min(changed or places, key=self._is_only_beside_removal)
            likelihood = max(map(self.miscounts.likelihood, places))
            weights[target] = likelihood * self._side_odds(target) * (1 if is_whole else _PART_OF_A_LINE)
        share, best_changed, best_untouched = self._split(weights)
        if best_changed is not None and share >= (_CLEARLY_ELSEWHERE if self._traces else _SURELY_CHANGED):
            reason = f"Its quote is on {describe(best_changed)}{self.miscounts.explain(best_changed)}."
            return moved(finding, best_changed, "quote", reason)
        if best_changed is not None and share > _SURELY_UNTOUCHED:
            return self._ambiguous("Its quote is on", best_changed, best_untouched)
        return set_aside(
            finding, "untouched", f"Its quote is on {describe(best_untouched)}, which the change didn't touch."
        )

    def by_prose(self, terms: Terms) -> Decision:
        finding, miscounts = self._finding, self.miscounts
        pointer = Pointer(self._file, self._index, terms)
        position = miscounts.position(miscounts.given[0])
        candidates = dict.fromkeys([*miscounts.odds, *self._removed_nearby()])
        for word in terms.code_words:
            candidates |= dict.fromkeys(
                self._index.nearest(self._index.with_word(word), position, _MOST_LINES_PER_WORD)
            )
        scores = {place: pointer.on_line(place) for place in candidates}
        if not any(scores.values()):
            return self._without_evidence()
        logs = {place: score + pointer.around(place) for place, score in scores.items()}
        top = max(logs.values())
        weights = {
            place: math.exp(log - top) * miscounts.likelihood(place) * self._prior(place) for place, log in logs.items()
        }
        share, best_changed, best_untouched = self._split(weights)

        def pointing_at(place: Place) -> str:
            named = ", ".join(f"`{word}`" for word in pointer.shared_words(place)) or "its wording"
            return f"What it says ({named}) points to {describe(place)}"

        if self._traces:
            given = max(scores.get(place, 0) for place in miscounts.given)
            if share < _CLEARLY_ELSEWHERE and scores[best_untouched] > given:
                if share < _BEYOND_DOUBT and not given:
                    return set_aside(
                        finding, "untouched", f"{pointing_at(best_untouched)}, which the change didn't touch."
                    )
                return self._ambiguous("It may be about", miscounts.given[0], best_untouched)
            if best_changed is None or self._is_given(best_changed) or scores[best_changed] <= given:
                return kept(finding)
        elif best_changed is None or share <= _SURELY_UNTOUCHED:
            if not scores[best_untouched]:
                return self._without_evidence()
            return set_aside(finding, "untouched", f"{pointing_at(best_untouched)}, which the change didn't touch.")
        elif not scores[best_changed] and finding.side == "RIGHT" and overflows(self._file, finding.lines):
            return overflow_move(self._file, finding)
        elif share < _SURELY_CHANGED or not scores[best_changed]:
            return self._ambiguous("It may be about", best_changed, best_untouched)
        return moved(finding, best_changed, "prose", f"{pointing_at(best_changed)}{miscounts.explain(best_changed)}.")

    def _without_evidence(self) -> Decision:
        finding, file = self._finding, self._file
        if self._traces:
            return kept(finding)
        if finding.side == "RIGHT" and overflows(file, finding.lines):
            return overflow_move(file, finding)
        for place, explanation in self.miscounts.explanations.items():
            if explanation and file.is_changed(place):
                reason = (
                    f"Nothing that it says is in the code, and as {explanation} its number means {describe(place)}."
                )
                return set_aside(finding, "ambiguous", reason)
        return set_aside(finding, "untouched", "The change didn't touch its line, and no known miscount leads to one.")

    def _split(self, weights: dict[Place, float]) -> tuple[float, Place | None, Place]:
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
        rows, found = self._file.diff.rows, []
        for place in self.miscounts.odds:
            if place > 0 and (row := self._file.diff.row_of(place)) and rows[row - 1] < 0:
                found += [above for above in rows[max(row - 4, 0) : row] if above < 0]
        return found

    def _side_odds(self, place: Place) -> float:
        """A line that was rewritten resembles its old self, but a finding is rarely about the side it doesn't name."""
        if (place < 0) == (self._finding.side == "LEFT") or not self._file.is_changed(place):
            return 1
        diff = self._file.diff
        return 1 if place < 0 and index_of(diff.pure_gaps, diff.gap_of(-place)) is not None else 0.1

    def _prior(self, place: Place) -> float:
        """Reviewers write mostly about the change, seldom about comments, and hardly ever about a lone bracket."""
        text = self._file.text(place)
        substance = 0.05 if not words_of(text) else 0.2 if _COMMENT.match(text) else 1
        if not self._is_only_beside_removal(place):
            return 2 * substance * self._side_odds(place)
        return substance * (1 if self._file.diff.row_of(place) is not None else 0.3)
