"""Linters' findings and their levels, and the JSON of reviewdog (rdjson) and of ruff."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

from checkrein.review.findings.finding import Finding, Severity, unreadable

LEVELS = ("error", "warning", "note")

_LEVEL_WORDS = {
    **dict.fromkeys(("error", "fatal error", "fatal"), "error"),
    **dict.fromkeys(("warning", "warn"), "warning"),
    **dict.fromkeys(("note", "info", "information", "hint", "none"), "note"),
}
_SYNTAX_ERROR = re.compile(r"\[?(?:invalid-syntax|SyntaxError|E999)\b")
_RDJSON_LEVELS = {None: None, 0: None, "UNKNOWN_SEVERITY": None, 1: "ERROR", 2: "WARNING", 3: "INFO"}
_RDJSON_FIELDS = {"message", "location", "severity", "suggestions", "original_output", "related_locations"}


def is_diagnostic(value: dict[str, Any]) -> bool:
    """Whether a lone object is rdjson's. Models write `location.range` too, but with fields and levels of their own."""
    location, level = value.get("location"), value.get("severity")
    if not (isinstance(location, dict) and isinstance(location.get("range"), dict) and "path" in location):
        return False
    if not isinstance(location["range"].get("start", {}), dict):
        return False
    if isinstance(value.get("source"), dict) or isinstance(value.get("code"), dict):
        return True
    return value.keys() <= _RDJSON_FIELDS and (level in _RDJSON_LEVELS or level in _RDJSON_LEVELS.values())


def is_from_ruff(value: dict[str, Any]) -> bool:
    location = value.get("location")
    return isinstance(location, dict) and "row" in location and "filename" in value and "code" in value


class Linters:
    def __init__(self, blocking_levels: Collection[str]) -> None:
        self._blocking_levels = blocking_levels

    def rdjson(self, report: dict[str, Any]) -> Iterator[Finding]:
        return each(report["diagnostics"], lambda diagnostic: [self.diagnostic(diagnostic, report.get("severity"))])

    def diagnostic(self, diagnostic: dict[str, Any], default_level: Any = None) -> Finding:
        location = diagnostic.get("location") or {}
        start, end = ((location.get("range") or {}).get(edge) or {} for edge in ("start", "end"))
        own, default = (_RDJSON_LEVELS.get(level, level) for level in (diagnostic.get("severity"), default_level))
        message = with_rule((diagnostic.get("code") or {}).get("value"), diagnostic["message"])
        level = own or (None if _SYNTAX_ERROR.match(message) else default)
        last = last_line(end.get("line"), end.get("column"))
        return self.finding(location.get("path"), start.get("line"), last, level, message)

    def ruff(self, violation: dict[str, Any]) -> Finding:
        end = violation.get("end_location") or {}
        # In a notebook, rows are counted within a cell.
        first = None if violation.get("cell") else violation["location"]["row"]
        last = last_line(end.get("row"), end.get("column"))
        message = with_rule(violation["code"], violation["message"])
        return self.finding(violation["filename"], first, last, violation.get("severity"), message)

    def finding(self, path: str | None, first: int | None, last: int | None, level: object, message: str) -> Finding:
        if not (
            isinstance(path, str | None) and all(isinstance(n, int | None) and (n or 0) >= 0 for n in (first, last))
        ):
            raise TypeError
        written = str(level) if level else "error" if _SYNTAX_ERROR.match(message) else "warning"
        last = max(first, last or 0) if first else None
        return Finding(
            path=path or None,
            line=last if path else None,
            start_line=first if path and first and first != last else None,
            severity=self._severity(written),
            written_severity=written,
            message=message,
            from_linter=True,
        )

    def _severity(self, written: str) -> Severity:
        level = _LEVEL_WORDS.get(written.lower())
        return "unknown" if level is None else "blocking" if level in self._blocking_levels else "advisory"


def each(items: object, read: Callable[[Any], list[Finding]]) -> Iterator[Finding]:
    if not isinstance(items, list):
        yield unreadable("the linter's report has no list of results")
        return
    for item in items:
        try:
            yield from read(item)
        except (KeyError, IndexError, TypeError, AttributeError, ValueError):
            yield unreadable("it isn't in the form of its linter's report", str(item))


def with_rule(rule: object, message: str) -> str:
    return f"{rule} {message.strip()}" if rule else message.strip()


def last_line(end_line: int | None, end_column: int | None) -> int | None:
    # The end is exclusive, so a range that ends at a line's first column doesn't touch that line.
    return end_line - 1 if end_line and end_column == 1 else end_line


def levels_down_to(lowest: str) -> tuple[str, ...]:
    return LEVELS[: LEVELS.index(lowest) + 1]
