"""Says what a restore leaves different from how it once was."""

from collections import Counter
from collections.abc import Iterator, Mapping

from checkrein.changes.target import Images
from checkrein.journal.records import Shape
from checkrein.targets.sql.undo.edits import Part
from checkrein.targets.sql.undo.write_back import State
from checkrein.text import counted, listed

_MOST_NAMED = 10


def differences(parts: Mapping[Shape, Part], wanted: Images, state: State, stamped: set[str]) -> Iterator[str]:
    kept, recounted = set[str](), set[str]()
    for shape, part in parts.items():
        table, now = part.table, state[part]
        for at in {at for cells in part.counters.moved.values() for at in cells}:
            if at in part.counters.counts:
                recounted.add(f"{table.name}.{shape.fields[at]}")
            elif shape.fields[at] not in part.shape.ignored:
                stamped.add(f"{table.name}.{shape.fields[at]}")
        for name in part.shape.ignored if now != wanted[shape] else ():
            if name not in shape.fields or table.column(name).generated:
                continue
            at = shape.fields.index(name)
            for key, old in wanted[shape].items():
                if old and (new := now[key]) and (written := part.wanted[key]) and old[at] != new[at]:
                    is_stamp = new[at] != written[at] or name in table.stamped
                    (stamped if is_stamp else kept).add(f"{table.name}.{name}")
    for names, sentence in (
        (stamped - recounted, "The database stamped {} afresh."),
        (recounted, "Triggers adjusted {}, which had moved since."),
        (kept - stamped - recounted, "Later values of {} were kept."),
    ):
        if names:
            yield sentence.format(listed(sorted(names), _MOST_NAMED))


def logged(logs: Images, added: Mapping[str, int]) -> Iterator[str]:
    """`logs` has the change's own audit rows as they were before it, and `added` counts the restore's, by table."""
    counts = Counter(added)
    for shape, rows in logs.items():
        counts[dict(shape.scope)["table"]] += list(rows.values()).count(None)
    if places := [f"{counted(count, 'row')} in {name}" for name, count in sorted(counts.items()) if count]:
        yield f"What triggers logged stays: {listed(places, _MOST_NAMED)}."
