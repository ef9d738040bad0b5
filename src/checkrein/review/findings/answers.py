"""Finds the JSON in a model's answer, and notices findings that were left outside it."""

import json
import re
from typing import Any

from checkrein.review.findings.finding import unreadable
from checkrein.review.findings.from_models import BLOCKING_WORDS

_MOST_BROKEN_VALUES = 50

_FENCE = re.compile(r"[ \t]*(?:```|~~~)[`~]*[ \t]*(\w*)")
_JSON_LANGUAGES = ("", "json", "jsonl", "jsonc", "json5", "ndjson", "sarif")
# At the start of a line, anything like JSON. Further in, only what is clearly findings, since prose has brackets too.
JSON_START = re.compile(
    r"""^[ \t]*(?=\[\s{0,200}[{"]|\{\s{0,200}["'}]|\{\w+:|\[\s{0,200}\][ \t`]*$|[{\[]\s{0,200}\Z)"""
    r"""|(?<=[:` ])(?=(?:\[\s{0,200})?\{\s{0,200}["']"""
    r"""(?:findings|id|path|file|line|severity|message|anchor|reason|conclusion)["'])"""
    r"""|(?<=```json)[ \t]*(?=\[\])""",
    re.MULTILINE,
)
PART_OF_A_FINDING = re.compile(rf"""["']severity["']\s*:|\bseverity ?[:=] ?["']?(?i:{BLOCKING_WORDS})\b""")
_ADJACENT = re.compile(r"[ \t,]*(?=[{\[])")
# Compiled on first use, since few answers need them and start-up time counts.
_FENCED_AS_JSON = r"(?i)(?:```|~~~)[ \t]*json\w*\s*\[\s*\]\s*(?:```|~~~|\Z)"
_NOTHING_FOUND = (
    r"(?i)(?:(?:I (?:found|have|see) |There (?:are|were) )?(?:no (?:\w+ )?(?:findings|issues|problems)|nothing|none)"
    r"(?: (?:were )?found| to report)?(?: in (?:the|this) \w+)?|LGTM|looks good(?: to me)?|findings|[\s.,:!`~])*+"
)
# Not strict, because models put raw line breaks inside strings.
_decode = json.JSONDecoder(strict=False).raw_decode


def without_code_samples(text: str) -> str:
    """Blanks the fenced blocks of other languages, unless they hold findings."""
    lines = text.split("\n")
    fences = [(index, fence[1].lower()) for index, line in enumerate(lines) if (fence := _FENCE.match(line))]
    fences.append((len(lines), ""))
    for (opening, language), (closing, _) in zip(fences[::2], fences[1::2], strict=False):
        inside = slice(opening + 1, closing)
        if language not in _JSON_LANGUAGES and not PART_OF_A_FINDING.search("\n".join(lines[inside])):
            lines[inside] = [""] * (closing - opening - 1)
    return "\n".join(lines)


def json_values(text: str) -> tuple[list[Any], str]:
    """The JSON values and the text around them. A broken one is an unreadable finding, but its whole parts count."""
    values: list[Any] = []
    rest, position, broken = [], 0, 0
    start = JSON_START.search(text)
    while start and broken < _MOST_BROKEN_VALUES:
        rest.append(text[position : start.start()])
        try:
            value, position = _decode_or_repair(text, start.end())
        except (ValueError, RecursionError) as error:
            cause = f"{error.msg}, line {error.lineno}" if isinstance(error, json.JSONDecodeError) else "too large"
            value = unreadable(f"its JSON is broken or cut short ({cause})", text[start.end() : start.end() + 300])
            position, broken = start.end() + 1, broken + 1
            start = JSON_START.search(text, position)
        else:
            start = _ADJACENT.match(text, position) or JSON_START.search(text, position)
        values.append(value)
    return values, "".join(rest) + text[position:]


def _decode_or_repair(text: str, start: int) -> tuple[Any, int]:
    try:
        return _decode(text, start)
    except ValueError:
        from checkrein.review.findings.repair import repaired  # Few answers need it, and start-up time counts.

        if (mended := repaired(text, start)) is None:
            raise
        return mended


def empty_list_is_the_answer(text: str, around_it: str) -> bool:
    """In a review, `[]` may as well be a value that the prose is talking about."""
    return bool(re.fullmatch(_NOTHING_FOUND, around_it) or re.search(_FENCED_AS_JSON, text))
