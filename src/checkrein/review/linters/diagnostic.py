"""What a linter says about one place, whatever its format."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from checkrein.review.findings.finding import Finding, Severity, unreadable
from checkrein.review.linters.levels import level_by_rule, level_named


class Diagnostic(NamedTuple):
    path: str | None
    first: int | None
    last: int | None
    level: str | None
    """As the linter wrote it."""
    message: str
    """With its rule, if it has one."""

    def as_finding(self, blocking_levels: Collection[str]) -> Finding:
        if self.first and not self.path:
            return unreadable("it has a line, but no file", self.message)
        written = level_by_rule(self.path or "", self.message, self.level)
        level = level_named(written)
        severity: Severity = "unknown" if level is None else "blocking" if level in blocking_levels else "advisory"
        last = max(self.first, self.last or 0) if self.first else None
        return Finding(
            path=self.path or None,
            line=last,
            start_line=self.first if self.first and self.first != last else None,
            severity=severity,
            written_severity=written,
            message=self.message,
            from_linter=True,
        )


Entry = Diagnostic | Finding
"""What a reader yields. Whatever it can't read is a finding with a problem."""


def diagnostic(path: Any, first: Any, last: Any, level: Any, rule: Any, message: Any) -> Diagnostic:
    """From the fields of a report, which may be of any type."""
    if not (isinstance(path, str | None) and all(isinstance(n, int | None) and (n or 0) >= 0 for n in (first, last))):
        raise TypeError
    return Diagnostic(path, first, last, str(level) if level else None, f"{rule or ''} {message.strip()}".lstrip())


def each(items: object, read: Callable[[Any], Iterable[Entry]]) -> Iterator[Entry]:
    if not isinstance(items, list):
        yield unreadable("the linter's report has no list of results")
        return
    for item in items:
        try:
            yield from read(item)
        except (KeyError, IndexError, TypeError, AttributeError, ValueError):
            yield unreadable("it isn't in the form of its linter's report", str(item))


def last_line(end_line: int | None, end_column: int | None) -> int | None:
    # The end is exclusive, so a range that ends at a line's first column doesn't touch that line.
    return end_line - 1 if end_line and end_column == 1 else end_line
