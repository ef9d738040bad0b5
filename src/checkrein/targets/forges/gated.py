"""A review that has passed the gate, in the form in which it is journaled and posted."""

from collections import Counter
from typing import Literal, Self

from pydantic import Field

from checkrein.review.anchoring.decision import Decision
from checkrein.review.diff.file import FileDiff
from checkrein.review.findings.finding import Severity, Side
from checkrein.review.verdict import Report
from checkrein.targets.forges.markers import digest
from checkrein.text import shortened, storable
from checkrein.validation import StrictModel

MAX_REMARKS = 500
_MESSAGES_LENGTH = 500_000
"""Of all remarks together, which keeps a call within the limit on its arguments."""
_LONGEST_MESSAGE = 60_000
_MOST_DOUBTS = 50
_MOST_FILES = 5000


class Remark(StrictModel):
    path: str | None = None
    line: int | None = None
    start_line: int | None = None
    side: Side = "RIGHT"
    severity: Severity
    message: str
    code: str | None = None
    """A digest of the line as it was reviewed, which outlasts a shift of its number."""

    @property
    def where(self) -> str:
        if self.path is None:
            return "the whole change"
        lines = f"{self.start_line}-{self.line}" if self.start_line else self.line
        return self.path + (f":{lines}" if lines else "") + (" (removed)" if lines and self.side == "LEFT" else "")


class Gated(StrictModel):
    verdict: Literal["APPROVE", "REQUEST_CHANGES", "HOLD_FOR_HUMAN"]
    doubts: list[str] = Field(default_factory=list)
    remarks: list[Remark] = Field(default_factory=list)
    """The blocking ones first."""
    left_out: int = 0
    set_aside: int = 0
    files: dict[str, list[str]] | None = None
    """The reviewed diff's files, unless they are too many: by each path's digest, its `_fingerprint`."""

    @classmethod
    def of(cls, report: Report) -> Self:
        posted = sorted(report.posted, key=lambda decision: decision.finding.severity != "blocking")
        kept, files = posted[:MAX_REMARKS], report.diff.files
        is_long = sum(len(one.finding.message[:_LONGEST_MESSAGE]) for one in kept) > _MESSAGES_LENGTH
        longest = _MESSAGES_LENGTH // len(kept) if is_long else _LONGEST_MESSAGE
        doubts = [storable(shortened(doubt, 500)) for doubt in report.doubts[:_MOST_DOUBTS]]
        if (more := len(report.doubts) - len(doubts)) > 0:
            doubts.append(f"There are {more:,} more such doubts.")
        return cls(
            verdict=report.verdict,
            doubts=doubts,
            remarks=[_remark(report, decision, longest) for decision in kept],
            left_out=len(posted) - len(kept),
            set_aside=len(report.decisions) - len(posted),
            files={digest(path): _fingerprint(file) for path, file in files.items()}
            if len(files) <= _MOST_FILES
            else None,
        )

    def covers(self, file: FileDiff) -> bool:
        """Whether the review saw this very change to the file."""
        if self.files is None:
            return True
        seen = self.files.get(digest(file.path))
        return seen is not None and all(a == b or not (a and b) for a, b in zip(seen, _fingerprint(file), strict=False))

    def doubting(self, doubts: list[str]) -> Self:
        verdict = "HOLD_FOR_HUMAN" if doubts and self.verdict == "APPROVE" else self.verdict
        return self.model_copy(update={"verdict": verdict, "doubts": list(dict.fromkeys([*doubts, *self.doubts]))})


def code_digest(text: str | None) -> str | None:
    return None if text is None else digest(text.split())


def _fingerprint(file: FileDiff) -> list[str]:
    """Its net change of lines, which is the same by any diff algorithm, and its new hash. Either may be unknown."""
    net = Counter(file.text_of(line) for line in file.added)
    net.subtract(file.text_of(-line) for line in file.removed)
    lines = digest(sorted((text, count) for text, count in net.items() if count))
    return ["" if file.is_binary else lines, file.new_blob[:7]]


def _remark(report: Report, decision: Decision, longest: int) -> Remark:
    finding, line, start_line, side, text = decision.finding, decision.line, decision.start_line, decision.side, None
    if line is not None:
        file = report.diff.files[str(finding.path)]
        place = line if side == "RIGHT" else file.place_of_old(line)
        if side == "LEFT" and place > 0:  # Its range ends on an unchanged line, which has only a new side.
            place = -max((old for old in file.removed if old <= line), default=line)
            line = -place
        text = file.text_of(place)
    return Remark(
        path=finding.path and storable(finding.path),
        line=line,
        start_line=start_line if start_line != line else None,
        side=side,
        severity=finding.severity,
        message=storable(shortened(finding.message.strip(), longest)),
        code=code_digest(text),
    )
