"""Linters' own JSON. Each format is known by keys that a model's finding doesn't have."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from checkrein.review.findings.finding import unreadable
from checkrein.review.linters.diagnostic import Entry, diagnostic, each, last_line
from checkrein.review.linters.levels import as_stated_by, of_grade

Json = dict[str, Any]
Reader = Callable[[Json], Iterable[Entry] | None]

_CODE_CLIMATE_LEVELS = {"blocker": "error", "critical": "error", "major": "warning", "minor": "note"}
_GO_COMPILER_ERROR = r"(?m)^(\S+\.go):(\d{1,9}):\d+: (.*)"


def read_json_report(value: Json) -> Iterable[Entry] | None:
    """None if no linter writes such an object."""
    if _SIGNS.isdisjoint(value):
        return None
    read = next((read for keys, read in _FORMATS.items() if all(key in value for key in keys)), None)
    return None if read is None else read(value)


def _listed(key: str, mark: str, read: Callable[[Json], Iterable[Entry]]) -> Reader:
    """For a wrapper that a model could write too, so that only its items, which have the key `mark`, can tell."""

    def read_all(report: Json) -> Iterable[Entry] | None:
        items = report[key]
        if not (isinstance(items, list) and all(isinstance(item, dict) and mark in item for item in items)):
            return None
        is_plainly_clean = report.keys() <= {key, "metadata"}
        return each(items, read) if items or is_plainly_clean else None

    return read_all


def _ruff(one: Json) -> Iterator[Entry]:
    end = one.get("end_location") or {}
    first = None if one.get("cell") else one["location"]["row"]  # In a notebook, rows are counted within a cell.
    last, level = last_line(end.get("row"), end.get("column")), as_stated_by("ruff", one.get("severity"))
    yield diagnostic(one["filename"], first, last, level, one["code"], one["message"])


def _pylint(one: Json) -> Iterator[Entry]:
    rule, level = one.get("message-id") or one["messageId"], one["type"] if one["type"] == "fatal" else None
    yield diagnostic(one["path"], one["line"], None, level, rule, f"{one['message']} ({one['symbol']})")


def _mypy(one: Json) -> Iterator[Entry]:
    message = "\n".join(filter(None, [one["message"] + (f"  [{one['code']}]" if one["code"] else ""), one["hint"]]))
    yield diagnostic(one["file"], max(one["line"], 0), None, one["severity"], None, message)


def _pyright(one: Json) -> Iterator[Entry]:
    line = one["range"]["start"]["line"] + 1 if "range" in one else None
    yield diagnostic(one["file"], line, None, one["severity"], one.get("rule"), one["message"])


def _bandit(report: Json) -> Iterator[Entry]:
    def read(one: Json) -> Iterator[Entry]:
        level = of_grade(one["issue_severity"])
        yield diagnostic(one["filename"], one["line_number"], None, level, one["test_id"], one["issue_text"])

    yield from each(report["results"], read)
    yield from (diagnostic(one["filename"], None, None, "error", None, one["reason"]) for one in report["errors"])


def _semgrep(report: Json) -> Iterator[Entry]:
    def read(one: Json) -> Iterator[Entry]:
        extra, last = one["extra"], last_line(one["end"]["line"], one["end"].get("col"))
        if not extra.get("is_ignored"):
            level = of_grade(extra["severity"])
            yield diagnostic(one["path"], one["start"]["line"], last, level, one["check_id"], extra["message"])

    yield from each(report["results"], read)
    for error in report["errors"]:
        if error.get("level") == "error":
            yield unreadable("Semgrep reports that it failed", str(error.get("message")))


def _eslint(file: Json) -> Iterator[Entry]:
    """Its `suppressedMessages` are those that a comment in the code turned off."""

    def read(one: Json) -> Iterator[Entry]:
        level = {1: "warning", 2: "error"}.get(one["severity"], one["severity"])
        last = last_line(one.get("endLine"), one.get("endColumn"))
        yield diagnostic(file["filePath"], one.get("line"), last, level, one.get("ruleId"), one["message"])

    return each(file["messages"], read)


def _oxlint(one: Json) -> Iterator[Entry]:
    line = one["labels"][0]["span"]["line"] if one["labels"] else None
    yield diagnostic(one["filename"], line, None, one["severity"], one.get("code"), one["message"])


def _shellcheck(one: Json) -> Iterator[Entry]:
    last = last_line(one["endLine"], one["endColumn"])
    yield diagnostic(one["file"], one["line"], last, one["level"], f"SC{one['code']}", one["message"])


def _actionlint(one: Json) -> Iterator[Entry]:
    yield diagnostic(one["filepath"], one["line"], None, None, None, f"{one['message']} [{one['kind']}]")


def _golangci(one: Json) -> Iterator[Entry]:
    # A package that doesn't compile is one issue on line 1, whose text has the compiler's errors.
    errors = re.findall(_GO_COMPILER_ERROR, one["Text"]) if one["FromLinter"] == "typecheck" else []
    for path, line, text in errors or [(one["Pos"]["Filename"], one["Pos"]["Line"], one["Text"])]:
        yield diagnostic(path, int(line), None, of_grade(one.get("Severity") or ""), one["FromLinter"], text)


def _cargo(event: Json) -> Iterator[Entry]:
    if event["reason"] != "compiler-message":
        return
    said = event["message"]
    for span in said["spans"]:  # A message without any is a summary.
        if span["is_primary"]:
            while span.get("expansion"):  # Inside a macro, the place that matters is where it was used.
                span = span["expansion"]["span"]
            rule = (said.get("code") or {}).get("code")
            yield diagnostic(span["file_name"], span["line_start"], None, said["level"], rule, said["message"])
            return
    if said["level"].startswith("error") and not said["message"].startswith("aborting due to"):
        yield diagnostic(None, None, None, "error", None, said["message"])


def _code_climate(one: Json) -> Iterator[Entry]:
    location, level = one["location"], _CODE_CLIMATE_LEVELS.get(one["severity"], one["severity"])
    line = location["lines"]["begin"] if "lines" in location else location["positions"]["begin"]["line"]
    message = one["description"].removeprefix(f"{one['check_name']}: ")
    yield diagnostic(location["path"], line, None, level, one["check_name"], message)


# The first key is the rarest.
_FORMATS: dict[tuple[str, ...], Reader] = {
    ("end_location", "filename", "code", "location"): _ruff,
    ("message-id", "symbol"): _pylint,
    ("statistics", "messages"): lambda report: each(report["messages"], _pylint),
    ("hint", "file", "column", "code"): _mypy,
    ("generalDiagnostics",): lambda report: each(report["generalDiagnostics"], _pyright),
    ("generated_at", "metrics", "results", "errors"): _bandit,
    ("paths", "results", "errors"): _semgrep,
    ("errorCount", "filePath", "messages"): _eslint,
    ("metadata", "results"): _listed("results", "errorCount", _eslint),
    ("number_of_files", "diagnostics"): lambda report: each(report["diagnostics"], _oxlint),
    ("endColumn", "file", "level", "code", "fix"): _shellcheck,
    ("comments",): _listed("comments", "endColumn", _shellcheck),
    ("kind", "filepath", "column"): _actionlint,
    ("Issues", "Report"): lambda report: each(report["Issues"] or [], _golangci),
    ("package_id", "reason"): _cargo,
    ("success", "reason"): lambda event: [] if event["reason"] == "build-finished" else None,
    ("check_name", "fingerprint", "location"): _code_climate,
}
_SIGNS = {keys[0] for keys in _FORMATS}
