"""Finds a finding's quote in its file."""

import re
from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.anchoring.miscounts import Miscounts
from checkrein.review.anchoring.word_index import WordIndex, squash, words_of
from checkrein.review.diff.file import Place

_LONGEST = 4000
_MOST_CANDIDATES = 24
_REFLOW_LINES = 6

_FENCE_LINE = re.compile(r"\s*(?:```|@@ -\d|\\ No newline)")
_GUTTER = re.compile(r"\s*(?:\d+ +){0,2}\| ?|\s*\d+(?::|\t) ?")
_ELLIPSIS = re.compile(r"\.\.\.|…")


class Reading(NamedTuple):
    """One way to take a quote."""

    lines: list[str]
    """Without whitespace."""
    words: list[bytes]
    longest_line: bytes
    """Its words, joined."""
    sides: tuple[int, ...]


class Occurrence(NamedTuple):
    places: list[Place]
    is_whole: bool
    """Whether it is all of its lines, and not just a part."""


def readings_of(quote: str) -> list[Reading]:
    """As written; and as a piece of a diff, or of a numbered listing."""
    quote = quote[:_LONGEST].strip("\n")
    if quote[:1] == quote[-1:] == "`" and "`" not in quote[1:-1]:
        quote = quote[1:-1]
    rows = [row for row in quote.split("\n") if row.strip() and not _FENCE_LINE.match(row)]
    bare = [row[gutter.end() :] if (gutter := _GUTTER.match(row)) else row for row in rows]
    forms: list[tuple[list[str], tuple[int, ...]]] = [(rows, (1, -1))]
    markers = {row.lstrip()[:1] for row in bare}
    if "+" in markers:
        forms.append(([row.lstrip().removeprefix("+") for row in bare if not row.startswith("-")], (1,)))
    if "-" in markers:
        forms.append(([row.lstrip()[1:] for row in bare if row.lstrip().startswith("-")], (-1,)))
    if bare != rows:
        forms.append((bare, (1, -1)))
    return [
        Reading(lines, words_of(" ".join(form)), b"".join(words_of(max(lines, key=len))), sides)
        for form, sides in forms
        if (lines := [line for line in map(squash, form) if line])
    ]


def find_quote(file: ChangedFile, index: WordIndex, miscounts: Miscounts, readings: list[Reading]) -> list[Occurrence]:
    for reading in readings:
        whole = "".join(reading.lines)
        parts = [part for part in _ELLIPSIS.split(whole) if part]
        candidates = _candidates(index, miscounts, reading) if parts else []
        if len(reading.lines) == 1:
            texts = {place: squash(file.text(place)) for place in candidates}
            found = [
                Occurrence([place], text == whole)
                for place, text in texts.items()
                if parts[0] in text and _span(text, parts)
            ]
            if found:
                # Without its spaces, `mod = 1` is also in `other_mod = 1`.
                words = set(reading.words)
                exact = [one for one in found if one.is_whole or words.issubset(words_of(file.text(one.places[0])))]
                return exact or found
        reach = len(reading.lines) + _REFLOW_LINES * len(parts)
        spanning = (_across_lines(file, place, parts, reading.words, reach) for place in candidates)
        if found := list({one.places[0]: one for one in spanning if one}.values()):
            return found
    return []


def _candidates(index: WordIndex, miscounts: Miscounts, reading: Reading) -> list[Place]:
    """Lines that an occurrence would have to include: those with the quote's rarest word."""
    rarest = min(filter(None, map(index.with_word, reading.words)), key=len, default=())
    if reading.words and not rarest:
        return []
    places = list(rarest) if len(rarest) <= _MOST_CANDIDATES else []
    if not places:
        # Its words are too common to go by. Take the lines that are the same, and failing those the nearest.
        same = index.with_line(reading.longest_line)
        places = [*index.nearest(same or rarest, miscounts.position, _MOST_CANDIDATES), *miscounts.odds]
    elif len(reading.lines) > 1:
        # The rarest word may be on a line that stayed, while the others are of removed lines.
        places += index.nearest(index.with_line(reading.longest_line), miscounts.position, _MOST_CANDIDATES)
    return [place for place in dict.fromkeys(places) if (1 if place > 0 else -1) in reading.sides]


def _span(text: str, parts: list[str], start: int = 0) -> tuple[int, int] | None:
    """Where the parts occur in order."""
    first, end = None, start
    for part in parts:
        found = text.find(part, end)
        if found < 0:
            return None
        first, end = found if first is None else first, found + len(part)
    return None if first is None else (first, end)


def _across_lines(
    file: ChangedFile, place: Place, parts: list[str], words: list[bytes], reach: int
) -> Occurrence | None:
    if words and not set(words).intersection(words_of(file.text(place))):
        return None
    numbers = range(max(abs(place) - reach, 1), abs(place) + reach + 1)
    # The old file's lines are removed ones and, between them, lines that are still there.
    places = list(numbers) if place > 0 else [file.diff.place_of_old(number) for number in numbers]
    texts = [squash(file.text(one)) for one in places]
    starts = [0, *accumulate(map(len, texts))]
    joined, offset = "".join(texts), 0
    while span := _span(joined, parts, offset):
        covered = places[bisect_right(starts, span[0]) - 1 : bisect_right(starts, span[1] - 1)]
        if place in covered:
            return Occurrence(covered, span[0] in starts and span[1] in starts)
        offset = span[0] + 1
    return None
