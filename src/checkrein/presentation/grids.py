"""Lays the records of one table out as a grid, for the page and the terminal alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from checkrein.journal.records import Json


@dataclass(frozen=True, slots=True)
class Grid:
    title: str
    columns: list[str]
    """The key first, then those that changed, then the rest."""
    records: list[Json]


def lay_out(records: Sequence[Json]) -> Iterator[Grid | Json]:
    """Records with no table are left as they are, to be shown one at a time."""
    for scope, of_scope in groupby(records, lambda record: record["scope"]):
        rows = list(of_scope)
        if "table" not in scope:
            yield from rows
            continue
        key = [name for name in rows[0]["key"] if name not in scope]
        fields = [name for name in rows[0]["after"] or rows[0]["before"] if name not in key]
        marked = {name for row in rows for name in (*row["changed"], *row.get("changed_since", ()))}
        yield Grid(scope["table"], key + sorted(fields, key=lambda name: name not in marked), rows)


def verb_of(record: Json, created: str = "created") -> str:
    return created if record["before"] is None else "deleted" if record["after"] is None else "updated"
