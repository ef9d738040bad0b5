"""What a case records of a review: the findings, the validator's answers, and the review before it."""

import re
from typing import Annotated, Any, Literal

import msgspec

from checkrein.review.findings.finding import Severity, Side
from checkrein.review.findings.validations import Citation, Conclusion, Validation


def severity_of(label: str) -> Severity:
    """Of a conventional comment's label, such as `issue (blocking)`, or of a comment that starts with one."""
    return "blocking" if re.match(r"[^(:\n]*\((?:[^)]*, *)?blocking\b", label.strip(), re.IGNORECASE) else "advisory"


class RecordedFinding(msgspec.Struct, rename="camel"):
    finding: dict[str, Any]
    label_override: str | None = None

    @property
    def as_given(self) -> dict[str, Any]:
        return self.finding | ({"severity": severity_of(self.label_override)} if self.label_override else {})


class _Citation(msgspec.Struct):
    path: str
    line: int
    quote: str
    side: Side = "RIGHT"


class RecordedValidation(msgspec.Struct):
    id: str
    verification: Conclusion
    reason: str = ""
    citations: list[_Citation] | None = None
    """None if they weren't recorded. The answer is then taken on trust."""

    @property
    def as_given(self) -> Validation:
        citations = [Citation(*msgspec.structs.astuple(one)) for one in self.citations or ()]
        return Validation(self.id, self.verification, self.reason, citations)


class PolicyConflict(msgspec.Struct):
    policy: str
    detail: str = ""


class Scope(msgspec.Struct, rename="camel"):
    prior_review: bool = False
    in_scope: dict[str, list[int]] = {}
    """By path, the lines that have changed since that review."""


class PriorThread(msgspec.Struct, rename="camel", kw_only=True):
    key: str
    path: str | None = None
    line: Annotated[int, msgspec.Meta(ge=1)] | None = None
    body: str
    author_reply: str | None = None
    expect: Literal["resolve", "keep"]
    """Whether this push fixed it."""
    mechanism: list[str] = []


class Rereview(msgspec.Struct, rename="camel"):
    prior_diff: str = ""
    prior_threads: list[PriorThread] = []

    def __post_init__(self) -> None:
        if len({thread.key for thread in self.prior_threads}) < len(self.prior_threads):
            raise ValueError("two of priorThreads have one key")


def as_diff_bytes(diff: str) -> bytes:
    """In a JSON string, a missing last line break is no sign of a cut."""
    return diff.removesuffix("\n").encode(errors="replace") + b"\n"
