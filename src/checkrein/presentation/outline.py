"""A nested value as indented lines of names and values. Different values never look the same."""

import json
import re
from collections.abc import Iterator
from typing import Any

# Unquoted, these could pass for a number, another kind of value, or more of the outline.
_MISTAKABLE = re.compile(
    r"""^(?:$|[\s"-]|(?:true|false|not set|empty(?: list)?|NaN|Infinity|\d[\d.eE+-]*)$)|\s$|[\n\r]"""
)
_IN_WORDS = {"null": "not set", "{}": "empty", "[]": "empty list"}


def is_nested(value: Any) -> bool:
    return isinstance(value, dict | list | tuple)


def outline(value: Any) -> str:
    return "\n".join(_lines(value))


def _lines(value: Any) -> Iterator[str]:
    if not (is_nested(value) and value):
        yield _word(value, at_the_start=True)
    elif isinstance(value, dict):
        for name, item in value.items():
            if is_nested(item) and item:
                yield f"{_word(name, at_the_start=True)}:"
                yield from (f"  {line}" for line in _lines(item))
            else:
                yield f"{_word(name, at_the_start=True)}: {_word(item, at_the_start=False)}"
    else:
        for item in value:
            yield from (f"{' ' if number else '-'} {line}" for number, line in enumerate(_lines(item)))


def _word(value: Any, *, at_the_start: bool) -> str:
    """At the start of a line, a colon would end a name."""
    if isinstance(value, str) and not (_MISTAKABLE.search(value) or (at_the_start and ":" in value)):
        return value
    written = json.dumps(value, ensure_ascii=False)
    return _IN_WORDS.get(written, written)
