"""Sorts lines of text into a linter's findings, its summaries and source, and prose, which no linter wrote."""

import re
from typing import NamedTuple

from checkrein.review.findings.from_models import BLOCKING_WORDS
from checkrein.review.linters.diagnostic import Diagnostic
from checkrein.review.linters.layouts import read_layouts

_PATH = r"(?P<path>(?:[A-Za-z]:)?[^\s:|][^:]{0,1000})"
_ONE_LINE = re.compile(rf"{_PATH}:(?P<line>\d{{1,9}})(?P<column>(?::\d+){{0,3}}):(?P<message>\D.*)")
# As tsc and Pyright write: `app.ts(5,26): error` and `app.ts:5:26 - error`.
_WITH_LEVEL = re.compile(
    rf" *+{_PATH}[(:](?P<line>\d{{1,9}})(?P<column>,\d+\):|:\d+ -) (?P<message>(?:error|warning|information)\b.*)"
)
# As ruff and rustc write by default: the message, and under it an arrow to the location.
_ARROW = re.compile(rf" *--> {_PATH}:(?P<line>\d{{1,9}})(?P<column>:\d+)")
_ELABORATION = re.compile(r"(?:note|help): ")
_COLOUR = re.compile(r"\x1b\[[\d;]*+[mK]")
_TIME_OF_DAY = re.compile(r"(?:^|[\s\[T])\d\d?$")
_LEVEL = re.compile(
    rf"\[?(fatal error|fatal|error|warning|note|information|info)\b|\[?({BLOCKING_WORDS})[:\]]"
    r"|.*\[(error|warning)(?:/.*)?\]$",
    re.IGNORECASE,
)
_RULE = re.compile(r"\[?[A-Z]+\d{2,}\b|\[[\w-]+\]|.*\[[\w/.-]+\]$")
_SOURCE = re.compile(r" *+\d*+ *+\||\d+ +[-+](?: |$)")
_POINTER = re.compile(r"\s*[~^]+\s*$")
_CLEAN = re.compile(
    r"All checks passed!|Success: no issues found.*|(?:Found )?0 (?:errors|issues|problems)(?:, 0 \w+)*\.?"
    r"|Your code has been rated at 10\.00/10.*|Found 0 warnings and 0 errors\.|No findings to report\. Good job!.*"
    r"|Checked \d+ files? in \S+ No fixes applied\.|Finished .* target\(s\) in .*"
)
_CLEAN_BANDIT = re.compile(r"Run started:.*\n\nTest results:\n\tNo issues identified\.\n(?s:.*)Files skipped \(0\):")
_PROGRESS = re.compile(r"-+|(?:Checking|Compiling) \S+ v\d.*|Finished in \S+ on \d+ files? .*")
_TALLY = re.compile(r"\d+ issues:|\* [\w-]+: \d+|(?:error: could not compile|warning:) `.* \d+ (?:previous|warning).*")
# An error that no layout accounted for must not pass as an aside.
_UNPLACED_ERROR = re.compile(r"error TS\d+: | +\d+:\d+ +error |  [x×] (?!Some errors were)| *\^.* SC\d+ \(error\)")
_LINTERS_ASIDE = re.compile(
    r"\s|(?:help|hint|note|info|warning|cc1\w*|make\S*): |\S+: (?:In |At |note: )|For more information|All checks"
    r"|Some errors have|compilation terminated"
)
_WORDS_BEFORE_A_PATH = re.compile(r"[-+>#]+ |\d+[.)] |[*`]|(?:In|At|On|See|Also) |(?:[\w',.]+ ){2}")
_SPEAKS_TO_A_READER = re.compile(r"```|~~~|\b(?:I|[Ww]e|[Tt]here|[Hh]ere|[Tt]his|must|should|[Pp]lease)\b(?![-./]\w)")
_SENTENCE = re.compile(r"(?:\b[A-Za-z']+,? ){3}[A-Za-z]|[a-z] [A-Za-z]+\)?[.!?:]$")
_COUNT = re.compile(r"\b\d")


class LinterText(NamedTuple):
    diagnostics: list[Diagnostic]
    other_lines: list[str]
    """Those that aren't plainly a linter's findings or the source under them."""
    prose: str | None
    """A line that shows that a linter didn't write all of this."""


def is_clean_run(text: str) -> bool:
    if _CLEAN_BANDIT.fullmatch(text):
        return True
    lines = [line.strip() for line in without_colours(text).split("\n") if line.strip()]
    said = [line for line in lines if not _PROGRESS.fullmatch(line)]
    return all(map(_CLEAN.fullmatch, said)) and bool(said)


def is_summary(text: str) -> bool:
    """Whether it is no more than the counts and progress that some linters print around their JSON."""
    lines = filter(None, map(str.strip, text.split("\n")))
    return all(_PROGRESS.fullmatch(line) or _CLEAN.fullmatch(line) or _TALLY.fullmatch(line) for line in lines)


def without_colours(text: str) -> str:
    return _COLOUR.sub("", text)


def sort_lines(text: str) -> LinterText:
    laid_out, text = read_layouts(without_colours(text))
    found, other_lines, prose, unmarked = [], [], [], []
    lines = text.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        arrow = _ARROW.match(following) if line[:1].strip() else None
        if _ELABORATION.match(line) if arrow else _SOURCE.match(line) or _ARROW.match(line):
            continue
        location = arrow or _WITH_LEVEL.match(line) or _ONE_LINE.match(line.removeprefix("vet: "))
        if location and not _TIME_OF_DAY.search(location["path"]):
            message = (line if arrow else location["message"]).strip()
            level = _LEVEL.match(message[:2000])
            written = level and level[level.lastindex or 0]
            found.append(Diagnostic(location["path"], int(location["line"]), None, written, message))
            if _WORDS_BEFORE_A_PATH.match(location["path"]):
                prose.append(line)
            elif location["column"] or level or _RULE.match(message[:2000]):
                continue
            unmarked.append(line)
        elif _POINTER.match(following):
            continue
        elif _is_prose(line[:500]):
            prose.append(line)
        other_lines.append(line)
    # Anyone may write `path:line: words`. A linter also gives a column, a level or a rule.
    if len(unmarked) == len(found):
        prose += unmarked
    return LinterText(laid_out + found, other_lines, prose[0] if prose else None)


def _is_prose(line: str) -> bool:
    if _UNPLACED_ERROR.match(line):
        return True
    if _LINTERS_ASIDE.match(line) or _PROGRESS.fullmatch(line):
        return False
    has_count = _COUNT.search(line)
    return bool(_SPEAKS_TO_A_READER.search(line) or (not has_count and _SENTENCE.search(line)))
