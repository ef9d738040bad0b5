"""Places a finding that has no quote, or none that is in its file."""

import math
from bisect import bisect_right

from checkrein.review.anchoring.decision import Decision, describe, kept, moved, set_aside
from checkrein.review.anchoring.miscounts import Miscounts
from checkrein.review.anchoring.prose.constructs import COMMENT
from checkrein.review.anchoring.prose.evidence import Evidence
from checkrein.review.anchoring.prose.lines import SourceLines
from checkrein.review.anchoring.prose.priors import prior
from checkrein.review.anchoring.prose.stems import stems_of
from checkrein.review.anchoring.prose.terms import Terms
from checkrein.review.anchoring.snap import overflow_move, overflows
from checkrein.review.anchoring.weights import (
    BEYOND_DOUBT,
    SURELY_CHANGED,
    SURELY_UNTOUCHED,
    ambiguous,
    is_given,
    side_odds,
    split,
)
from checkrein.review.anchoring.word_index import words_of
from checkrein.review.diff.file import Place, index_of
from checkrein.review.findings.finding import Finding

_NEGLIGIBLE = 0.001
_CLEARLY_ELSEWHERE = 0.25
_LIKELIER_ELSEWHERE = 0.5
_SETTLED_BY_WORDING = 0.1
_ODDS_TO_LEAVE_CODE = 5
_ODDS_TO_LEAVE_NAMED_CODE = 20
_FEWEST_PLAIN_WORDS = 2
_MOST_REMOVED_LINES = 6

_KEYWORD_TEXT = (
    "if else for while return yield await async throw raise try catch except break continue "
    "self this new const let var None null nil undefined True true False false err error"
)
_KEYWORDS, _KEYWORD_STEMS = frozenset(words_of(_KEYWORD_TEXT)), stems_of(_KEYWORD_TEXT)


def place_by_prose(lines: SourceLines, finding: Finding, miscounts: Miscounts) -> Decision:
    terms = Terms(finding.message, finding.quote or "")
    evidence = Evidence(lines, terms, miscounts.position)
    if lines.file.traces(finding) and evidence.is_wholly_on(miscounts.given):
        return kept(finding)
    return _Placing(lines, finding, miscounts, evidence).decide()


