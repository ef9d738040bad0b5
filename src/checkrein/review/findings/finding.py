"""One remark of a reviewer, whatever form it came in."""

from typing import Literal, NamedTuple

Side = Literal["RIGHT", "LEFT"]
Severity = Literal["blocking", "advisory", "unknown"]


class Finding(NamedTuple):
    id: str = ""
    path: str | None = None
    """None if it is about the whole change."""
    line: int | None = None
    """The last line of its range. None if it is about the file."""
    start_line: int | None = None
    side: Side = "RIGHT"
    severity: Severity = "unknown"
    message: str = ""
    quote: str | None = None
    from_linter: bool = False
    """Its lines are exact, so it is never moved."""
    problem: str | None = None
    """Why it couldn't be read."""
    written_severity: str | None = None
    reviewer: str | None = None
    """Who made it, in a review that Checkrein ran."""
    replacement: str | None = None
    """The code that the reviewer would put in place of its quote."""
    failure_scenario: str | None = None
    """How it would go wrong, if the reviewer gives that apart from its message."""

    @property
    def lines(self) -> range:
        return range(0) if self.line is None else range(self.start_line or self.line, self.line + 1)


def unreadable(problem: str, excerpt: str = "") -> Finding:
    return Finding(problem=problem, message=excerpt[:300])
