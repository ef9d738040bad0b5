"""Hides secrets whose values are known, however a text spells them."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, TypeVar, cast
from urllib.parse import quote, unquote

import msgspec

from checkrein.redaction.spans import Span, hide_spans

Value = TypeVar("Value")

# A short secret would garble ordinary text, so it must stand alone: as a word, or below that length, in quotes.
_SHORTEST_ANYWHERE = 6
_SHORTEST_WORD = 4
_MOST_SEARCHED_IN_TURN = 100
_LONGEST_CUT = 500
_PLAIN = re.compile(r"[A-Za-z0-9_.-]*")


class KnownSecrets:
    def __init__(self, secrets: Iterable[str], *, shortest: int = 1) -> None:
        """Secrets below the length `shortest` are left showing."""
        kept = {secret for secret in map(str.strip, secrets) if len(secret) >= shortest}
        self._spellings = {spelling for secret in kept for spelling in _spellings(secret) if spelling}

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def hide(self, text: str) -> str:
        whole = (span for span in self._occurrences(text) if _stands_alone(text, *span))
        return hide_spans(text, [*whole, *self._cut_short(text)])

    def appear_in(self, value: object) -> bool:
        """Anywhere in a JSON value."""
        if not self:
            return False
        encoded = msgspec.json.encode(value)
        return any(spelling in encoded for spelling in self._encoded)

    def hidden(self, value: Value) -> Value:
        """A JSON value, with the secrets hidden in all of its text."""
        return cast(Value, self._hide_within(value)) if self.appear_in(value) else value

    def _hide_within(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._hide_within(name): self._hide_within(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            return type(value)(map(self._hide_within, value))
        return self.hide(value) if isinstance(value, str) else value

    def _occurrences(self, text: str) -> Iterator[Span]:
        if len(self._spellings) <= _MOST_SEARCHED_IN_TURN:
            for spelling in self._spellings:
                start = -len(spelling)
                while (start := text.find(spelling, start + len(spelling))) >= 0:
                    yield start, start + len(spelling)
            return
        # A change can have a secret in each of 100,000 rows, so here the time depends on the text alone.
        for start in range(len(text)):
            for length in (*range(1, _SHORTEST_WORD), *self._lengths.get(text[start : start + _SHORTEST_WORD], ())):
                if start + length <= len(text) and text[start : start + length] in self._spellings:
                    yield start, start + length

    def _cut_short(self, text: str) -> Iterator[Span]:
        """The beginning of a secret, where a summary ends in the middle of it."""
        begin = 0
        while (end := text.find("…", begin)) >= 0:
            for start in range(max(end - _LONGEST_CUT, begin), end - _SHORTEST_WORD + 1):
                if text[start : start + _SHORTEST_WORD] in self._lengths and self._begins_one(text[start:end]):
                    yield start, end
                    break
            begin = end + 1

    def _begins_one(self, text: str) -> bool:
        place = bisect_left(self._sorted, text)
        return place < len(self._sorted) and self._sorted[place].startswith(text)

    @cached_property
    def _lengths(self) -> dict[str, set[int]]:
        """By their first few characters."""
        lengths: dict[str, set[int]] = {}
        for spelling in self._spellings:
            lengths.setdefault(spelling[:_SHORTEST_WORD], set()).add(len(spelling))
        return lengths

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._spellings)

    @cached_property
    def _encoded(self) -> list[bytes]:
        return [json.dumps(one, ensure_ascii=False)[1:-1].encode(errors="replace") for one in self._spellings]


def _spellings(secret: str) -> Iterable[str]:
    """As it is, and as a URL, JSON, SQL, a shell or a one-line summary would have it."""
    if _PLAIN.fullmatch(secret):
        return (secret,)
    in_urls = unquote(secret), quote(secret, safe="", errors="replace")
    in_json = json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]
    in_quotes = (secret.replace("'", escaped) for escaped in ("''", "\\'", "'\\''"))
    return secret, " ".join(secret.split()), *in_urls, *in_json, *in_quotes


def _stands_alone(text: str, start: int, end: int) -> bool:
    if end - start >= _SHORTEST_ANYWHERE:
        return True
    before, after = text[max(start - 1, 0) : start], text[end : end + 1]
    if end - start >= _SHORTEST_WORD:
        return not before.isalnum() and not after.isalnum()
    return before == after and before in ("", "'", '"')
