"""A finding as a model writes it: loosely typed, and under the usual other names."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from checkrein.review.findings.finding import Finding, Severity, Side

_BLOCKING = "blocking blocker block critical error high major severe fatal must mustfix required p0 p1"
BLOCKING_WORDS = _BLOCKING.replace(" ", "|")
_ADVISORY = (
    "advisory nonblocking warning warn medium moderate minor low nit nitpick info informational information note "
    "notice suggestion style trivial optional question praise hint p2 p3 p4"
)
_SEVERITIES: dict[str, Severity] = dict.fromkeys(_BLOCKING.split(), "blocking")
_SEVERITIES |= dict.fromkeys(_ADVISORY.split(), "advisory")
_SIDES: dict[str, Side] = {"right": "RIGHT", "new": "RIGHT", "left": "LEFT", "old": "LEFT"}

_MESSAGE_NAMES = ("message", "modelauthoredprose", "body", "comment", "description", "text", "title")
_PATH_NAMES = ("path", "file", "filepath", "filename", "absolutefilepath", "location")
_SEVERITY_NAMES = ("severity", "level", "priority")
_LINE_NAMES = ("startline", "linestart", "line", "lines", "linenumber", "lineno", "row", "endline", "lineend")
_RANGE_NAMES = ("range", "linerange")
_LOCATION_NAMES = frozenset((*_PATH_NAMES, *_LINE_NAMES, *_RANGE_NAMES, "start", "end", "side"))
_NAMES_A_LOCATION = re.compile(r"(?:path|file|filename|uri|locations?|position|pos)$")
_FAILURE_NAMES = ("error", "errors", "errormessage", "exception", "iserror", "failed", "truncated", "incomplete")
_SUCCESS_NAMES = ("ok", "success", "complete", "completed")
_FAILED = re.compile(r"error|fail|time[d_ ]*out|abort|cancel|crash|incomplete|partial|truncat", re.IGNORECASE)

_RANGE = re.compile(r"(?:lines?\s*|l)?(\d{1,9})(?:\.0)?(?:\s*(?:-|–|—|\.\.|to)\s*l?(\d{1,9}))?", re.IGNORECASE)
_PATH_WITH_LINES = re.compile(r"(.*[^:\d]\d*)(?::|#L)(\d{1,9}(?:-L?\d{1,9})?)(?::\d+)?")


def read_finding(given: dict[str, Any]) -> Finding:
    fields = _fields(given)
    message, severity = _first(fields, *_MESSAGE_NAMES), _first(fields, *_SEVERITY_NAMES)
    if "linerange" in fields and "title" in fields:
        message, severity = _as_codex_means_them(fields, severity)
    quote = _first(fields, "quote", "snippet")
    if isinstance(quote, list):
        quote = "\n".join(map(_as_text, quote))
    finding = Finding(
        id=_as_text(fields.get("id", "")),
        severity=_severity(severity),
        written_severity=None if severity is None else _as_text(severity),
        message="" if message is None else _as_text(message),
        quote=quote if isinstance(quote, str) and quote.strip() else None,
        from_linter=fields.get("fromlinter") is True,
        replacement=replacement if isinstance(replacement := given.get("replacement"), str) else None,
        failure_scenario=_as_text(fields["failurescenario"]) if "failurescenario" in fields else None,
    )
    try:
        finding = _anchored(finding, fields)
    except ValueError as error:
        return finding._replace(problem=str(error))
    if finding.path is None and "path" not in given and fields.get("type") != "pr" and _is_located(fields):
        return finding._replace(problem="it is about one place, but doesn't say which file in a way that is known")
    if message is None and finding.path is None:
        return finding._replace(problem="it has neither a message nor a path", message=_as_text(given)[:300])
    return finding


def is_a_finding_too(wrapper: dict[str, Any]) -> bool:
    fields = _fields(wrapper)
    return _has(fields, _SEVERITY_NAMES) and _has(fields, _MESSAGE_NAMES)


def findings_within(outer: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Under any name, at any depth. Inside a finding with a path, a place with no severity is only a reference."""
    outer_fields = _fields(outer)
    is_located = _has(outer_fields, _PATH_NAMES)
    for value in outer.values():
        for inner in value if isinstance(value, list) else (value,):
            if isinstance(inner, dict):
                fields = _fields(inner)
                has_path, has_severity = _has(fields, _PATH_NAMES), _has(fields, _SEVERITY_NAMES)
                if is_located:
                    inner = _inheriting_location(inner, outer_fields)
                if _has(fields, _MESSAGE_NAMES):
                    if has_severity or (has_path and not is_located):
                        yield inner
                elif has_path and has_severity:
                    yield inner
                yield from findings_within(inner)


def located_by(wrapper: dict[str, Any], findings: Any) -> Any:
    """Findings that name no file are about their wrapper's, if it has one."""
    if not (isinstance(findings, list) and _has(outer := _fields(wrapper), _PATH_NAMES)):
        return findings
    return [_inheriting_location(one, outer) if isinstance(one, dict) else one for one in findings]


