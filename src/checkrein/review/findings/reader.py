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
# At the start of a line, anything like JSON. Further in, only what is clearly findings, since prose has brackets too.
_JSON_START = re.compile(
    r"""^[ \t]*(?=\[\s{0,200}[{"]|\{\s{0,200}["'}]|\{\w+:|\[\s{0,200}\][ \t`]*$|[{\[]\s{0,200}\Z)"""
    r"""|(?<=[:` ])(?=(?:\[\s{0,200})?\{\s{0,200}"(?:findings|id|path|file|line|severity|message|anchor)")"""
    r"""|(?<=```json)[ \t]*(?=\[\])""",
    re.MULTILINE,
)
_ADJACENT = re.compile(r"[ \t,]*(?=[{\[])")
_PART_OF_A_FINDING = re.compile(r"""["']severity["']\s*:""")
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
    starts_as_json = _JSON_START.match(text) is not None
    if not starts_as_json and not _FENCE.search(text) and (linted := linters.text(text)) is not None:
        yield from linted
        return
    values, rest = _json_values(text if starts_as_json else _without_code_samples(text))
    for value in values:
        yield from _read_value(value, linters)
    if not values:
        yield unreadable("the input is neither JSON nor a linter's output", text)
    elif not any(isinstance(value, Finding) for value in values):
        # Prose may surround a model's JSON, but among JSON Lines any other text is a damaged row or an error.
        is_json_lines = starts_as_json and isinstance(values[0], dict) and "findings" not in values[0]
        if _PART_OF_A_FINDING.search(rest) or (is_json_lines and rest.strip(" \t\n,")):
            yield unreadable("it is text that isn't a whole JSON value", rest.strip())


def _without_code_samples(text: str) -> str:
    """Blanks the fenced blocks of other languages."""
    lines, language = text.split("\n"), None
    for index, line in enumerate(lines):
        if fence := _FENCE.match(line):
            language = fence[1].lower() if language is None else None
        elif language is not None and language not in _JSON_LANGUAGES:
            lines[index] = ""
    return "\n".join(lines)


def _json_values(text: str) -> tuple[list[Any], str]:
    """The JSON values and the text around them. A broken one is an unreadable finding, but its whole parts count."""
    values: list[Any] = []
    rest, position, broken = [], 0, 0
    start = _JSON_START.search(text)
    while start and broken < _MOST_BROKEN_VALUES:
        rest.append(text[position : start.start()])
        try:
            value, position = _decode(text, start.end())
        except (ValueError, RecursionError) as error:
            cause = f"{error.msg}, line {error.lineno}" if isinstance(error, json.JSONDecodeError) else "too large"
            value = unreadable(f"its JSON is broken or cut short ({cause})", text[start.end() : start.end() + 300])
            position, broken = start.end() + 1, broken + 1
            start = _JSON_START.search(text, position)
        else:
            start = _ADJACENT.match(text, position) or _JSON_START.search(text, position)
        values.append(value)
    return values, "".join(rest) + text[position:]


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
