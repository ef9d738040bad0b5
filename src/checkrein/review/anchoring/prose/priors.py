"""How likely a reviewer is to write about a line at all, whatever it says."""

from checkrein.review.anchoring.prose.constructs import COMMENT
from checkrein.review.anchoring.prose.lines import SourceLines
from checkrein.review.anchoring.prose.terms import Terms
from checkrein.review.anchoring.weights import side_odds
from checkrein.review.diff.file import Place, index_of
from checkrein.review.findings.finding import Finding

_PUNCTUATION = 0.03
_SENTENCE = 0.2
_DECLARATION = 0.25
_PER_STEM = 0.5
"""The power of its number of words by which a line's odds grow: there is more to say of a longer one."""

# Beside an untouched line that the diff shows.
_ADDED = 1.8
_NOT_SHOWN = 0.15
_REMOVED = 0.2
_SPOKEN_OF_AS_REMOVED = 2.0
_SPOKEN_OF_AS_NEW = 1.6
_CALLED_OLD = 0.02


def prior(lines: SourceLines, finding: Finding, terms: Terms, place: Place) -> float:
    file, odds = lines.file, _of_its_text(lines, terms, place)
    if not file.is_changed(place):
        return odds * (1 if index_of(file.diff.shown, place) is not None else _NOT_SHOWN)
    if place < 0 and finding.side == "RIGHT":
        odds *= side_odds(file, finding, place) * (_SPOKEN_OF_AS_REMOVED if terms.speaks_of_removal else _REMOVED)
    elif place < 0 or index_of(file.diff.added, place) is not None:
        odds *= side_odds(file, finding, place) * _ADDED * (_SPOKEN_OF_AS_NEW if terms.speaks_of_a_change else 1)
    elif terms.speaks_of_removal:  # The line only borders on a removal, so its own text doesn't matter.
        odds = _SPOKEN_OF_AS_REMOVED
    return odds * (_CALLED_OLD if terms.calls_it_old and not file.traces(finding) else 1)


def _of_its_text(lines: SourceLines, terms: Terms, place: Place) -> float:
    line = lines.at(place)
    if line.kind in ("punctuation", "unknown"):
        return _PUNCTUATION if line.kind == "punctuation" else 1
    odds: float = ((1 + len(line.stems)) / 4) ** _PER_STEM
    if line.kind == "sentence":
        return odds * (1 if COMMENT in terms.opening_constructs else _SENTENCE)
    return odds * (_DECLARATION if not terms.speaks_of_a_declaration and lines.declaration_at(place) else 1)
