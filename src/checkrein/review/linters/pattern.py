"""Reads the output of a linter that a user describes with a regular expression."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import re2

from checkrein.errors import BadInput
from checkrein.review.linters.diagnostic import Diagnostic, Entry, diagnostic, each
from checkrein.review.linters.levels import of_grade
from checkrein.review.linters.text import without_colours
from checkrein.text import storable

_NEEDED = ("path", "message")
_GROUPS = (*_NEEDED, "line", "end_line", "column", "level", "rule")
_LETTERS = {"E": "error", "F": "error", "W": "warning", "I": "note", "N": "note"}


@lru_cache(maxsize=32)
def compile_pattern(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(f"(?m){pattern}", options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error
        raise BadInput(f"The linter's pattern isn't a regular expression: {cause}.") from None
    if missing := [name for name in _NEEDED if name not in compiled.groupindex]:
        raise BadInput(f"The linter's pattern needs a group named {missing[0]}, written (?P<{missing[0]}>…).")
    if unknown := sorted(compiled.groupindex.keys() - set(_GROUPS)):
        raise BadInput(f"The linter's pattern has a group named {unknown[0]}. The names are {', '.join(_GROUPS)}.")
    return compiled


def read_with_pattern(text: str, pattern: str) -> list[Entry]:
    matches = compile_pattern(pattern).finditer(storable(without_colours(text)))
    return list(each([match.groupdict() for match in matches], _read))


def _read(groups: dict[str, str | None]) -> Iterator[Diagnostic]:
    first, last = (int(groups.get(name) or 0) for name in ("line", "end_line"))
    level = (groups.get("level") or "").strip()
    level = _LETTERS.get(level.upper(), of_grade(level))
    yield diagnostic((groups["path"] or "").strip(), first, last, level, groups.get("rule"), groups["message"])
