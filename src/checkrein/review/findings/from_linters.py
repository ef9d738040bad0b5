"""Linters' findings: SARIF, rdjson, and lines of text."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

from checkrein.review.findings.finding import Finding, unreadable

LEVELS = ("error", "warning", "note")

_LEVEL_WORDS = {
    "error": "error",
    "fatal error": "error",
    "fatal": "error",
    "note": "note",
    "info": "note",
    "none": "note",
}
_PATH = r"(?P<path>(?:[A-Za-z]:)?[^\s:|][^:\n]{0,1000})"
_ONE_LINE = re.compile(rf"^{_PATH}:(?P<line>\d{{1,9}})(?::\d+){{0,3}}:[ \t]*(?P<message>\D.*)", re.MULTILINE)
# As ruff and rustc write by default: the message, and under it an arrow to the place.
_WITH_ARROW = re.compile(rf"^(?P<message>\S.*)\n *--> {_PATH}:(?P<line>\d{{1,9}}):\d+", re.MULTILINE)
_LEVEL = re.compile(r"\[?(fatal error|fatal|error|warning|note|info)\b|.*\[(error|warning)(?:/.*)?\]$", re.IGNORECASE)
_TIME_OF_DAY = re.compile(r"(?:^|[\s\[T])\d\d?$")
_CLEAN = re.compile(
    r"All checks passed!|Success: no issues found.*|(?:Found )?0 (?:errors|issues|problems)(?:, 0 \w+)*\.?"
    r"|Your code has been rated at 10\.00/10.*|-+"
)


class Linters:
    def __init__(self, blocking_levels: Collection[str]) -> None:
        self._blocking_levels = blocking_levels

    def text(self, text: str) -> list[Finding] | None:
        """None unless this is a linter's output. Lines that aren't findings are summaries or source."""
        matches = list(_WITH_ARROW.finditer(text)) or list(_ONE_LINE.finditer(text))
        matches = [match for match in matches if not _TIME_OF_DAY.search(match["path"])]
        if not matches:
            lines = [line.strip() for line in text.split("\n") if line.strip()]
            return [] if all(map(_CLEAN.fullmatch, lines)) and any(line.strip("-") for line in lines) else None
        findings = []
        for match in matches:
            message = match["message"].strip()
            level = _LEVEL.match(message[:2000])
            findings.append(
                self._finding(match["path"], int(match["line"]), None, level and level[level.lastindex or 0], message)
            )
        return findings

    def rdjson(self, report: dict[str, Any]) -> Iterator[Finding]:
        return _each(report["diagnostics"], lambda diagnostic: self.diagnostic(diagnostic, report.get("severity")))

    def diagnostic(self, diagnostic: dict[str, Any], default_level: object = None) -> Finding:
        location = diagnostic.get("location") or {}
        start, end = ((location.get("range") or {}).get(edge) or {} for edge in ("start", "end"))
        level = diagnostic.get("severity") or default_level
        level = {1: "error", 2: "warning", 3: "note"}.get(level) if isinstance(level, int) else level
        message = _with_rule((diagnostic.get("code") or {}).get("value"), diagnostic["message"])
        last_line = _last_line(end.get("line"), end.get("column"))
        return self._finding(location.get("path"), start.get("line"), last_line, level, message)

    def sarif(self, log: dict[str, Any]) -> Iterator[Finding]:
        if not log["runs"]:
            yield unreadable("the SARIF log has no run")
        for run in log["runs"] or ():
            if any(invocation.get("executionSuccessful") is False for invocation in run.get("invocations") or ()):
                yield unreadable("the SARIF log says that its tool failed")
            rules = ((run.get("tool") or {}).get("driver") or {}).get("rules") or ()
            # A result names its rule by id or by position.
            by_reference = dict(enumerate(rules)) | {rule.get("id"): rule for rule in rules}
            yield from _each(run.get("results"), partial(self._result, run=run, rules=by_reference))

    def _result(self, result: dict[str, Any], run: dict[str, Any], rules: dict[Any, Any]) -> Finding | None:
        suppressed = any(one.get("status", "accepted") == "accepted" for one in result.get("suppressions") or ())
        if suppressed or result.get("kind") in ("pass", "notApplicable") or result.get("baselineState") == "absent":
            return None
        rule = rules.get(result.get("ruleIndex")) or rules.get(result.get("ruleId")) or {}
        level = result.get("level") or (rule.get("defaultConfiguration") or {}).get("level")
        location = (result.get("locations") or [{}])[0].get("physicalLocation") or {}
        region = location.get("region") or {}
        said = result["message"]
        message = _with_rule(result.get("ruleId"), said.get("text") or said.get("markdown") or said["id"])
        last_line = _last_line(region.get("endLine"), region.get("endColumn"))
        path = _sarif_path(location.get("artifactLocation") or {}, run)
        return self._finding(path, region.get("startLine"), last_line, level, message)

    def _finding(self, path: str | None, first: int | None, last: int | None, level: object, message: str) -> Finding:
        if not (
            isinstance(path, str | None) and all(isinstance(n, int | None) and (n or 0) >= 0 for n in (first, last))
        ):
            raise TypeError
        blocks = _LEVEL_WORDS.get(str(level).lower() if level else "", "warning") in self._blocking_levels
        last = max(first, last or 0) if first else None
        return Finding(
            path=path or None,
            line=last if path else None,
            start_line=first if path and first and first != last else None,
            severity="blocking" if blocks else "advisory",
            message=message,
            from_linter=True,
        )


def _each(items: object, read: Callable[[Any], Finding | None]) -> Iterator[Finding]:
    if not isinstance(items, list):
        yield unreadable("the linter's report has no list of results")
        return
    for item in items:
        try:
            if finding := read(item):
                yield finding
        except (KeyError, IndexError, TypeError, AttributeError, ValueError):
            yield unreadable("it isn't in the form of its linter's report", str(item))


def _with_rule(rule: object, message: str) -> str:
    return f"{rule} {message.strip()}" if rule else message.strip()


def _last_line(end_line: int | None, end_column: int | None) -> int | None:
    # The end is exclusive, so a range that ends at a line's first column doesn't touch that line.
    return end_line - 1 if end_line and end_column == 1 else end_line


def _sarif_path(artifact: dict[str, Any], run: dict[str, Any]) -> str | None:
    from urllib.parse import unquote, urljoin

    if "uri" not in artifact and "index" in artifact:
        artifact = run["artifacts"][artifact["index"]]["location"]
    if "uri" not in artifact:
        return None
    base = (run.get("originalUriBaseIds") or {}).get(artifact.get("uriBaseId"), {}).get("uri", "")
    return unquote(re.sub(r"^file:(?://[^/]*)?", "", urljoin(base, artifact["uri"])))
