"""Tells the forms of findings apart, and finds the JSON in a model's answer."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from checkrein.errors import BadInput
from checkrein.review.findings.finding import Finding, unreadable
from checkrein.review.findings.from_linters import Linters
from checkrein.review.findings.from_models import read_finding

MAX_FINDINGS_BYTES = 64 * 2**20
MAX_FINDINGS = 100_000
_MOST_BROKEN_VALUES = 50

_FENCE = re.compile(r"^[ \t]*(?:```|~~~)[`~]*[ \t]*(\w*)", re.MULTILINE)
_JSON_LANGUAGES = ("", "json", "jsonl", "jsonc", "json5", "ndjson", "sarif")
_OPENING = r"""(?=\[\s{0,200}[{"]|\{\s{0,200}["'}]|\{\w+:|\[\s{0,200}\][ \t`]*$|[{\[]\s{0,200}\Z)"""
_JSON_AT_LINE_START = re.compile(rf"^[ \t]*{_OPENING}", re.MULTILINE)
_JSON_ANYWHERE = re.compile(r'(?=\[\s{0,200}\{|\{\s{0,200}")|(?<=```json)[ \t]*(?=\[\])')
_ADJACENT = re.compile(r"[ \t,]*(?=[{\[])")
# Not strict, because models put raw line breaks inside strings.
_decode = json.JSONDecoder(strict=False).raw_decode


def read_findings(source: bytes | str | list[Any] | dict[str, Any], blocking_levels: Collection[str]) -> list[Finding]:
    """What can't be read becomes a finding with a `problem`, so that it is reported and counts as doubt."""
    linters = Linters(blocking_levels)
    found = _read_text(_as_text(source), linters) if isinstance(source, bytes | str) else _read_value(source, linters)
    findings = []
    for finding in found:
        findings.append(finding)
        if len(findings) > MAX_FINDINGS:
            raise BadInput(f"There are more findings than the limit of {MAX_FINDINGS:,}.")
    taken = {finding.id for finding in findings}
    for index, finding in enumerate(findings):
        if not finding.id:
            name = f"finding-{index + 1}"
            findings[index] = finding._replace(id=f"{name}-unnamed" if name in taken else name)
    return findings


def _as_text(source: bytes | str) -> str:
    if len(source) > MAX_FINDINGS_BYTES:
        raise BadInput(f"The findings are larger than the limit of {MAX_FINDINGS_BYTES // 2**20} MiB.")
    try:
        text = source.decode("utf-8-sig") if isinstance(source, bytes) else source.removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        raise BadInput(
            f"The findings aren't UTF-8 text, at byte {error.start}. Save them with that encoding."
        ) from None
    if not text.strip():
        raise BadInput("The findings are empty, as a reviewer that crashed would leave them. For none, write [].")
    return text.replace("\r\n", "\n").strip()


def _read_text(text: str, linters: Linters) -> Iterator[Finding]:
    starts_as_json = _JSON_AT_LINE_START.match(text) is not None
    if not starts_as_json and not _FENCE.search(text) and (linted := linters.text(text)) is not None:
        yield from linted
        return
    text = text if starts_as_json else _without_code_samples(text)
    values = list(_json_values(text, _JSON_AT_LINE_START)) or list(_json_values(text, _JSON_ANYWHERE))
    if not values:
        yield unreadable("the input is neither JSON nor a linter's output", text)
    for value in values:
        yield from _read_value(value, linters)


def _without_code_samples(text: str) -> str:
    """Blanks the fenced blocks of other languages."""
    lines, language = text.split("\n"), None
    for index, line in enumerate(lines):
        if fence := _FENCE.match(line):
            language = fence[1].lower() if language is None else None
        elif language is not None and language not in _JSON_LANGUAGES:
            lines[index] = ""
    return "\n".join(lines)


def _json_values(text: str, opening: re.Pattern[str]) -> Iterator[Any]:
    """Each JSON value, or an unreadable finding for one that is broken. Whole findings inside that still count."""
    position = broken = 0
    while broken < _MOST_BROKEN_VALUES and (start := opening.search(text, position)):
        position = start.end()
        while True:
            try:
                value, position = _decode(text, position)
            except (ValueError, RecursionError) as error:
                cause = f"{error.msg}, line {error.lineno}" if isinstance(error, json.JSONDecodeError) else "too large"
                yield unreadable(f"its JSON is broken or cut short ({cause})", text[position : position + 300])
                position, broken = position + 1, broken + 1
                break
            yield value
            if not (adjacent := _ADJACENT.match(text, position)):
                break
            position = adjacent.end()


def _read_value(value: Any, linters: Linters, *, in_list: bool = False) -> Iterator[Finding]:
    try:
        if isinstance(value, Finding):
            yield value
        elif isinstance(value, list) and not in_list:
            for item in value:
                yield from _read_value(item, linters, in_list=True)
        elif not isinstance(value, dict):
            yield unreadable("it isn't a JSON object", json.dumps(value))
        else:
            yield from _read_object(value, linters)
    except (KeyError, TypeError, AttributeError, RecursionError):
        yield unreadable("it isn't in a known form")


def _read_object(value: dict[str, Any], linters: Linters) -> Iterator[Finding]:
    location = value.get("location")
    if "findings" in value:
        yield from _read_value(value["findings"], linters)
    elif "runs" in value:
        yield from linters.sarif(value)
    elif "diagnostics" in value:
        yield from linters.rdjson(value)
    elif isinstance(location, dict) and "range" in location:
        yield linters.diagnostic(value)
    else:
        yield read_finding(value["finding"] if isinstance(value.get("finding"), dict) else value)
