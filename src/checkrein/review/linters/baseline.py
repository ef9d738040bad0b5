"""Tells a linter's new findings from those that it also reports on the base."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import cache

from checkrein.errors import BadInput
from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.checkout import Checkout
from checkrein.review.diff.file import Diff
from checkrein.review.findings.finding import Finding
from checkrein.review.findings.reader import Source, read_findings
from checkrein.review.paths import Paths

# What differs between two runs although the finding is the same: other lines' numbers, and the checkout's folder.
_INCIDENTAL = re.compile(r"(?<=\bline )\d+|(?<=\blines )\d+(?:-\d+)?|(?<=[:\[])\d+|(?<![\w.])/(?:[^\s/'\"]++/)+")


Baselines = Mapping[str | None, Sequence[Finding]]
"""What each linter reports on the base, by its findings' `reviewer`."""


def read_baseline(
    source: Source, blocking_levels: Collection[str], pattern: str | None
) -> tuple[list[Finding] | None, list[str]]:
    """The base's findings, if they can be used, and any notes for the report."""
    if isinstance(source, bytes | str) and not source.strip():
        return [], ["The base's findings are empty, so it is taken to have none."]
    try:
        findings = read_findings(source, blocking_levels, pattern)
    except BadInput as error:
        raise BadInput(f"In the base's findings: {error.message}") from None
    if problem := next((one.problem for one in findings if one.problem), None):
        return None, [f"The base's findings can't be read, so only findings on changed lines count: {problem}."]
    return findings, []


def ages(
    findings: Sequence[Finding], baselines: Baselines, paths: Paths, diff: Diff, checkout: Checkout
) -> dict[int, bool]:
    """For the index of each linter's finding whose age can be told, whether the base has it too."""
    is_old: dict[int, bool] = {}
    for reviewer, before in baselines.items():
        own = {number: one for number, one in enumerate(findings) if one.from_linter and one.reviewer == reviewer}
        before = [one._replace(path=one.path and _path_now(one.path, paths, checkout)) for one in before]
        is_old |= _already_there(own, before, _CodeLookup(diff, checkout))
    # A file that git doesn't track is in neither version, so nothing in it is the change's.
    is_stray = cache(lambda path: path is not None and path not in diff.files and checkout.is_untracked(path))
    return {number: old for number, old in is_old.items() if old or not is_stray(findings[number].path)}


def _path_now(written: str, paths: Paths, checkout: Checkout) -> str:
    located = paths.settled(paths.locate(written, from_linter=True))
    if located.file is None and checkout.is_untracked(located.path):  # The base may be checked out inside the root.
        return (paths.by_ending(written) or located).path
    return located.path


def _already_there(findings: Mapping[int, Finding], before: Sequence[Finding], lines: "_CodeLookup") -> dict[int, bool]:
    """Each of the base's findings accounts for one of the change's, so a second copy of an old fault is new."""
    left, unmatched = list(before), dict(findings)
    left = _cancel(unmatched, left, lines.place_now, lambda one: (one.path, _first_line(one)))
    # The diff shows code that was moved or indented as removed in one place and added in another.
    left = _cancel(
        unmatched, left, lambda one: (one.path, lines.code_before(one)), lambda one: (one.path, lines.code(one))
    )
    left = _cancel(unmatched, left, lines.removed_code, lines.added_code)
    # Linters put a fault of the whole file, such as a missing shebang, on whichever line comes first.
    _cancel(unmatched, [one for one in left if _at_top(one) and not lines.is_rewritten(one)], _at_top, _at_top)
    # A command that prints a saved report says the same of both versions, and so tells nothing about either.
    is_same_report = list(map(_as_printed, findings.values())) == list(map(_as_printed, before))
    return {number: number not in unmatched for number in findings if not (is_same_report and number in unmatched)}


def _cancel(
    findings: dict[int, Finding],
    before: Sequence[Finding],
    key_before: Callable[[Finding], Hashable],
    key_now: Callable[[Finding], Hashable],
) -> list[Finding]:
    """Takes out of `findings` those that match one of `before`, and gives the rest of `before`."""
    if not (findings and before):
        return list(before)
    waiting: dict[Hashable, list[Finding]] = defaultdict(list)
    for one in before:
        waiting[_wording(one), key_before(one)].append(one)
    for number, finding in list(findings.items()):
        if (key := key_now(finding)) and (twins := waiting.get((_wording(finding), key))):
            twins.pop()
            del findings[number]
    return [one for twins in waiting.values() for one in twins]


class _CodeLookup:
    def __init__(self, diff: Diff, checkout: Checkout) -> None:
        self._files = diff.files
        self._changed = cache(lambda path: ChangedFile(diff.files[path], checkout))

    def place_now(self, old: Finding) -> tuple[str | None, int | None]:
        """Its line is negative if the change removed it."""
        line, file = _first_line(old), self._files.get(old.path or "")
        return old.path, file.place_of_old(line) if file and line else line

    def code(self, finding: Finding) -> Hashable:
        return self._text(finding.path, _first_line(finding))

    def code_before(self, old: Finding) -> Hashable:
        return self._text(*self.place_now(old))

    def removed_code(self, old: Finding) -> Hashable:
        return self.code_before(old) if (self.place_now(old)[1] or 0) < 0 else None

    def added_code(self, finding: Finding) -> Hashable:
        is_changed = finding.path in self._files and self._changed(finding.path).traces(finding)
        return self.code(finding) if is_changed else None

    def is_rewritten(self, old: Finding) -> bool:
        """Its line is removed, and an added one stands in its place."""
        path, place = self.place_now(old)
        file = self._files.get(path or "")
        return bool(file and place and place < 0 and file.gap_of(-place) not in file.pure_gaps)

    def _text(self, path: str | None, place: int | None) -> Hashable:
        """The line's code or, where that isn't known, its number."""
        text = self._changed(path).text(place) if path in self._files and place else ""
        return "".join(text.split()) or (path, place)


def _first_line(finding: Finding) -> int | None:
    return finding.start_line or finding.line


def _at_top(finding: Finding) -> Hashable:
    return finding.path if _first_line(finding) == 1 else None


def _wording(finding: Finding) -> tuple[str, str]:
    return finding.severity, _INCIDENTAL.sub("", " ".join(finding.message.split()))


def _as_printed(finding: Finding) -> Hashable:
    return finding.path, finding.line, finding.message
