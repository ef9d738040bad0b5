"""Decides what is open, fixed and dismissed after another review, and so what blocks."""

from collections.abc import Callable, Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Literal, NamedTuple

from msgspec.structs import replace

from checkrein.review.findings.earlier import FollowUp
from checkrein.review.findings.finding import Finding
from checkrein.review.rereview.fingerprints import Fingerprints, code_digest, differs, place_digest
from checkrein.review.rereview.history import EarlierFinding, ReviewHistory
from checkrein.review.rereview.matching import Located, Reported, locate, pair_up, reworded

Disposition = Literal["new", "repeat", "dismissed", "already_seen", "refuted"]


class Run(NamedTuple):
    """What the present review's silence about a finding is worth."""

    is_complete: bool = True
    """Every reviewer finished, and nothing went unread."""
    finished: Collection[str] = ()
    """The reviewers that finished, where their names are known."""
    answers: Mapping[str, FollowUp] = MappingProxyType({})
    """By the earlier findings' ids."""


class Fate(NamedTuple):
    """Of a finding that is reported now."""

    disposition: Disposition
    earlier: EarlierFinding | None = None


class Rereview(NamedTuple):
    fates: list[Fate]
    """One for each reported finding."""
    earlier: list[EarlierFinding]
    """Each earlier finding, with its status and its line as they are now."""


def rereview(
    history: ReviewHistory,
    reported: Sequence[Reported],
    prints: Fingerprints,
    run: Run,
    is_seen: Callable[[Finding], bool] | None = None,
) -> Rereview:
    """`is_seen` tells which code an earlier review saw, in place of the history's own record."""

    def was_seen(finding: Finding) -> bool:
        return is_seen(finding) if is_seen else prints.was_seen(history.seen, finding.path, finding.side, finding.lines)

    located = locate(history.findings, prints)
    still_open = [one for one in located if one.earlier.is_open]
    dismissed = [one for one in located if one.earlier.is_dismissed]
    left = dict(enumerate(reported))
    pairs = pair_up(left, still_open)
    claimed = {one.earlier.id for one in pairs.values()}
    unclaimed = [one for one in still_open if one.earlier.id not in claimed]
    left = {number: one for number, one in left.items() if number not in pairs}
    pairs |= pair_up(left, dismissed, graver=True)
    for number in sorted(left.keys() - pairs.keys()):
        if found := reworded(left[number], dismissed, unclaimed, on_seen_code=was_seen(left[number].finding)):
            pairs[number] = found
            unclaimed = [one for one in unclaimed if one is not found]

    again = {one.earlier.id: reported[number] for number, one in pairs.items()}
    earlier = {one.earlier.id: _updated(one, again.get(one.earlier.id), prints, run) for one in located}
    fates = []
    for number, one in enumerate(reported):
        finding, twin = one.finding, earlier[pairs[number].earlier.id] if number in pairs else None
        if one.validation == "refuted":
            fates.append(Fate("refuted", twin))
        elif twin is not None:
            fates.append(Fate("dismissed" if twin.is_dismissed else "repeat", twin))
        elif finding.severity == "advisory" and was_seen(finding):
            fates.append(Fate("already_seen"))
        else:
            fates.append(Fate("new"))
    return Rereview(fates, list(earlier.values()))


def _updated(located: Located, again: Reported | None, prints: Fingerprints, run: Run) -> EarlierFinding:
    before = located.earlier
    if before.is_closed:
        return before
    now = _moved(located, prints)
    answer = again.validation if again else run.answers.get(before.id)
    if before.is_dismissed:
        # People also resolve the threads that they have fixed.
        may_be_fixed = before.status == "open" and not before.is_turned_down and located.is_gone and not again
        is_newly_fixed = may_be_fixed and _is_fixed(located, prints, run)
        return replace(now, status="fixed" if is_newly_fixed else "dismissed")
    if answer == "refuted":
        return replace(now, status="refuted")
    if again is None and answer not in ("stands", "plausible"):
        return replace(now, status="fixed" if _is_fixed(located, prints, run) else "open")
    if again is not None and again.finding.severity != "blocking" and not again.validation:
        if not (before.from_linter or before.severity != "blocking" or _file_has_changed(located, prints)):
            return replace(now, status="open")  # A milder word for the same code lifts no more than silence does.
        now = replace(now, severity=again.finding.severity)
    if again is not None:
        found = again.finding
        place = place_digest(found.path, found.side, again.code)
        now = replace(now, path=found.path, line=found.line, start_line=found.start_line, side=found.side, place=place)
        if before.from_linter and found.from_linter:  # A linter is named after its command, which may have been edited.
            now = replace(now, reviewer=found.reviewer)
    return replace(
        now,
        status="open",
        severity="advisory" if answer == "plausible" else now.severity,
        file_version=prints.file_version(located.path),
        change_version=prints.version,
    )


def _moved(located: Located, prints: Fingerprints) -> EarlierFinding:
    earlier, lines = located.earlier, located.lines
    if not lines:
        return earlier
    if located.path != earlier.path:
        text = prints.diff.files[str(located.path)].text_of(lines[-1] if earlier.side == "RIGHT" else -lines[-1])
        earlier = replace(earlier, path=located.path, place=place_digest(located.path, earlier.side, code_digest(text)))
    return replace(earlier, line=lines[-1], start_line=max(1, lines[0]) if len(lines) > 1 else None)


def _is_fixed(located: Located, prints: Fingerprints, run: Run) -> bool:
    """Of a finding that wasn't reported again."""
    earlier = located.earlier
    answer = run.answers.get(earlier.id)
    if earlier.from_linter:
        names_are_known = bool(run.finished and earlier.reviewer)
        if earlier.reviewer in run.finished if names_are_known else run.is_complete:
            return True
    elif answer == "gone":
        # The fix may be in another file. But replies can talk a model into anything, so the code must have changed.
        return earlier.severity != "blocking" or earlier.change_version != prints.version
    if answer == "stands" or not run.is_complete or not _file_has_changed(located, prints):
        return False
    # Reviewers often pass over a nit the second time, so it stays open until its own line changes.
    return earlier.severity == "blocking" or located.line is None


def _file_has_changed(located: Located, prints: Fingerprints) -> bool:
    return differs(located.earlier.file_version, prints.file_version(located.path))
