"""Replaces parts of a text with the mask."""

from collections.abc import Iterable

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
