"""Repairs the slips that models make in JSON. A value that is cut off is never completed."""

import re
from typing import Any

import json_repair

_LONGEST_REPAIRED = 200_000
_TOKEN = re.compile(
    r"""(?P<comment>//.*|/\*(?s:.*?)\*/)|(?P<open>[\[{])|(?P<close>[\]}])"""
    r"""|(?P<scalar>"(?:[^"\\]|\\(?s:.))*+"|'(?:[^'\\]|\\(?s:.))*+'|[\w.+-]++)|(?P<stray>[^\s,:])"""
)


def repaired(text: str, start: int) -> tuple[Any, int] | None:
    """The value at `start`, and where it ends."""
    depth = scalars = 0
    for token in _TOKEN.finditer(text, start, start + _LONGEST_REPAIRED):
        if token.lastgroup == "stray":
            return None
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
        scalars += token.lastgroup == "scalar"
        if depth == 0:
            try:
                value = json_repair.loads(text[start : token.end()], skip_json_loads=True)
            except (ValueError, RecursionError):
                return None
            # The library makes something of any text, if need be by dropping or joining parts of it.
            return (value, token.end()) if _count_scalars(value) == scalars else None
    return None


def _count_scalars(value: object) -> int:
    if isinstance(value, dict):
        return len(value) + sum(map(_count_scalars, value.values()))
    return sum(map(_count_scalars, value)) if isinstance(value, list) else 1
