"""The verdict, computed from what became of each finding."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple, get_args

from checkrein.review.anchoring.decision import Decision
from checkrein.review.diff.file import Diff
from checkrein.review.findings.earlier import FollowUp
from checkrein.review.findings.validations import Validation
from checkrein.text import listed

Verdict = Literal["APPROVE", "REQUEST_CHANGES", "HOLD_FOR_HUMAN"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)

_MOST_NAMED = 20
_EXIT_STATUSES: dict[Verdict, int] = {"APPROVE": 0, "REQUEST_CHANGES": 1, "HOLD_FOR_HUMAN": 3}


class Report(NamedTuple):
    verdict: Verdict
    reasons: list[str]
    warnings: list[str]
    decisions: list[Decision]
    """One for each finding, in the order in which they came."""
    diff: Diff
    doubts: Sequence[str] = ()
    """The reasons that a person should look into, whatever the verdict."""
    gaps: Sequence[str] = ()
    """The doubts that say what went unreviewed."""
    notes: Sequence[str] = ()
    """The warnings that cast no doubt on the verdict."""
    excluded: Sequence[str] = ()
    """The changed files that were left out of the review on purpose."""
    validations: Mapping[str, Validation] = MappingProxyType({})
    """The validator's answers that counted, by their findings' ids."""
    finished: Sequence[str] = ()
    """The reviewers that did all their work, in a review that Checkrein ran."""
    earlier_answers: Mapping[str, FollowUp] = MappingProxyType({})
    """What was said of earlier reviews' findings, by their ids."""

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUSES[self.verdict]

    @property
    def posted(self) -> list[Decision]:
        return [decision for decision in self.decisions if decision.is_posted]


def location(decision: Decision) -> str:
    if decision.finding.path is None:
        return "the whole change"
    if decision.line is None:
        return decision.finding.path
    lines = f"{decision.start_line}-{decision.line}" if decision.start_line else str(decision.line)
    return f"{decision.finding.path}:{lines}{' (old side)' if decision.side == 'LEFT' else ''}"


def left_out(report: Report) -> list[str]:
    """The sentence that names the excluded files, if there are any."""
    return [f"Left out, as excluded or generated: {listed(report.excluded, _MOST_NAMED)}."] if report.excluded else []


def judge(diff: Diff, decisions: list[Decision], notes: Sequence[str] = (), gaps: Sequence[str] = ()) -> Report:
    """`notes` are warnings that cast no doubt on the verdict. `gaps` say what went unreviewed, and do."""
    blocking = [one for one in decisions if one.finding.severity == "blocking"]
    blockers = [f"{one.finding.id} blocks, at {location(one)}." for one in blocking if one.is_posted]
    unread = [*gaps, *diff.warnings, *filter(None, map(_reading_doubt, decisions))]
    if not diff.files and not diff.warnings and any(not one.finding.from_linter for one in blocking):
        unread.append("The diff is empty, yet the reviewer has blocking findings: it may have seen another change.")
    doubts = unread + [
        f"{one.finding.id} would block, at {location(one)}, but couldn't be placed. {one.reason}"
        for one in blocking
        if one.rule in ("ambiguous", "unknown_path")
    ]
    verdict: Verdict = "REQUEST_CHANGES" if blockers else "HOLD_FOR_HUMAN" if doubts else "APPROVE"
    reasons = blockers + doubts or ["No blocking finding is about this change."]
    return Report(verdict, reasons, [*unread, *notes], decisions, diff, doubts, gaps, notes)


def judge_again(
    report: Report, decisions: list[Decision] | None = None, notes: Sequence[str] = (), gaps: Sequence[str] = ()
) -> Report:
    """The verdict with other decisions, or with more notes or gaps."""
    decisions = report.decisions if decisions is None else decisions
    judged = judge(report.diff, decisions, [*report.notes, *notes], [*report.gaps, *gaps])
    own = ("excluded", "validations", "finished", "earlier_answers")
    return judged._replace(**{name: getattr(report, name) for name in own})


def _reading_doubt(decision: Decision) -> str | None:
    finding = decision.finding
    if finding.problem is not None:
        return f"{finding.id} can't be read: {finding.problem}."
    if finding.severity != "unknown" or decision.rule in ("refuted", "excluded"):
        return None
    written = finding.written_severity
    has = "no severity" if written is None else f"the unknown severity {written[:40]!r}"
    return f"{finding.id} has {has}. Use blocking or advisory."
