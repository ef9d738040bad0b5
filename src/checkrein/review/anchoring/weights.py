"""The lines that a finding may be about, each with a weight, and what follows from where the weight falls."""

from typing import NamedTuple

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.anchoring.decision import Decision, describe, set_aside
from checkrein.review.diff.file import Place, index_of
from checkrein.review.findings.finding import Finding

Weights = dict[Place, float]

# Shares of the weight on changed lines. Between the first two, the evidence hasn't settled it.
SURELY_CHANGED = 0.6
SURELY_UNTOUCHED = 0.15
BEYOND_DOUBT = 0.01

_OTHER_SIDE = 0.1


class Split(NamedTuple):
    share: float
    """Of the weight, on changed lines."""
    changed: Place | None
    """The likeliest changed line."""
    untouched: Place
    """The likeliest of the others or, if there are none, of all."""


def split(file: ChangedFile, weights: Weights) -> Split:
    changed = {place: weight for place, weight in weights.items() if file.is_changed(place)}
    untouched = {place: weight for place, weight in weights.items() if place not in changed} or weights
    share = sum(changed.values()) / sum(weights.values())
    return Split(share, max(changed, key=changed.__getitem__, default=None), max(untouched, key=untouched.__getitem__))


def side_odds(file: ChangedFile, finding: Finding, place: Place) -> float:
    """A line that was rewritten resembles its old self, but a finding is rarely about the side it doesn't name."""
    if (place < 0) == (finding.side == "LEFT") or not file.is_changed(place):
        return 1
    return 1 if place < 0 and index_of(file.diff.pure_gaps, file.diff.gap_of(-place)) is not None else _OTHER_SIDE


def is_given(finding: Finding, place: Place) -> bool:
    return (place < 0) == (finding.side == "LEFT") and abs(place) in finding.lines


def ambiguous(
    file: ChangedFile, finding: Finding, changed: Place, other: Place, opening: str = "It may be about"
) -> Decision:
    rival = ", or another" if file.is_changed(other) else f", or {describe(other)}, which wasn't"
    return set_aside(finding, "ambiguous", f"{opening} {describe(changed)}, which was changed{rival}.")
