"""Lays records out as their target asks, for the page and the terminal alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import ClassVar

from checkrein.journal.records import Json


@dataclass(frozen=True, slots=True)
class Grid:
    layout: ClassVar[str] = "grid"
    title: str
    columns: list[str]
    """The key first, then those that changed, then the rest."""
    records: list[Json]


@dataclass(frozen=True, slots=True)
class Folder:
    layout: ClassVar[str] = "tree"
    title: str
    records: list[Json]


def lay_out(records: Sequence[Json]) -> Iterator[Grid | Folder | Json]:
    """The records of any other layout are left as they are, to be shown one at a time."""
    for layout, alike in groupby(records, lambda record: record["layout"]):
        if layout == "grid":
            yield from (_grid(list(rows)) for _, rows in groupby(alike, _columns_of))
        elif layout == "tree":
            in_order = sorted(alike, key=lambda record: (record["group"], record["name"]))
            yield from (Folder(title, list(files)) for title, files in groupby(in_order, lambda file: file["group"]))
        else:
            yield from alike


def _columns_of(record: Json) -> tuple[Json, list[str]]:
    """A table's columns may have changed between two changes of one run."""
    return record["scope"], list(record["after"] or record["before"])


def _grid(rows: list[Json]) -> Grid:
    scope, names = _columns_of(rows[0])
    key = [name for name in rows[0]["key"] if name not in scope and name in names]
    fields = [name for name in names if name not in key]
    marked = {name for row in rows for name in (*row["changed"], *row.get("changed_since", ()))}
    return Grid(rows[0]["group"], key + sorted(fields, key=lambda name: name not in marked), rows)


def verb_of(record: Json, created: str = "created") -> str:
    return created if record["before"] is None else "deleted" if record["after"] is None else "updated"
