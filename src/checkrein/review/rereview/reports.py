"""Applies a change's history to a gated review."""

from collections.abc import Callable, Collection, Mapping

from checkrein.review.anchoring.decision import Decision, kept
from checkrein.review.findings.earlier import FollowUp
from checkrein.review.findings.finding import Finding
from checkrein.review.rereview.fingerprints import Fingerprints, code_digest, shown_place
from checkrein.review.rereview.history import EarlierFinding, ReviewHistory, wording_digest
from checkrein.review.rereview.matching import Reported, locate
from checkrein.review.rereview.rules import Fate, Rereview, Run, rereview
from checkrein.review.verdict import Report, judge_again

CARRIED = "earlier/"
"""Starts the id of a finding that is in the report only because an earlier review found it."""
HISTORY_RULES = ("dismissed", "already_seen")


def apply_history(
    report: Report,
    history: ReviewHistory,
    *,
    answers: Mapping[str, FollowUp] | None = None,
    finished: Collection[str] = (),
    is_seen: Callable[[Finding], bool] | None = None,
) -> tuple[Report, list[EarlierFinding]]:
    """Sets aside what was dismissed and new advice on code already seen, and adds the earlier blocks that remain.

    Also returns the earlier findings with their new status. The other arguments are those of `Run` and `rereview`.
    """
    numbers = [number for number, one in enumerate(report.decisions) if one.is_posted or one.rule == "refuted"]
    reported = [as_reported(report, report.decisions[number]) for number in numbers]
    prints = Fingerprints(report.diff)
    standing = _still_linted(report, history, prints)
    run = Run(not report.doubts, finished, {**(answers or {}), **standing})
    outcome = rereview(history, reported, prints, run, is_seen)
    decisions = list(report.decisions)
    for number, fate in zip(numbers, outcome.fates, strict=True):
        decisions[number] = _decided(decisions[number], fate)
    decisions += [_carried(one, report) for one in _blocks_not_reported(outcome, reported)]
    report = report._replace(earlier_answers={**report.earlier_answers, **standing})
    return judge_again(report, decisions), outcome.earlier


def as_reported(report: Report, decision: Decision) -> Reported:
    finding, line, text = decision.finding, decision.line, None
    if line is not None and (file := report.diff.files.get(finding.path or "")) is not None:
        place = shown_place(file, decision.side, line)
        line, text = abs(place), file.text_of(place)
    start_line = decision.start_line if line and decision.start_line and decision.start_line < line else None
    placed = finding._replace(line=line, start_line=start_line, side=decision.side)
    if decision.rule == "refuted":
        return Reported(placed, code_digest(text), "refuted")
    validation = report.validations.get(finding.id)
    return Reported(
        placed, code_digest(text), "plausible" if validation and validation.conclusion == "plausible" else None
    )


def _still_linted(report: Report, history: ReviewHistory, prints: Fingerprints) -> dict[str, FollowUp]:
    """Without its base, a linter's findings on untouched lines are set aside. That doesn't make them fixed."""
    untouched = (one.finding for one in report.decisions if one.rule in ("untouched", "untouched_file"))
    said = {(one.path, wording_digest(one.message)) for one in untouched if one.from_linter}
    linted = locate([one for one in history.findings if one.from_linter and one.is_open], prints)
    return {one.earlier.id: "stands" for one in linted if not one.is_gone and (one.path, one.earlier.wording) in said}


def _decided(decision: Decision, fate: Fate) -> Decision:
    if fate.disposition == "already_seen":
        reason = "It is advisory, and an earlier review already saw this code."
        return decision._replace(outcome="set_aside", rule="already_seen", reason=reason)
    if fate.disposition == "dismissed" and fate.earlier:
        reason = f"{fate.earlier.dismissed_by} dismissed the earlier finding {fate.earlier.id}, which it repeats."
        return decision._replace(outcome="set_aside", rule="dismissed", reason=reason)
    return decision


def _blocks_not_reported(outcome: Rereview, reported: list[Reported]) -> list[EarlierFinding]:
    fates = zip(outcome.fates, reported, strict=True)
    again = {fate.earlier.id for fate, one in fates if fate.earlier and one.finding.severity == "blocking"}
    return [one for one in outcome.earlier if one.is_open and one.severity == "blocking" and one.id not in again]


def _carried(earlier: EarlierFinding, report: Report) -> Decision:
    finding = Finding(
        id=CARRIED + earlier.id,
        path=earlier.path,
        side=earlier.side,
        severity="blocking",
        message=earlier.message,
        from_linter=earlier.from_linter,
        reviewer=earlier.reviewer,
    )
    path = earlier.path or ""
    if earlier.line in Fingerprints(report.diff).lines_at(earlier.place, path, earlier.side, known_as=path):
        finding = finding._replace(line=earlier.line, start_line=earlier.start_line)
    return kept(finding, "still_open", "An earlier review found it, and it hasn't been fixed or dismissed since.")
