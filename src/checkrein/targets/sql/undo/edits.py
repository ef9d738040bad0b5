"""The deletes, updates and inserts that turn some rows into others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

from checkrein.journal.records import Key, Shape, Values
from checkrein.journal.sealing import masked, to_json
from checkrein.targets.sql.database import Edits
from checkrein.targets.sql.schema import Table, picker
from checkrein.targets.sql.undo.counters import Counters, Rows

_MOST_NAMED = 5


@dataclass(frozen=True, slots=True, eq=False)
class Part:
    """The rows of one shape in a restore. A table has several if it was restored piecemeal before."""

    table: Table
    shape: Shape
    found: Rows
    wanted: Rows
    whole: dict[Key, Values]
    """The rows as they were found, if the table has gained columns that `shape` lacks."""
    counters: Counters


def edits_between(table: Table, shape: Shape, found: Rows, wanted: Rows, *, reinsert: bool = False) -> Edits:
    edits, replaced = Edits(table, shape.fields), []
    for key, image in wanted.items():
        now = found[key]
        if now is None:
            edits.inserts += [image] if image else []
        elif image is None:
            edits.deletes.append(now)
        elif now != image:
            edits.updates.append(image)
            replaced.append(now)
    columns = [
        table.column(field)
        for position, field in enumerate(shape.fields)
        if list(map(itemgetter(position), replaced)) != list(map(itemgetter(position), edits.updates))
    ]
    edits.updated_fields = [column.name for column in columns if not column.generated]
    if reinsert or any(column.always_identity for column in columns):
        return replace(edits, deletes=edits.deletes + replaced, updates=[], inserts=edits.inserts + edits.updates)
    # Last changed, first restored: a chain of unique values then unwinds as it was wound.
    edits.updates = edits.updates[::-1] if edits.updated_fields else []
    return edits


def topmost(edits: Sequence[Edits]) -> Edits:
    """The first whose table has no parent that is still to be written."""
    names = {one.table.name for one in edits}
    return min(edits, key=lambda one: any(link.table in names - {one.table.name} for link in one.table.foreign_keys))


def keeping_new_columns(edits: Sequence[Edits], parts: Sequence[Part]) -> list[Edits]:
    """A row that is deleted only to be put back mustn't lose what the change knows nothing of."""
    kept = []
    for one in edits:
        alike = (part for part in parts if part.table is one.table and part.shape.fields == one.fields)
        whole = {key: row for part in alike for key, row in part.whole.items()}
        if not whole:
            kept.append(one)
            continue
        key_of, names = picker([one.fields.index(name) for name in one.table.key]), one.table.names
        again: list[Values] = [
            tuple(
                (dict(zip(names, whole[key_of(row)], strict=True)) | dict(zip(one.fields, row, strict=True))).values()
            )
            for row in one.inserts
            if key_of(row) in whole
        ]
        kept.append(replace(one, inserts=[row for row in one.inserts if key_of(row) not in whole]))
        kept.append(Edits(one.table, names, inserts=again))
    return kept


def named(table: Table, keys: Sequence[Key]) -> str:
    listed = ", ".join(to_json(masked(dict(zip(table.key, key, strict=True)))) for key in keys[:_MOST_NAMED])
    return f"{table.name} {listed}" + (f" and {len(keys) - _MOST_NAMED:,} more" if len(keys) > _MOST_NAMED else "")
