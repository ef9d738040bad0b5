"""Tells the forms of findings apart."""

import json
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, Any

from checkrein.errors import BadInput
from checkrein.review.findings import answers
from checkrein.review.findings.finding import Finding, unreadable
from checkrein.review.findings.from_linters import Linters, is_diagnostic, is_from_ruff
from checkrein.review.findings.from_models import failure_in, findings_within, is_a_finding_too, read_finding

if TYPE_CHECKING:
    from checkrein.review.findings.linter_text import LinterText

MAX_FINDINGS_BYTES = 64 * 2**20
MAX_FINDINGS = 100_000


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
    if answers.JSON_START.match(text):
        yield from _read_answer(text, linters)
        return
    if (whole := _as_one_list(text)) is not None:
        yield from _read_value(whole, linters)
        return
    from checkrein.review.findings.linter_text import is_clean_run, sort_lines  # Plain JSON starts faster without it.

    if not is_clean_run(text):
        linted = sort_lines(text)
        # JSON in a linter's message, or in the source that it shows, is only quoted.
        other_text = "\n".join(linted.other_lines)
        if not linted.remarks or answers.JSON_START.search(other_text) or answers.PART_OF_A_FINDING.search(other_text):
            yield from _read_answer(answers.without_code_samples(text), linters)
        else:
            yield from _read_linted(linted, linters)


def _as_one_list(text: str) -> list[Any] | None:
    """Whatever its first item is. Otherwise a value inside it could be taken for the answer, and the rest for prose."""
    try:
        return list(json.loads(text)) if text.startswith("[") else None
    except (ValueError, RecursionError):
        return None


def _read_linted(linted: "LinterText", linters: Linters) -> Iterator[Finding]:
    for path, line, level, message in linted.remarks:
        yield linters.finding(path, line, None, level, message)
    if linted.prose is not None:
        yield unreadable("it is prose, and neither JSON nor a linter's output", linted.prose)


def _read_answer(text: str, linters: Linters) -> Iterator[Finding]:
    values, rest = answers.json_values(text)
    if not values:
        yield unreadable("the input is neither JSON nor a linter's output", text)
        return
    found_any = False
    for value in values:
        for finding in _read_value(value, linters):
            found_any = True
            yield finding
    if not rest:
        return
    from checkrein.review.findings.linter_text import sort_lines

    linted = sort_lines(rest)
    # Beside findings in JSON, prose that names lines only repeats them.
    if linted.remarks and (linted.prose is None or not found_any):
        yield from _read_linted(linted, linters)
        rest = "\n".join(linted.other_lines)
    if any(isinstance(value, Finding) for value in values):
        return
    # Prose may surround a model's JSON, but among JSON Lines any other text is a damaged row or an error.
    is_json_lines = answers.JSON_START.match(text) and isinstance(values[0], dict) and "findings" not in values[0]
    if answers.PART_OF_A_FINDING.search(rest) or (is_json_lines and rest.strip(" \t\n,")):
        yield unreadable("it is text that isn't a whole JSON value", rest.strip())
    elif not (any(values) or found_any or linted.remarks or answers.empty_list_is_the_answer(text, rest)):
        yield unreadable("it is prose, in which [] may not be the list of findings", text)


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
    if "path" in value and "findings" not in value and {dict, list}.isdisjoint(map(type, value.values())):
        yield read_finding(value)  # The usual case, which nothing can hide in.
        return
    if is_diagnostic(value):
        yield linters.diagnostic(value)
        return
    if is_from_ruff(value):
        yield linters.ruff(value)
        return
    if failure := failure_in(value):
        yield unreadable("the reviewer reports that it failed", failure)
    if "findings" in value:
        yield from _read_value(value["findings"], linters)
        beside = {name: field for name, field in value.items() if name != "findings"}
        if is_a_finding_too(beside):
            yield read_finding(beside)
        yield from map(read_finding, findings_within(beside))
    elif "runs" in value:
        from checkrein.review.findings.sarif import read_sarif

        yield from read_sarif(value, linters)
    elif "diagnostics" in value:
        yield from linters.rdjson(value)
    else:
        own = value["finding"] if isinstance(value.get("finding"), dict) else value
        yield read_finding(own)
        yield from (read_finding(inner) for inner in findings_within(value) if inner is not own)
