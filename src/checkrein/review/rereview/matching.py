"""Tells which earlier finding a reviewer is reporting again."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from checkrein.review.anchoring.prose import stems_of
from checkrein.review.duplicates import say_the_same
from checkrein.review.findings.finding import Finding
from checkrein.review.rereview.fingerprints import Fingerprints, place_digest
from checkrein.review.rereview.history import EarlierFinding, wording_digest

_NEAR = 3
"""How many lines apart a reviewer may put two reports of one fault."""
_LEAST_SHARED_WORDS = 2
_LEAST_SHARE = 1 / 3
"""Of the shorter remark's words."""


class Reported(NamedTuple):
    """A finding of the present review, on the lines where the gate put it."""

    finding: Finding
    code: str | None = None
    """The `code_digest` of its last line."""
    validation: Literal["plausible", "refuted"] | None = None


class Located(NamedTuple):
    """An earlier finding in the present diff."""

    earlier: EarlierFinding
    path: str | None
    line: int | None
    """None if its line has been changed or removed, or if it never had one."""

    @property
    def is_gone(self) -> bool:
        return self.line is None and self.earlier.line is not None

    @property
    def lines(self) -> range:
        if self.line is None or self.earlier.line is None:
            return range(0)
        return range(self.line - (self.earlier.line - (self.earlier.start_line or self.earlier.line)), self.line + 1)


def locate(findings: Sequence[EarlierFinding], prints: Fingerprints) -> list[Located]:
    files = prints.diff.files
    renamed = {file.old_path: path for path, file in files.items() if file.old_path}
    located = []
    for one in findings:
        path, line = one.path, None
        if one.path is not None and one.line is not None:
            # A renamed file shows as added if the change itself added it, or rewrote much of it.
            is_still_there = one.path in files and (one.side == "LEFT" or not files[one.path].is_deleted)
            paths = [one.path] if is_still_there else [name for name, file in files.items() if file.is_new]
            paths = [renamed[one.path]] if one.path in renamed else paths
            places = [
                (name, n) for name in paths for n in prints.lines_at(one.place, name, one.side, known_as=one.path)
            ]
            if places:
                path, line = min(places, key=lambda place: abs(place[1] - (one.line or 0)))
            elif one.place == place_digest(one.path, one.side, None):  # The diff never showed its line.
                line = one.line
        located.append(Located(one, renamed.get(path or "", path), line))
    return located


def pair_up(
    reported: dict[int, Reported], candidates: Iterable[Located], *, graver: bool = False
) -> dict[int, Located]:
    """Each earlier finding answers for one reported now, since two lines may have the same text and the same fault.

    A blocking finding is paired with one that didn't block only if `graver` is set.
    """
    by_path: dict[str | None, list[Located]] = {}
    for located in candidates:
        by_path.setdefault(located.path, []).append(located)
    ranked = sorted(
        (closeness, number, located.earlier.id, located)
        for number, one in reported.items()
        for located in by_path.get(one.finding.path, ())
        if (graver or not is_graver(one, located))
        and (closeness := _closeness(one, located)) is not None
        and _says_the_same(one.finding, located.earlier)
    )
    pairs: dict[int, Located] = {}
    taken: set[str] = set()
    for _, number, name, located in ranked:
        if number not in pairs and name not in taken:
            pairs[number] = located
            taken.add(name)
    return pairs


def reworded(
    one: Reported, dismissed: Sequence[Located], still_open: Sequence[Located], *, on_seen_code: bool
) -> Located | None:
    """The dismissed finding that it may be in other words, unless an open one is at least as like it."""
    fits = partial(_may_reword, one, on_seen_code=on_seen_code)
    if not any(map(fits, dismissed)):
        return None
    words = _words(one.finding.message)
    candidates = filter(fits, dismissed if one.validation else [*still_open, *dismissed])
    return max(candidates, key=lambda located: len(words & _words(located.earlier.message)))


def is_graver(one: Reported, located: Located) -> bool:
    return one.finding.severity == "blocking" and located.earlier.severity != "blocking"


def _may_reword(one: Reported, located: Located, *, on_seen_code: bool) -> bool:
    """On the very same lines any words will do. The less its place says, the more its words must."""
    finding, earlier = one.finding, located.earlier
    # A linter never rewords, and waving away a nit mustn't let a real fault on that line through.
    if finding.path != located.path or finding.from_linter or earlier.from_linter or is_graver(one, located):
        return False
    distance = _distance(finding, located)
    are_short = max(len(finding.lines), len(located.lines)) <= _NEAR + 1
    if distance == 0 and (finding.line == located.line or are_short):
        return True
    now, before = _words(finding.message), _words(earlier.message)
    shared = len(now & before)
    # Any two long remarks about one file share a few words.
    is_alike = shared >= _LEAST_SHARE * min(len(now), len(before))
    if distance is None:
        return None in (finding.line, located.line) and shared > _LEAST_SHARED_WORDS and is_alike
    return distance <= _NEAR and shared >= _LEAST_SHARED_WORDS and (on_seen_code or is_alike)


def _words(message: str) -> frozenset[str]:
    return stems_of(message[:4000])


def _closeness(one: Reported, located: Located) -> tuple[int, int] | None:
    """Lower is closer. None if the two can't be about the same place."""
    finding, earlier = one.finding, located.earlier
    apart = abs((finding.line or 0) - (located.line or earlier.line or 0))
    is_same_kind = (finding.line is None) == (earlier.line is None)
    if is_same_kind and place_digest(earlier.path, finding.side, one.code) == earlier.place:
        return 0, apart
    if finding.line is None or earlier.line is None:
        return None
    if located.is_gone:  # The line was edited, and may still have the fault.
        return (2, apart) if apart <= _NEAR or not finding.from_linter else None
    distance = _distance(finding, located)
    return (1, apart) if distance is not None and distance <= _NEAR and not finding.from_linter else None


def _distance(finding: Finding, located: Located) -> int | None:
    if not (finding.lines and located.lines) or finding.side != located.earlier.side:
        return None
    return max(0, finding.lines[0] - located.lines[-1], located.lines[0] - finding.lines[-1])


def _says_the_same(finding: Finding, earlier: EarlierFinding) -> bool:
    return earlier.wording == wording_digest(finding.message) or say_the_same(
        earlier.message, finding.message, on_a_line=finding.line is not None
    )
