"""Replaces tables in a TOML file that a person keeps, so that every other line stays as it is.

tomlkit's own editing drops the comments that follow a table, and fails on a table whose parts stand apart.
"""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress

import tomli_w
import tomlkit
from tomlkit.exceptions import TOMLKitError

from checkrein.journal.records import Json

_MAY_END_A_VALUE = re.compile(r"[\]}]|'''|\"\"\"")


def with_tables(text: str, parent: str, added: Json, removed: Collection[str]) -> str:
    """The text without those tables of `parent`, and with the added ones at its end."""

    def is_removed(keys: list[str]) -> bool:
        return len(keys) > 1 and keys[0] == parent and keys[1] in removed

    kept: list[str] = []
    table: list[str] = []
    for statement, parsed in _statements(text):
        if statement.lstrip().startswith("["):
            keys = table = _keys(parsed)
        else:
            keys = table + _keys(parsed) if parsed else []
        if not table and parent in parsed and re.match(r"[^=.]*=", statement):
            # An inline table can't be added to, so the rest of it is written out.
            added = {name: one for name, one in parsed[parent].items() if name not in removed} | added
        elif not is_removed(keys) and (statement.strip() or not is_removed(table) or "".join(kept[-1:]).strip()):
            kept.append(statement)
    return f"{''.join(kept).rstrip()}\n\n{tomli_w.dumps({parent: added})}".lstrip("\n")


def _statements(text: str) -> Iterator[tuple[str, Json]]:
    """Each header, key with its value, comment or blank line, with what it says by itself."""
    pending = ""
    for line in re.findall(r".*\n|.+", text):
        may_end = not pending or _MAY_END_A_VALUE.search(line)
        pending += line
        if may_end:
            with suppress(TOMLKitError):
                yield pending, tomlkit.parse(pending).unwrap()
                pending = ""
    yield pending, {}


def _keys(parsed: object) -> list[str]:
    if isinstance(parsed, dict) and len(parsed) == 1:
        [(key, inner)] = parsed.items()
        return [key, *_keys(inner)]
    return []
