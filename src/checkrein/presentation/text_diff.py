"""A record's texts of several lines as diffs, for the page and the terminal alike."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from checkrein.changes.records.masked_changes import lines_of
from checkrein.journal.records import Json
from checkrein.presentation.cells import SIDES, side_in_effect
from checkrein.presentation.matching import differences
from checkrein.presentation.spans import Span, compare, whole

MOST_LINES = 2000
_CONTEXT = 3

DiffLine = tuple[str, list[Span]]
"""With its mark: a space, `-`, `+`, or `@` for a remark such as a hunk's place."""
_Line = tuple[str, int]
"""A line as it is shown, and a number that tells it from those that look the same but hide other secrets."""


@dataclass(frozen=True, slots=True)
class TextDiff:
    field: str
    title: str
    lines: list[DiffLine]


def text_diffs(record: Json) -> list[TextDiff]:
    diffs = []
    for field in record["after"] or record["before"]:
        texts = [text for side in SIDES if (text := (record.get(side) or {}).get(field)) is not None]
        if all(isinstance(text, str) for text in texts) and any("\n" in text for text in texts):
            title = f"{field} (made afresh when it runs)" if field in record.get("volatile", ()) else field
            diffs.append(TextDiff(field, title, _diff_of(record, field, "before", "after")))
            if field in record.get("changed_since", ()):
                since = _diff_of(record, field, side_in_effect(record), "now")
                diffs.append(TextDiff(field, f"{field}, changed since", since))
    return diffs


def table_fields(record: Json, diffs: list[TextDiff]) -> list[str]:
    """The fields to show beside the diffs. With one, those that are never set are left out."""
    images = [image for side in SIDES if (image := record.get(side))]
    shown = {diff.field for diff in diffs}
    if record["layout"] == "tree":  # A file's size and mode matter only where they differ.
        shown |= images[0].keys() - {*record["changed"], *record.get("changed_since", ())}
    return [
        field
        for field in images[0]
        if field not in shown and not (diffs and all(image[field] is None for image in images))
    ]


def _diff_of(record: Json, field: str, *sides: str) -> list[DiffLine]:
    texts = [(record.get(side) or {}).get(field) for side in sides]
    variants = record.get("secret_lines", {}).get(field, {})
    old, new = (
        [(line, variants.get(side, {}).get(str(number), 0)) for number, line in enumerate(lines_of(text or ""), 1)]
        for side, text in zip(sides, texts, strict=True)
    )
    lines = list(islice(_diff(old, new), MOST_LINES + 1))
    if len(lines) > MOST_LINES:
        same_end = next((n for n, pair in enumerate(zip(old[::-1], new[::-1], strict=False)) if len(set(pair)) > 1), 0)
        lines[-1] = _remark(f"The changes go on as far as line {len(new) - same_end:,}. The rest is only in the JSON.")
    if lines or texts[0] == texts[1]:
        return lines or [_remark("The text is the same.")]
    return [_remark("There was no text, and it is now empty." if texts[0] is None else "The empty text is gone.")]


def _diff(old: list[_Line], new: list[_Line]) -> Iterator[DiffLine]:
    shown_to = None
    for of_old, of_new in differences(old, new):
        if shown_to is not None and of_new.start - shown_to <= 2 * _CONTEXT:
            yield from _marked(" ", new[shown_to : of_new.start])
        else:
            if shown_to is not None:
                yield from _marked(" ", new[shown_to : shown_to + _CONTEXT])
            start = max(of_new.start - _CONTEXT, 0)
            yield _remark(f"line {start + 1:,}")
            yield from _marked(" ", new[start : of_new.start])
        yield from _replaced(old[of_old], new[of_new], of_new.start + 1)
        shown_to = of_new.stop
    if shown_to is not None:
        yield from _marked(" ", new[shown_to : shown_to + _CONTEXT])


def _replaced(old: list[_Line], new: list[_Line], first_number: int) -> Iterator[DiffLine]:
    """Lines are paired in order, so that each shows where it differs from its counterpart."""
    pairs = list(zip(old, new, strict=False))
    compared = [compare(was.removesuffix("\n"), now.removesuffix("\n")) for (was, _), (now, _) in pairs]
    for side, (mark, lines) in enumerate((("-", old), ("+", new))):
        for (line, _), spans in zip(lines, compared, strict=False):
            yield from _line(mark, line, spans[side])
        yield from _marked(mark, lines[len(pairs) :])
    for number, ((_, was), (_, now)) in enumerate(pairs, first_number):
        if was != now:
            yield _remark(f"the masked secret on line {number:,} is different")


def _marked(mark: str, lines: list[_Line]) -> Iterator[DiffLine]:
    for line, _ in lines:
        yield from _line(mark, line, whole(line.removesuffix("\n")))


def _line(mark: str, line: str, spans: list[Span]) -> Iterator[DiffLine]:
    yield mark, spans
    if mark != " " and not line.endswith("\n"):
        yield _remark("no newline at the end")


def _remark(text: str) -> DiffLine:
    return "@", [Span(text)]
