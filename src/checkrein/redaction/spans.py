"""Replaces parts of a text with the mask."""

from collections.abc import Iterable
from itertools import chain

MASK = "••••"

Span = tuple[int, int]


def hide_spans(text: str, spans: Iterable[Span]) -> str:
    """Spans that overlap become one mask, so that no part of either is left showing."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def hidden_parts(clear: str, shown: str) -> list[str]:
    """What each mask stands for, found by laying the text that is shown over the text in clear."""
    first, *kept = shown.split(MASK)
    parts, at = [], len(first)
    for number, text in enumerate(kept, 1):
        end = len(clear) - len(text) if number == len(kept) else clear.find(text, at)
        parts.append(clear[at:end])
        at = end + len(text)
    return parts


def with_parts(shown: str, parts: Iterable[str]) -> str:
    """The opposite of `hidden_parts`."""
    return "".join(chain.from_iterable(zip(shown.split(MASK), [*parts, ""], strict=True)))
