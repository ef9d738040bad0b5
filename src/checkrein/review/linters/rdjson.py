"""Linters' findings in reviewdog's format."""

from collections.abc import Iterator
from typing import Any

from checkrein.review.linters.diagnostic import Diagnostic, Entry, diagnostic, each, last_line
from checkrein.review.linters.levels import as_stated_by

_LEVELS = {None: None, 0: None, "UNKNOWN_SEVERITY": None, 1: "ERROR", 2: "WARNING", 3: "INFO"}
_FIELDS = {"message", "location", "severity", "suggestions", "original_output", "related_locations"}


def is_rdjson_diagnostic(value: dict[str, Any]) -> bool:
    """Whether a lone object is one. Models write `location.range` too, but with fields and levels of their own."""
    location, level = value.get("location"), value.get("severity")
    if not (isinstance(location, dict) and isinstance(location.get("range"), dict) and "path" in location):
        return False
    if not isinstance(location["range"].get("start", {}), dict):
        return False
    if isinstance(value.get("source"), dict) or isinstance(value.get("code"), dict):
        return True
    return value.keys() <= _FIELDS and (level in _LEVELS or level in _LEVELS.values())


def read_rdjson(report: dict[str, Any]) -> Iterator[Entry]:
    default = as_stated_by((report.get("source") or {}).get("name"), report.get("severity"))
    return each(report["diagnostics"], lambda one: [read_rdjson_diagnostic(one, default)])


def read_rdjson_diagnostic(one: dict[str, Any], default_level: Any = None) -> Diagnostic:
    if stray := one.keys() & {"path", "file", "filename", "line"}:
        raise ValueError(f"{stray} would be lost: this is another format with the same wrapper")
    location = one.get("location") or {}
    start, end = ((location.get("range") or {}).get(edge) or {} for edge in ("start", "end"))
    own, default = (_LEVELS.get(level, level) for level in (one.get("severity"), default_level))
    last, rule = last_line(end.get("line"), end.get("column")), (one.get("code") or {}).get("value")
    if location and not location.get("path"):
        raise ValueError("its location has no path")
    return diagnostic(location.get("path"), start.get("line"), last, own or default, rule, one["message"])
