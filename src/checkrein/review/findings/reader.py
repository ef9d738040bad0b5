"""Tells the forms of findings apart."""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Any

from checkrein.errors import BadInput
from checkrein.review.findings import answers
from checkrein.review.findings.agents import AgentResult, agent_result, codex_review
from checkrein.review.findings.finding import Finding, unreadable
from checkrein.review.findings.values import read_value
from checkrein.review.linters.diagnostic import Entry
from checkrein.text import flattened

if TYPE_CHECKING:
    from checkrein.review.linters.text import LinterText

MAX_FINDINGS_BYTES = 64 * 2**20
MAX_FINDINGS = 100_000

Source = bytes | str | list[Any] | dict[str, Any]
"""A reviewer's output, or the same already parsed."""


def read_findings(source: Source, blocking_levels: Collection[str], pattern: str | None = None) -> list[Finding]:
    """What can't be read becomes a finding with a `problem`, so that it is reported and counts as doubt.

    `pattern` describes a linter's lines. Text in which it matches nothing is read as usual.
    """
    findings = []
    for entry in _read_source(source, pattern):
        findings.append(entry if isinstance(entry, Finding) else entry.as_finding(blocking_levels))
        if len(findings) > MAX_FINDINGS:
            raise BadInput(f"There are more findings than the limit of {MAX_FINDINGS:,}.")
    taken = {finding.id for finding in findings}
    for index, finding in enumerate(findings):
        if not finding.id:
            name = f"finding-{index + 1}"
            findings[index] = finding._replace(id=f"{name}-unnamed" if name in taken else name)
    return findings


def _read_source(source: Source, pattern: str | None) -> Iterable[Entry]:
    if not isinstance(source, bytes | str):
        return _read_agents(result) if (result := agent_result([source])) else read_value(source)
    text = _as_text(source)
    if pattern is not None:
        from checkrein.review.linters.pattern import read_with_pattern

        return read_with_pattern(text, pattern) or _read_text(text)
    return _read_text(text)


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
    return text.replace("\r\n", "\n")


def _read_text(indented: str) -> Iterator[Entry]:
    """The readers of text are imported late, since plain JSON starts faster without them."""
    text = indented.strip()
    if answers.JSON_START.match(text):
        yield from _read_answer(text)
    elif (whole := _as_one_list(text)) is not None:
        yield from read_value(whole)
    elif text.startswith(("<?xml", "<checkstyle")):
        from checkrein.review.linters.checkstyle import read_checkstyle

        yield from read_checkstyle(text)
    elif review := codex_review(text):
        yield from read_value(review[0])
        if review[1]:
            yield unreadable("it is text among Codex's review comments", review[1])
    else:
        from checkrein.review.linters.text import is_clean_run, sort_lines

        if is_clean_run(text):
            return
        linted = sort_lines(indented)
        # JSON in a linter's message, or in the source that it shows, is only quoted.
        other = "\n".join(linted.other_lines)
        if not linted.diagnostics or answers.JSON_START.search(other) or answers.PART_OF_A_FINDING.search(other):
            yield from _read_answer(answers.without_code_samples(text))
        else:
            yield from _read_linted(linted)


def _as_one_list(text: str) -> list[Any] | None:
    """Whatever its first item is. Otherwise a value inside it could be taken for the answer, and the rest for prose."""
    try:
        return list(json.loads(text)) if text.startswith("[") else None
    except (ValueError, RecursionError):
        return None


def _read_linted(linted: "LinterText") -> Iterator[Entry]:
    yield from linted.diagnostics
    if linted.prose is not None:
        yield unreadable("it is prose, and neither JSON nor a linter's output", linted.prose)


def _read_agents(result: AgentResult) -> Iterator[Entry]:
    if result.failure or not result.text.strip():
        yield unreadable(f"the agent didn't finish ({flattened(result.failure or 'it gave no answer', 300)})")
    if result.text.strip():
        yield from _read_text(result.text)


def _read_answer(text: str) -> Iterator[Entry]:
    values, rest = answers.json_values(text)
    if not values:
        yield unreadable("the input is neither JSON nor a linter's output", text)
        return
    if result := agent_result(values):
        yield from _read_agents(result)
        return
    found_any = False
    for value in values:
        for entry in read_value(value):
            found_any = True
            yield entry
    if rest:
        yield from _read_around_json(text, values, rest, found_any=found_any)


def _read_around_json(text: str, values: list[Any], rest: str, *, found_any: bool) -> Iterator[Entry]:
    from checkrein.review.linters.text import is_summary, sort_lines

    linted = sort_lines(rest)
    # Beside findings in JSON, prose that names lines only repeats them.
    if linted.diagnostics and (linted.prose is None or not found_any):
        yield from _read_linted(linted)
        rest = "\n".join(linted.other_lines)
    if any(isinstance(value, Finding) for value in values):
        return
    # Prose may surround a model's JSON, but among JSON Lines any other text is a damaged row or an error.
    is_json_lines = answers.JSON_START.match(text) and isinstance(values[0], dict) and "findings" not in values[0]
    if answers.PART_OF_A_FINDING.search(rest) or (is_json_lines and not is_summary(rest.strip(" \t\n,"))):
        yield unreadable("it is text that isn't a whole JSON value", rest.strip())
    elif not (any(values) or found_any or linted.diagnostics or answers.empty_list_is_the_answer(text, rest)):
        yield unreadable("it is prose, in which [] may not be the list of findings", text)
