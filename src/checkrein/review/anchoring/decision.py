"""What the gate made of one finding."""

from typing import Literal, NamedTuple

from checkrein.review.diff.file import Place
from checkrein.review.findings.finding import Finding, Side

Outcome = Literal["kept", "moved", "set_aside"]


class Decision(NamedTuple):
    finding: Finding
    """As it came in, but for its path, which is the diff's."""
    outcome: Outcome
    rule: str
    reason: str
    moved_to: Place | None = None

    @property
    def is_posted(self) -> bool:
        return self.outcome != "set_aside"

    @property
    def line(self) -> int | None:
        return self.finding.line if self.moved_to is None else abs(self.moved_to)

    @property
    def start_line(self) -> int | None:
        return self.finding.start_line if self.moved_to is None else None

    @property
    def side(self) -> Side:
        if self.moved_to is None:
            return self.finding.side
        return "RIGHT" if self.moved_to > 0 else "LEFT"


def kept(finding: Finding, rule: str = "traces", reason: str = "It is on a changed line.") -> Decision:
    return Decision(finding, "kept", rule, reason)


def moved(finding: Finding, place: Place, rule: str, reason: str) -> Decision:
    return Decision(finding, "moved", rule, reason, place)


def set_aside(finding: Finding, rule: str = "untouched", reason: str = "The change didn't touch its line.") -> Decision:
    return Decision(finding, "set_aside", rule, reason)


def describe(place: Place) -> str:
    return f"line {place}" if place > 0 else f"removed line {-place}"
