"""What a validator says about a finding."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

from checkrein.errors import BadInput
from checkrein.review.findings.answers import json_values
from checkrein.review.findings.finding import Finding, Side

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


def read_validation(text: str, finding_id: str) -> Validation:
    """From a validator's answer about one finding. The errors are clauses that say why it can't be used."""
    values, _ = json_values(text.strip())
    if broken := next((value for value in values if isinstance(value, Finding)), None):
        raise BadInput(f"its answer can't be read: {broken.problem}")
    objects = [one for value in values for one in (value if isinstance(value, list) else [value])]
    answers = [one for one in objects if isinstance(one, dict) and one.get("id", finding_id) == finding_id]
    read = [_validation(one, finding_id) for one in answers if "conclusion" in one or "verdict" in one]
    if len({one.conclusion for one in read}) != 1:
        raise BadInput("its answers disagree" if read else "its answer has no JSON object with a conclusion")
    return read[-1]


def _validation(answer: dict[str, Any], finding_id: str) -> Validation:
    written = str(answer.get("conclusion", answer.get("verdict"))).strip().lower()
    conclusion: Conclusion | None = next((one for one in get_args(Conclusion) if one == written), None)
    if conclusion is None:
        raise BadInput(f"its conclusion {written[:40]!r} isn't confirmed, plausible or refuted")
    try:
        citations = [_citation(one) for one in answer.get("citations") or ()]
    except (KeyError, TypeError, ValueError, AttributeError):
        if conclusion == "refuted":
            raise BadInput("each of its citations needs a path, a line and a quote") from None
        citations = []
    return Validation(finding_id, conclusion, str(answer.get("reason") or ""), citations)


def _citation(given: dict[str, Any]) -> Citation:
    side: Side = "LEFT" if str(given.get("side")).upper() == "LEFT" else "RIGHT"
    return Citation(given["path"].strip(), int(str(given["line"])[:10]), given["quote"].strip(), side)
