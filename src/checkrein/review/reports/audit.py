"""Reads an audit folder back."""

import json
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec

from checkrein.errors import BadInput
from checkrein.review.anchoring.decision import Decision, Outcome
from checkrein.review.diff.parser import MAX_DIFF_BYTES, parse_diff
from checkrein.review.findings.earlier import FollowUp
from checkrein.review.findings.finding import Finding, Severity, Side
from checkrein.review.findings.validations import Citation, Conclusion, Validation
from checkrein.review.verdict import Report, Verdict

Document = TypeVar("Document")


_MAY_BE_OUTSIDE_THE_DIFF = ("new", "still_open")


class _Cited(msgspec.Struct):
    path: str
    line: int
    quote: str
    side: Side


class _Validated(msgspec.Struct):
    conclusion: Conclusion
    reason: str
    citations: list[_Cited]

    def about(self, finding_id: str) -> Validation:
        citations = [Citation(one.path, one.line, one.quote, one.side) for one in self.citations]
        return Validation(finding_id, self.conclusion, self.reason, citations)


class _Decided(msgspec.Struct):
    id: str
    outcome: Outcome
    rule: str
    path: str | None
    line: int | None
    start_line: int | None
    side: Side
    severity: Severity
    from_line: int | None = msgspec.field(name="from")
    from_side: Side | None
    reason: str
    message: str
    quote: str | None
    replacement: str | None = None
    reviewer: str | None = None
    validation: _Validated | None = None

    def decision(self, *, from_linter: bool) -> Decision:
        finding = Finding(
            self.id,
            self.path,
            self.line,
            self.start_line,
            self.side,
            self.severity,
            self.message,
            self.quote,
            from_linter,
            reviewer=self.reviewer,
            replacement=self.replacement,
        )
        if self.outcome != "moved" or self.line is None:
            return Decision(finding, self.outcome, self.rule, self.reason)
        given = finding._replace(line=self.from_line, side=self.from_side or self.side)
        return Decision(given, "moved", self.rule, self.reason, self.line if self.side == "RIGHT" else -self.line)


class _Report(msgspec.Struct):
    verdict: Verdict
    reasons: list[str]
    warnings: list[str]
    findings: list[_Decided]
    excluded: list[str] = []


class _Review(msgspec.Struct):
    commit: str | None
    doubts: list[str]
    files: list[str]
    from_linters: set[int]
    """Indexes into the report's findings."""
    gaps: list[str] = []
    notes: list[str] = []
    finished: list[str] = []
    earlier_answers: dict[str, FollowUp] = {}


class Audit(NamedTuple):
    report: Report
    commit: str | None
    diff: bytes


def read_audit(folder: Path) -> Audit:
    written, review = _document(folder / "report.json", _Report), _document(folder / "review.json", _Review)
    diff = _read(folder / "change.diff")
    parsed = parse_diff(diff)
    if len(review.files) == len(parsed.files):  # The gate may have found their true paths in the checkout.
        parsed = parsed._replace(files=dict(zip(review.files, parsed.files.values(), strict=True)))
    decisions = [one.decision(from_linter=index in review.from_linters) for index, one in enumerate(written.findings)]
    in_the_diff = (one for one in decisions if one.is_posted and one.rule not in _MAY_BE_OUTSIDE_THE_DIFF)
    if stray := {one.finding.path for one in in_the_diff if one.finding.path or one.line} - set(parsed.files):
        raise BadInput(f"In {folder}, report.json isn't about change.diff, which has no file {min(map(str, stray))}.")
    report = Report(written.verdict, written.reasons, written.warnings, decisions, parsed, review.doubts)
    report = report._replace(
        gaps=review.gaps,
        notes=review.notes,
        excluded=written.excluded,
        validations={one.id: one.validation.about(one.id) for one in written.findings if one.validation},
        finished=review.finished,
        earlier_answers=review.earlier_answers,
    )
    return Audit(report, review.commit, diff)


def _document(path: Path, form: type[Document]) -> Document:
    try:
        return msgspec.convert(json.loads(_read(path)), form)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise BadInput(f"{path} isn't as the review gate writes it: {error}.") from None


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_DIFF_BYTES + 1)
    except OSError as error:
        advice = "An audit folder is what review gate or review run writes with --out."
        raise BadInput(f"{path} can't be read: {error.strerror}. {advice}") from None
