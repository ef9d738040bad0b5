"""What a validator says about a finding."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from checkrein.review.findings.finding import Side

Conclusion = Literal["confirmed", "plausible", "refuted"]


class Citation(NamedTuple):
    path: str
    line: int
    quote: str
    side: Side = "RIGHT"


class Validation(NamedTuple):
    id: str
    """The finding's."""
    conclusion: Conclusion
    reason: str = ""
    citations: Sequence[Citation] = ()

    def as_json(self) -> dict[str, Any]:
        citations = [citation._asdict() for citation in self.citations]
        return {"conclusion": self.conclusion, "reason": self.reason, "citations": citations}
