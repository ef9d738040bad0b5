"""Cases in which the change was reviewed before. They go through the rules of a real second push."""

from msgspec.structs import replace

from checkrein.evals.case import Case, Defect
from checkrein.evals.matching import is_near, names_mechanism
from checkrein.evals.recorded import PriorThread, as_diff_bytes, severity_of
from checkrein.review.anchoring.decision import Decision
from checkrein.review.diff.file import Diff
from checkrein.review.diff.parser import parse_diff
from checkrein.review.duplicates import say_the_same
from checkrein.review.findings.finding import Finding
from checkrein.review.rereview.fingerprints import Fingerprints
from checkrein.review.rereview.history import EarlierFinding, Reply, ReviewHistory
from checkrein.review.rereview.reports import apply_history
from checkrein.review.verdict import Report


def history_of(case: Case) -> ReviewHistory | None:
    """As `review history` would have written it. It doesn't say which threads this push fixed."""
    if case.rereview is None:
        return None
    before = parse_diff(as_diff_bytes(case.rereview.prior_diff))
    has_own_scope = case.scope is not None and case.scope.prior_review
    seen = frozenset(() if has_own_scope else Fingerprints(before).seen_keys())
    return ReviewHistory(findings=[_earlier(thread, before) for thread in case.rereview.prior_threads], seen=seen)


def within_scope(report: Report, case: Case) -> Report:
    """Sets aside new advice on the lines that the case's `scope` says an earlier review saw."""
    if (scope := case.scope) is None or not scope.prior_review:
        return report

    def is_seen(finding: Finding) -> bool:
        changed_since = scope.in_scope.get(finding.path or "", ())
        return finding.line is not None and not any(line in finding.lines for line in changed_since)

    return apply_history(report, ReviewHistory(), is_seen=is_seen)[0]


def repeats_an_open_thread(case: Case, decision: Decision) -> bool:
    """A finding that this push didn't fix is neither a new catch nor noise."""
    threads = case.rereview.prior_threads if case.rereview else []
    return any(_repeats(decision, thread) for thread in threads if thread.expect == "keep")


def _repeats(decision: Decision, thread: PriorThread) -> bool:
    if decision.finding.path == thread.path and say_the_same(decision.finding.message, thread.body, on_a_line=True):
        return True
    if not thread.mechanism:
        return False
    defect = Defect(key=thread.key, path=thread.path, mechanism=thread.mechanism)
    return is_near(decision, defect) and names_mechanism(decision, defect)


def _earlier(thread: PriorThread, before: Diff) -> EarlierFinding:
    finding = Finding(thread.key, thread.path, thread.line, severity=severity_of(thread.body), message=thread.body)
    replies = (Reply("the author", thread.author_reply),) if thread.author_reply else ()
    return replace(EarlierFinding.of(finding, before), replies=replies)
