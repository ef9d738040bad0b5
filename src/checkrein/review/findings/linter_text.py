"""Sorts lines of text into a linter's findings, its summaries and source, and prose, which no linter wrote."""

import re
from typing import NamedTuple

from checkrein.review.findings.from_models import BLOCKING_WORDS

_PATH = r"(?P<path>(?:[A-Za-z]:)?[^\s:|][^:]{0,1000})"
_ONE_LINE = re.compile(rf"{_PATH}:(?P<line>\d{{1,9}})(?P<column>(?::\d+){{0,3}}):(?P<message>\D.*)")
# As ruff and rustc write by default: the message, and under it an arrow to the place.
_ARROW = re.compile(rf" *--> {_PATH}:(?P<line>\d{{1,9}})(?P<column>:\d+)")
_TIME_OF_DAY = re.compile(r"(?:^|[\s\[T])\d\d?$")
_LEVEL = re.compile(
    rf"\[?(fatal error|fatal|error|warning|note|info)\b|\[?({BLOCKING_WORDS})[:\]]|.*\[(error|warning)(?:/.*)?\]$",
    re.IGNORECASE,
)
_RULE = re.compile(r"\[?[A-Z]+\d{2,}\b|\[[\w-]+\]|.*\[[\w/.-]+\]$")
_SOURCE = re.compile(r" *+\d*+ *+\||\d+ +[-+](?: |$)")
_POINTER = re.compile(r"\s*[~^]+\s*$")
_CLEAN = re.compile(
    r"All checks passed!|Success: no issues found.*|(?:Found )?0 (?:errors|issues|problems)(?:, 0 \w+)*\.?"
    r"|Your code has been rated at 10\.00/10.*|-+"
)
_LINTERS_ASIDE = re.compile(
    r"\s|(?:help|hint|note|info|warning|cc1\w*|make\S*): |\S+: (?:In |At |note: )|For more information|All checks"
    r"|Some errors have|compilation terminated"
)
_WORDS_BEFORE_A_PATH = re.compile(r"[-+>#]+ |\d+[.)] |[*`]|(?:In|At|On|See|Also) |(?:[\w',.]+ ){2}")
_SPEAKS_TO_A_READER = re.compile(r"```|~~~|\b(?:I|[Ww]e|[Tt]here|[Hh]ere|[Tt]his|must|should|[Pp]lease)\b(?![-./]\w)")
_SENTENCE = re.compile(r"(?:\b[A-Za-z']+,? ){3}[A-Za-z]|[a-z] [A-Za-z]+\)?[.!?:]$")
_COUNT = re.compile(r"\b\d")


class Remark(NamedTuple):
    path: str
    line: int
    level: str | None
    message: str


class LinterText(NamedTuple):
    remarks: list[Remark]
    other_lines: list[str]
    """Those that aren't plainly a linter's findings or the source under them."""
    prose: str | None
    """A line that shows that a linter didn't write all of this."""


def is_clean_run(text: str) -> bool:
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    return all(map(_CLEAN.fullmatch, lines)) and any(line.strip("-") for line in lines)


def sort_lines(text: str) -> LinterText:
    remarks, other_lines, prose, unmarked = [], [], [], []
    lines = text.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        arrow = _ARROW.match(following) if line[:1].strip() else None
        if not arrow and (_SOURCE.match(line) or _ARROW.match(line)):
            continue
        place = arrow or _ONE_LINE.match(line)
        if place and not _TIME_OF_DAY.search(place["path"]):
            message = (line if arrow else place["message"]).strip()
            level = _LEVEL.match(message[:2000])
            remarks.append(Remark(place["path"], int(place["line"]), level and level[level.lastindex or 0], message))
            if _WORDS_BEFORE_A_PATH.match(place["path"]):
                prose.append(line)
            elif place["column"] or level or _RULE.match(message[:2000]):
                continue
            unmarked.append(line)
        elif _POINTER.match(following):
            continue
        elif _is_prose(line[:500]):
            prose.append(line)
        other_lines.append(line)
    # Anyone may write `path:line: words`. A linter also gives a column, a level or a rule.
    if len(unmarked) == len(remarks):
        prose += unmarked
    return LinterText(remarks, other_lines, prose[0] if prose else None)


def _is_prose(line: str) -> bool:
    if _LINTERS_ASIDE.match(line):
        return False
    is_summary = _COUNT.search(line)
    return bool(_SPEAKS_TO_A_READER.search(line) or (not is_summary and _SENTENCE.search(line)))
