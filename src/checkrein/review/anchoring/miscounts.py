"""Which line a reviewer may have meant by the number it gave, and how likely each one is."""

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.diff.file import Place
from checkrein.review.findings.finding import Finding

_EXACT = 0.55
_NEAR = {1: 0.045, 2: 0.03, 3: 0.025}
_OTHER_NUMBERING = 0.07
_ANYWHERE = 0.0002
_BESIDE_REMOVAL = 0.5
_MOST_OF_A_RANGE = 12
_MOST_INSERTED = 150


class Miscounts:
    def __init__(self, file: ChangedFile, finding: Finding) -> None:
        diff = self._diff = file.diff
        lines, on_left = finding.lines, finding.side == "LEFT"
        self.odds: dict[Place, float] = {}
        self.explanations: dict[Place, str] = {}

        def meant(line: int) -> Place:
            return diff.place_of_old(line) if on_left else line

        ends = dict.fromkeys((lines[0], lines[-1]))
        self.given = [meant(line) for line in dict.fromkeys([*lines[:_MOST_OF_A_RANGE], *ends])]
        self.position = self.given[0] if self.given[0] > 0 else diff.gap_of(-self.given[0])
        """Where the number given lies in the new file."""
        for place in self.given:
            self._add(place, _EXACT, "")
        for line in ends:
            self._add(line if on_left else diff.place_of_old(line), _OTHER_NUMBERING, "the other side's line number")
            counted = {line - 1: "a line of the diff's text", line + diff.first_hunk_row: "a position in the diff"}
            for row, explanation in counted.items():
                if row < len(diff.rows) and diff.rows[row]:
                    self._add(diff.rows[row], _OTHER_NUMBERING, explanation)
        # An added line has no number in the old file, so whoever counts there gives that of the insertion.
        self._inserted = range(0) if on_left else diff.inserted_before(lines[0])
        for line in self._inserted[:_MOST_INSERTED]:
            self._add(line, 0, "where it was inserted in the old file")
        for distance, odds in _NEAR.items():
            for line in (lines[0] - distance, lines[-1] + distance):
                if line > 0:
                    self._add(meant(line), odds, "a near miss")

    def likelihood(self, place: Place) -> float:
        odds = self.odds.get(place, 0.0) + _OTHER_NUMBERING * (place in self._inserted)
        position = place
        if place < 0:
            # A removed line has no number in the new file, so reviewers give one from beside it.
            position = self._diff.gap_of(-place)
            odds += _BESIDE_REMOVAL * max(self.odds.get(position, 0.0), self.odds.get(position - 1, 0.0))
        # Among lines that no miscount explains, the nearer is a little likelier.
        return odds + _ANYWHERE * (1 + 20 / (5 + abs(position - self.position)))

    def explain(self, place: Place) -> str:
        """A clause to end a reason with."""
        explanation = self.explanations.get(place)
        return f"; the number given is {explanation}" if explanation else ""

    def _add(self, place: Place, odds: float, explanation: str) -> None:
        self.odds[place] = self.odds.get(place, 0.0) + odds
        self.explanations.setdefault(place, explanation)
