"""A review that has passed the gate, in the form in which it is journaled and posted."""

from collections import Counter
from typing import Literal, Self

from pydantic import Field

from checkrein.review.anchoring.decision import Decision
from checkrein.review.diff.file import FileDiff
from checkrein.review.findings.earlier import FollowUp
from checkrein.review.findings.finding import Finding, Severity, Side
from checkrein.review.rereview.fingerprints import digest
from checkrein.review.rereview.matching import Reported
from checkrein.review.rereview.reports import CARRIED, HISTORY_RULES, as_reported
from checkrein.review.verdict import Report, Verdict
from checkrein.targets.forges.drafting.replacements import exact_lines, replaced_lines
from checkrein.text import shortened, storable
from checkrein.validation import StrictModel

MAX_REMARKS = 500
_MESSAGES_LENGTH = 500_000
"""Of all remarks together, which keeps a call within the limit on its arguments."""
_LONGEST_MESSAGE = 60_000
_LONGEST_REPLACEMENT = 8000
_MOST_DOUBTS = 50
_MOST_FILES = 5000


class GatedFinding(StrictModel):
    path: str | None = None
    line: int | None = None
    start_line: int | None = None
    side: Side = "RIGHT"
    severity: Severity
    message: str
    code: str | None = None
    """A digest of the line as it was reviewed, which outlasts a shift of its number."""
    occurrence: int | None = None
    """If the change made that line, how many of its earlier lines have the same text."""
    reviewer: str | None = None
    from_linter: bool = False
    validation: Literal["plausible", "refuted"] | None = None
    replacement: str | None = None
    replaces: str | None = None
    """A digest of its lines, if its quote is exactly those."""

    @property
    def reported(self) -> Reported:
        fields = ("path", "line", "start_line", "side", "severity", "message", "from_linter", "reviewer")
        return Reported(Finding(**{name: getattr(self, name) for name in fields}), self.code, self.validation)


class GatedReview(StrictModel):
    verdict: Verdict
    """The pull request's history may yet change it."""
    doubts: list[str] = Field(default_factory=list)
    remarks: list[GatedFinding] = Field(default_factory=list)
    """The blocking ones first, and the refuted ones, which can only close an earlier finding, last."""
    left_out: int = 0
    set_aside: int = 0
    files: dict[str, list[str]] | None = None
    """The reviewed diff's files, unless they are too many: by each path's digest, its `_fingerprint`."""
    finished: list[str] = Field(default_factory=list)
    answers: dict[str, FollowUp] = Field(default_factory=dict)
    """These two are as in `Run`."""

    @classmethod
    def of(cls, report: Report) -> Self:
        """What a history file did to the report is left out, since posting goes by the pull request as it is then."""
        own = [one for one in report.decisions if not one.finding.id.startswith(CARRIED)]
        posted = [one for one in own if one.is_posted or one.rule in HISTORY_RULES]
        posted.sort(key=lambda decision: decision.finding.severity != "blocking")
        kept = [*posted, *(one for one in own if one.rule == "refuted")][:MAX_REMARKS]
        is_long = sum(_length(one.finding) for one in kept) > _MESSAGES_LENGTH
        longest = _MESSAGES_LENGTH // len(kept) if is_long else None
        doubts = [storable(shortened(doubt, 500)) for doubt in report.doubts[:_MOST_DOUBTS]]
        if (more := len(report.doubts) - len(doubts)) > 0:
            doubts.append(f"There are {more:,} more such doubts.")
        files = {digest(path): _fingerprint(file) for path, file in report.diff.files.items()}
        files |= {digest(path): [] for path in report.excluded}
        return cls(
            verdict=report.verdict,
            doubts=doubts,
            remarks=[_remark(report, decision, longest) for decision in kept],
            left_out=max(0, len(posted) - len(kept)),
            set_aside=len(own) - len(posted),
            files=files if len(files) <= _MOST_FILES else None,
            finished=[storable(name) for name in report.finished],
            answers=dict(report.earlier_answers),
        )

    def covers(self, file: FileDiff, *, merged: bool = False) -> bool:
        """Whether the review saw this very change to the file. Merging may have brought the base's changes to it."""
        if self.files is None:
            return True
        seen = self.files.get(digest(file.path))
        now = _fingerprint(file)[: 1 if merged and not file.is_binary else 2]
        return seen is not None and all(a == b or not (a and b) for a, b in zip(seen, now, strict=False))

    def doubting(self, doubts: list[str]) -> Self:
        return self.model_copy(update={"doubts": list(dict.fromkeys([*doubts, *self.doubts]))})


def _fingerprint(file: FileDiff) -> list[str]:
    """Its net change of lines, which is the same by any diff algorithm, and its new hash. Either may be unknown."""
    net = Counter(file.text_of(line) for line in file.added)
    net.subtract(file.text_of(-line) for line in file.removed)
    lines = digest(sorted((text, count) for text, count in net.items() if count))
    return ["" if file.is_binary else lines, file.new_blob[:7]]


def _length(finding: Finding) -> int:
    return len(finding.message[:_LONGEST_MESSAGE]) + len((finding.replacement or "")[:_LONGEST_REPLACEMENT])


def _remark(report: Report, decision: Decision, longest: int | None) -> GatedFinding:
    """`longest` is for its message and replacement together."""
    finding, code, validation = as_reported(report, decision)
    file, replaces = report.diff.files.get(finding.path or ""), None
    message = storable(shortened(finding.message.strip(), min(longest or _LONGEST_MESSAGE, _LONGEST_MESSAGE)))
    room = min(_LONGEST_REPLACEMENT, longest - len(message) if longest else _LONGEST_REPLACEMENT)
    replacement = finding.replacement if finding.replacement is not None and len(finding.replacement) <= room else None
    if (
        file
        and replacement is not None
        and replacement == storable(replacement)
        and (lines := replaced_lines(finding, file))
    ):
        finding, code, _ = as_reported(report, _on_lines(decision, lines))
        replaces = digest(exact_lines(file, lines))
    return GatedFinding(
        path=finding.path and storable(finding.path),
        line=finding.line,
        start_line=finding.start_line,
        side=finding.side,
        severity=finding.severity,
        message=message,
        code=code,
        occurrence=_occurrence(file, finding) if file else None,
        reviewer=finding.reviewer and storable(finding.reviewer),
        from_linter=finding.from_linter,
        validation=validation,
        replacement=replacement and storable(replacement).replace("\r\n", "\n").removesuffix("\n"),
        replaces=replaces,
    )


def _on_lines(decision: Decision, lines: range) -> Decision:
    finding = decision.finding._replace(line=lines[-1], start_line=lines[0], side="RIGHT")
    return decision._replace(finding=finding, moved_to=None)


def _occurrence(file: FileDiff, finding: Finding) -> int | None:
    changed, sign = (file.added, 1) if finding.side == "RIGHT" else (file.removed, -1)
    if finding.line is None or finding.line not in changed:
        return None
    text = (file.text_of(sign * finding.line) or "").split()
    return sum((file.text_of(sign * line) or "").split() == text for line in changed[: changed.index(finding.line)])