class _Placing:
    def __init__(self, lines: SourceLines, finding: Finding, miscounts: Miscounts, evidence: Evidence) -> None:
        self._lines, self._file, self._finding, self._miscounts = lines, lines.file, finding, miscounts
        self._evidence, self._terms = evidence, evidence.terms
        scores = self._scores = self._evidence.scores([*miscounts.odds, *self._removed_nearby()])
        top = max(scores.values())
        fits = {place: math.exp(score - top) * miscounts.likelihood(place) for place, score in scores.items()}
        negligible = _NEGLIGIBLE * max(fits.values())
        self._weights = {
            place: fit * prior(lines, finding, self._terms, place)
            for place, fit in fits.items()
            if fit > negligible or place in miscounts.given
        }

    def decide(self) -> Decision:
        if self._file.traces(self._finding):
            return self._from_a_changed_line()
        return self._from_an_untouched_line()

    def _from_a_changed_line(self) -> Decision:
        file, finding, given = self._file, self._finding, self._miscounts.given
        share, changed, untouched = split(file, self._weights)
        if self._is_about_the_removal_beside_it():
            return kept(finding)
        is_a_miscount = not any(map(self._could_be_meant, given))
        if share < (_LIKELIER_ELSEWHERE if is_a_miscount else _CLEARLY_ELSEWHERE) and self._outweighs_its_own_line(
            untouched
        ):
            names_its_code = untouched in self._evidence.lines_with_subject(self._scores)
            if share < BEYOND_DOUBT and names_its_code and not any(map(self._scores.__getitem__, given)):
                return self._set_aside(untouched)
            return ambiguous(file, finding, changed or given[0], untouched)
        if changed is None or is_given(finding, changed) or side_odds(file, finding, changed) < 1:
            return kept(finding)
        return self._move(changed) if self._outweighs_its_own_line(changed) else kept(finding)

    def _outweighs_its_own_line(self, rival: Place) -> bool:
        """Whether the evidence is strong enough to take a finding off the changed line that it names."""
        evidence, given = self._evidence, self._miscounts.given
        if self._scores[rival] <= max(map(self._scores.__getitem__, given)):
            return False
        odds = self._weights[rival] / sum(map(self._weights.__getitem__, given))
        if not any(map(self._could_be_meant, given)):
            return odds > 1
        # A keyword, or any one plain word, is on many lines by chance.
        new_code = evidence.code_on([rival]) - evidence.code_on(given) - _KEYWORDS
        new_stems = evidence.stems_on([rival]) - evidence.stems_on(given) - _KEYWORD_STEMS
        needed = _ODDS_TO_LEAVE_NAMED_CODE if evidence.code_on(given) else _ODDS_TO_LEAVE_CODE
        return odds >= needed and (bool(new_code) or len(new_stems) >= _FEWEST_PLAIN_WORDS)

    def _is_about_the_removal_beside_it(self) -> bool:
        """What was removed has no line in the new file, so the line at the gap needn't fit the prose."""
        gaps = self._file.diff.pure_gaps
        borders = any(index_of(gaps, place + step) is not None for place in self._miscounts.given for step in (0, 1))
        return borders and self._terms.speaks_of_removal

    def _could_be_meant(self, place: Place) -> bool:
        """A blank line or a lone bracket is a miscount, and so is a comment unless the finding is about one."""
        kind, evidence = self._lines.at(place).kind, self._evidence
        if kind == "sentence":
            is_described = evidence.code_on([place]) or len(evidence.stems_on([place])) >= _FEWEST_PLAIN_WORDS
            return bool(is_described) or COMMENT in self._terms.constructs
        return kind != "punctuation"

    def _from_an_untouched_line(self) -> Decision:
        scores, weights = self._scores, self._weights
        share, changed, untouched = split(self._file, weights)
        if changed is not None and scores[changed]:
            if share >= SURELY_CHANGED:
                return self._move(changed)
            is_settled = share <= (SURELY_UNTOUCHED if self._evidence.code_on([untouched]) else _SETTLED_BY_WORDING)
        elif self._overflows() and (share > SURELY_UNTOUCHED or not scores[untouched]):
            return self._without_evidence()
        elif changed is not None and self._is_all_that_its_number_can_mean(changed):
            reason = f"Its line holds no code, and only {describe(changed)} fits{self._miscounts.explain(changed)}."
            return moved(self._finding, changed, "prose", reason)
        else:
            is_settled = share <= _CLEARLY_ELSEWHERE
        if changed is None or is_settled or not any(scores.values()):
            return self._set_aside(untouched) if scores[untouched] else self._without_evidence()
        return ambiguous(self._file, self._finding, changed, untouched)

    def _is_all_that_its_number_can_mean(self, place: Place) -> bool:
        # The old side's untouched lines aren't read, so they only look blank.
        is_a_miscount = self._finding.side == "RIGHT" and not any(map(self._could_be_meant, self._miscounts.given))
        return is_a_miscount and self._weights[place] >= SURELY_CHANGED * sum(self._weights.values())

    def _without_evidence(self) -> Decision:
        finding, file = self._finding, self._file
        if self._terms.calls_it_old:
            return set_aside(finding, "untouched", "The change didn't touch its line, and it says so itself.")
        if self._overflows():
            return overflow_move(file, finding)
        for place, miscount in self._miscounts.explanations.items():
            if miscount and file.is_changed(place):
                reason = f"Nothing that it says is in the code, and as {miscount} its number means {describe(place)}."
                return set_aside(finding, "ambiguous", reason)
        return set_aside(finding, "untouched", "The change didn't touch its line, and no known miscount leads to one.")

    def _move(self, place: Place) -> Decision:
        return moved(self._finding, place, "prose", f"{self._evidence.explain(place)}{self._miscounts.explain(place)}.")

    def _set_aside(self, place: Place) -> Decision:
        subject = self._evidence.lines_with_subject(self._scores)
        changed = [line for line in sorted(subject) if self._file.is_changed(line)]
        if changed and place not in subject and not self._terms.calls_it_old:
            return ambiguous(self._file, self._finding, max(changed, key=self._miscounts.likelihood), place)
        reason = f"{self._evidence.explain(place)}, which the change didn't touch."
        return set_aside(self._finding, "untouched", reason)

    def _overflows(self) -> bool:
        return self._finding.side == "RIGHT" and overflows(self._file, self._finding.lines)

    def _removed_nearby(self) -> list[Place]:
        diff, found = self._file.diff, list[Place]()
        for place in self._miscounts.odds:
            if place > 0 and (after := bisect_right(diff.gaps, place)) and diff.gaps[after - 1] == place:
                last_few = range(max(after - _MOST_REMOVED_LINES, 0), after)
                found += [-diff.removed[index] for index in last_few if diff.gaps[index] == place]
        return found