def only_groups_findings(outer: dict[str, Any]) -> bool:
    """Whether it gives no more than a place for those within it, as `{"file": …, "issues": […]}` does."""
    fields = _fields(outer)
    return _has(fields, _PATH_NAMES) and not _has(fields, (*_MESSAGE_NAMES, *_SEVERITY_NAMES))


def failure_in(wrapper: dict[str, Any]) -> str | None:
    """The field in which a reviewer says that it didn't finish."""
    if _has(fields := _fields(wrapper), _PATH_NAMES):
        return None
    for name, value in fields.items():
        is_count = name == "errors" and type(value) is int
        if (
            (name in _FAILURE_NAMES and value and not is_count)
            or (name in _SUCCESS_NAMES and value is False)
            or (name == "overallcorrectness" and value == "patch is incorrect" and not fields.get("findings"))
            or (name == "status" and _FAILED.match(_as_text(value)))
        ):
            return f"{name}: {_as_text(value)}"
    return None


def _fields(given: dict[str, Any]) -> dict[str, Any]:
    fields = {_plain(name): value for name, value in given.items() if value not in (None, "")}
    for nested in ("location", "codelocation", "anchor"):
        if isinstance(fields.get(nested), dict):
            fields |= {_plain(name): value for name, value in fields.pop(nested).items() if value is not None}
    return fields


def _as_codex_means_them(fields: dict[str, Any], priority: object) -> tuple[str, object]:
    """The title is the first sentence. The priority is a number, from 0 for the gravest, and is in the title too."""
    tag, title = re.findall(r"(?s)^(?:\[(P\d)\] *)?(.*)", _as_text(fields["title"]))[0]
    message = "\n\n".join(filter(None, [title, _as_text(fields.get("body", ""))]))
    return message, f"P{priority}" if type(priority) is int else priority or tag or None


def _inheriting_location(inner: dict[str, Any], outer_fields: dict[str, Any]) -> dict[str, Any]:
    if _has(fields := _fields(inner), _PATH_NAMES):
        return inner
    names = _PATH_NAMES if _has(fields, (*_LINE_NAMES, *_RANGE_NAMES, "start")) else _LOCATION_NAMES
    return inner | {name: value for name, value in outer_fields.items() if name in names}


def _is_located(fields: dict[str, Any]) -> bool:
    return any(value and (name in _LINE_NAMES or _NAMES_A_LOCATION.search(name)) for name, value in fields.items())


def _anchored(finding: Finding, fields: dict[str, Any]) -> Finding:
    path = _first(fields, *_PATH_NAMES)
    if path is not None and not isinstance(path, str):
        raise ValueError("its path isn't text")
    if fields.get("type") == "pr" or path is None or not path.strip():
        return finding
    path = path.strip().strip("`")
    written_lines = [fields[name] for name in _LINE_NAMES if name in fields]
    if not written_lines and _has(fields, _RANGE_NAMES):
        written_lines = _ends(_first(fields, *_RANGE_NAMES))
    if not written_lines and isinstance(fields.get("start"), dict):
        written_lines = _ends(fields)
    if with_lines := len(path) < 5000 and path[-1:].isdigit() and _PATH_WITH_LINES.fullmatch(path):
        path, written_lines = with_lines[1], written_lines or [with_lines[2]]
    # Line 0 is how models say "no line".
    lines = [] if fields.get("type") == "file" else [n for written in written_lines for n in _numbers(written) if n]
    side = _SIDES.get(_as_text(fields.get("side", "right")).strip().lower())
    if side is None:
        raise ValueError(f"its side {_as_text(fields['side'])[:40]!r} is neither RIGHT nor LEFT")
    start_line = min(lines) if len(set(lines)) > 1 else None
    return finding._replace(path=path, line=max(lines, default=None), start_line=start_line, side=side)


def _ends(written: object) -> list[Any]:
    """Of a range such as `{"start": {"line": 4}, "end": 5}`. Any other form is left for `_numbers` to judge."""
    if not isinstance(written, dict):
        return [written]
    fields = _fields(written)
    ends = [fields[name] for name in ("start", "end", *_LINE_NAMES) if name in fields]
    return [end.get("line", end) if isinstance(end, dict) else end for end in ends] or [written]


def _numbers(written: object) -> list[int]:
    if type(written) is int and 0 <= written < 10**9:
        return [written]
    parts = written if isinstance(written, list) and len(written) <= 2 else [written]
    found = [_RANGE.fullmatch(_as_text(part).strip()) for part in parts]
    if not all(found):
        raise ValueError(f"its line {_as_text(written)[:40]!r} isn't a line number or a range")
    return [int(number) for match in found if match for number in match.groups() if number]


def _severity(written: object) -> Severity:
    # In a conventional comment's label, such as "issue (blocking)", the bracket decides.
    return _SEVERITIES.get(_plain(_as_text(written).rpartition("(")[2]), "unknown")


@lru_cache(maxsize=256)
def _plain(word: str) -> str:
    return re.sub(r"[\W_]", "", word.lower())


def _has(fields: dict[str, Any], names: tuple[str, ...]) -> bool:
    return not fields.keys().isdisjoint(names)


def _first(fields: dict[str, Any], *names: str) -> Any:
    return next(map(fields.get, filter(fields.__contains__, names)), None)


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
