"""SQLite's loosely typed values as JSON, without loss.

What JSON can't hold or tell apart becomes tagged text: `$blob:00ff`, `$real:1.0`. Text that looks so gets `$text:`.
"""

import math
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

Rows = list[tuple[Any, ...]]

_TAGS = ("$blob:", "$real:", "$text:")
_ODD_REALS = frozenset((0.0, math.inf, -math.inf))


def keeps_any_number(declared_type: str) -> bool:
    """In such a column 1 and 1.0 are different values, though Python finds them equal."""
    return declared_type.upper() in ("", "ANY") or "BLOB" in declared_type.upper()


def encode(value: Any, loose: bool = False) -> Any:
    if isinstance(value, bytes):
        return f"$blob:{value.hex()}"
    if isinstance(value, float) and (math.isinf(value) or repr(value) == "-0.0" or (loose and value.is_integer())):
        return f"$real:{value!r}"
    return f"$text:{value}" if isinstance(value, str) and value.startswith(_TAGS) else value


def decode(value: Any) -> Any:
    if not (isinstance(value, str) and value.startswith(_TAGS)):
        return value
    tag, _, text = value.partition(":")
    return bytes.fromhex(text) if tag == "$blob" else float(text) if tag == "$real" else text


def encode_rows(rows: Rows, loose: Sequence[bool]) -> Rows:
    if all(_is_plain(list(map(itemgetter(position), rows)), is_loose) for position, is_loose in enumerate(loose)):
        return rows
    return [tuple(map(encode, row, loose)) for row in rows]


def decode_rows(rows: Rows) -> Rows:
    if not rows or all(_is_plain(list(map(itemgetter(position), rows)), False) for position in range(len(rows[0]))):
        return rows
    return [tuple(map(decode, row)) for row in rows]


def _is_plain(column: list[Any], loose: bool) -> bool:
    """Looks at a whole column at once, which is many times faster than a value at a time."""
    types = set(map(type, column))
    if bytes in types:
        return False
    if float in types:
        zeros = [] if _ODD_REALS.isdisjoint(column) else [value for value in column if value in _ODD_REALS]
        if loose or any(encode(value) is not value for value in zeros):
            return False
    if str in types:
        text = "".join(column if len(types) == 1 else [value for value in column if type(value) is str])
        return "$" not in text or not any(tag in text for tag in _TAGS)
    return True
