"""Runs a review's stages on a case, with its records in place of the reviewers and the validator."""

from collections.abc import Sequence
from typing import Any

from checkrein.evals.case import Case
from checkrein.evals.corpus import Stored
from checkrein.evals.later_review import history_of, within_scope
from checkrein.evals.trees import checkout_of
from checkrein.review.anchoring.decision import kept, set_aside
from checkrein.review.diff.file import Diff, FileDiff
from checkrein.review.findings.earlier import FollowUp
from checkrein.review.findings.reader import read_findings
from checkrein.review.gate import gate_review
from checkrein.review.rereview.reports import apply_history
from checkrein.review.validation import apply_validations
from checkrein.review.verdict import Report, judge, judge_again

_OPTIONAL_DIMENSIONS = ("patternTriage",)
"""It only sorts the files for the others, so nothing goes unreviewed without it."""


def recorded_review(stored: Stored, anchoring: str) -> Report:
    case, checkout = stored.case, checkout_of(stored.tree, stored.case.file_line_counts)
    findings = [recorded.as_given for recorded in case.findings]
    report = gate_review(case.diff_bytes, findings, root=checkout, anchoring=anchoring) if case.diff else None
    report = _with_recorded_doubts(report or _taken_as_placed(findings), case)
    for is_cited in (True, False):
        answers = [one.as_given for one in case.validation if (one.citations is not None) == is_cited]
        report = apply_validations(report, answers, root=checkout, check_citations=is_cited)
    if case.rereview and (history := history_of(case)):
        said: dict[str, FollowUp] = {
            thread.key: "stands" if thread.expect == "keep" else "gone" for thread in case.rereview.prior_threads
        }
        report, _ = apply_history(report, history, answers=said)
    return within_scope(report, case)


def _taken_as_placed(given: Sequence[dict[str, Any]]) -> Report:
    findings = read_findings(list(given), ("error",))
    decisions = [
        set_aside(one, "unreadable", f"It can't be read: {one.problem}.")
        if one.problem
        else kept(one, "no_diff", "The case has no diff, so its place is taken as recorded.")
        for one in findings
    ]
    return judge(Diff({one.path or "": FileDiff() for one in findings}, []), decisions)


def _with_recorded_doubts(report: Report, case: Case) -> Report:
    notes, gaps = list[str](), list[str]()
    for name, state in case.dimensions.items():
        if state == "unavailable":
            (notes if name in _OPTIONAL_DIMENSIONS else gaps).append(f"The review of {name} was unavailable.")
    gaps += [f"A person must settle a conflict of policy: {one.policy}. {one.detail}" for one in case.policy_conflicts]
    return judge_again(report, notes=notes, gaps=[gap.strip() for gap in gaps])
