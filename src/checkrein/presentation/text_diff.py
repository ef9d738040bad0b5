"""A record's changes of text as diffs, for the page and the terminal alike."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from checkrein.journal.records import Json
from checkrein.text import shortened

MOST_LINES = 2000
_LONGEST_LINE = 2000
_CONTEXT = 3
# Matching lines can take time that grows with the square of their number.
_MOST_MATCHED = 5000


@dataclass(frozen=True, slots=True)
class TextDiff:
    field: str
    title: str
    lines: list[tuple[str, str]]
    """Each with its mark: a space, `-`, `+`, or `@` for a remark such as a hunk's place."""


def text_diffs(record: Json) -> list[TextDiff]:
    """For the fields of an upstream's record that hold text of several lines, or are named `text`."""
    diffs = []
    for field in record["after"] or record["before"] if "upstream" in record["scope"] else ():
        before, after, now = ((record.get(side) or {}).get(field) for side in ("before", "after", "now"))
        texts = [text for text in (before, after, now) if text is not None]
        if texts and all(isinstance(text, str) for text in texts) and (field == "text" or "\n" in "".join(texts)):
            diffs.append(TextDiff(field, field, _cut(before, after)))
            if field in record.get("changed_since", ()):
                # It differs from what is in effect, which is the after image unless the change isn't.
                start = after if record.get("in_effect", True) else before
                diffs.append(TextDiff(field, f"{field}, changed since", _cut(start, now)))
    return diffs


def table_fields(record: Json, diffs: list[TextDiff]) -> list[str]:
    """The fields to show beside the diffs. With one, those that are never set are left out."""
    images = [image for side in ("before", "after", "now") if (image := record.get(side))]
    shown = {diff.field for diff in diffs}
    return [
        field
        for field in images[0]
        if field not in shown and not (diffs and all(image[field] is None for image in images))
    ]


def _cut(old: str | None, new: str | None) -> list[tuple[str, str]]:
    lines = list(_diff(_lines(old), _lines(new))) or [("@", "The text is the same.")]
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [("@", f"{len(lines) - MOST_LINES:,} more lines are only in the JSON.")]
    return [(mark, shortened(text, _LONGEST_LINE)) for mark, text in lines]


def _lines(text: str | None) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text or "")


def _diff(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    if old == new:
        return
    same = _same_start(old, new)
    same_at_end = _same_start(old[same:][::-1], new[same:][::-1])
    start, spare = max(same - _CONTEXT, 0), max(same_at_end - _CONTEXT, 0)
    old, new = old[start : len(old) - spare], new[start : len(new) - spare]
    hunks = [[("replace", 0, len(old), 0, len(new))]]
    if max(len(old), len(new)) <= _MOST_MATCHED:
        hunks = [list(hunk) for hunk in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT)]
    for hunk in hunks:
        yield "@", f"line {start + hunk[0][3] + 1:,}"
        for verb, old_from, old_to, new_from, new_to in hunk:
            yield from _marked(" " if verb == "equal" else "-", old[old_from:old_to])
            yield from _marked("+", [] if verb == "equal" else new[new_from:new_to])


def _same_start(old: list[str], new: list[str]) -> int:
    return next(
        (n for n, pair in enumerate(zip(old, new, strict=False)) if pair[0] != pair[1]), min(len(old), len(new))
    )


def _marked(mark: str, lines: list[str]) -> Iterator[tuple[str, str]]:
    for line in lines:
        yield mark, line.removesuffix("\n").replace("\r", "␍")
        if mark != " " and not line.endswith("\n"):
            yield "@", "no newline at the end"
