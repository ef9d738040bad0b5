"""Which of a change's rows must be restored together or not at all, and which of them can't be restored."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from checkrein.changes.compare import KEPT, ChangedSince, Conflict
from checkrein.changes.target import Images, Keys, Scope
from checkrein.errors import Refused
from checkrein.journal.records import Key, Shape, Values
from checkrein.targets.sql.database import Session
from checkrein.targets.sql.schema import ForeignKey, Table, picker
from checkrein.targets.sql.undo.drift import table_for
from checkrein.targets.sql.undo.rehearsal import Rehearsal
from checkrein.targets.sql.undo.side_effects import LOG

Record = tuple[Shape, Key]

_MOST_TRIALS = 200


def going_with(session: Session, skipped: Keys, expected: Images, wanted: Images) -> Keys:
    """A log's rows are among them, since no undo touches those."""
    left = {(shape.scope, key) for shape, keys in skipped.items() for key in keys}
    groups = _groups(session, expected, wanted)
    tied = chain.from_iterable(group for group in groups if any((shape.scope, key) in left for shape, key in group))
    found = {shape: list(rows) for shape, rows in expected.items() if LOG in shape.origin}
    for shape, key in tied:
        found.setdefault(shape, []).append(key)
    return found


def as_conflicts(session: Session, refusal: Refused, expected: Images, wanted: Images, scope: Scope) -> Refused:
    """A broken constraint doesn't say which rows could be restored all the same, so halves are tried until that shows.

    Whatever still fails when the trials run out is left whole.
    """
    if refusal.code == "timed_out":
        return refusal
    rehearsal, conflicts = Rehearsal(lambda _: session), []
    untried, trials = [_groups(session, expected, wanted)], 0
    while untried:
        groups, trials = untried.pop(), trials + 1
        records = list(chain.from_iterable(groups))
        try:
            rehearsal.restore(_only(expected, records), _only(wanted, records), scope)
        except Refused as cause:
            if cause.code == "timed_out":
                raise
            if len(groups) > 1 and trials < _MOST_TRIALS:
                untried += [groups[: len(groups) // 2], groups[len(groups) // 2 :]]
                continue
            why = cause.message.removeprefix("Since then, ").partition(" Nothing was")[0].rstrip(".")
            why = why[0].lower() + why[1:]
            conflicts += [Conflict(*record, None, None, None if n else why) for n, record in enumerate(records)]
    is_of_use = 0 < len(conflicts) < sum(len(rows) for shape, rows in expected.items() if LOG not in shape.origin)
    return (
        ChangedSince(f"{refusal.message.partition(' Nothing was')[0]} {KEPT}", conflicts=conflicts)
        if is_of_use
        else refusal
    )


def _only(images: Images, records: Iterable[Record]) -> Images:
    some: Images = {}
    for shape, key in records:
        some.setdefault(shape, {})[key] = images[shape][key]
    return some


def _groups(session: Session, expected: Images, wanted: Images) -> list[list[Record]]:
    tables = {shape: table_for(session, shape) for shape in expected if LOG not in shape.origin}
    group_of = {(shape, key): [(shape, key)] for shape in tables for key in expected[shape]}
    for tied in _ties(tables, expected, wanted):
        for record in tied[1:]:
            smaller, larger = sorted((group_of[tied[0]], group_of[record]), key=len)
            if smaller is not larger:
                larger += smaller
                group_of.update(dict.fromkeys(smaller, larger))
    return list({id(group): group for group in group_of.values()}.values())


def _ties(tables: Mapping[Shape, Table], expected: Images, wanted: Images) -> Iterator[Sequence[Record]]:
    for shape, table in tables.items():
        # A changed key shows as a delete and an insert.
        gone, new = ([(shape, key) for key, row in side[shape].items() if row is None] for side in (expected, wanted))
        if gone and new:
            yield gone + new
        for other, parent in tables.items():
            is_kept_in_step = table.may_write_to(parent) or parent.may_write_to(table)
            links = [link for link in table.foreign_keys if link.table == parent.name]
            for link in links:
                yield from _linked(link, shape, other, expected, wanted, always=is_kept_in_step)
            is_linked = links or any(link.table == table.name for link in parent.foreign_keys)
            if is_kept_in_step and not is_linked and table is not parent:
                yield [(one, key) for one in (shape, other) for key in expected[one]]


def _linked(
    link: ForeignKey, child: Shape, parent: Shape, expected: Images, wanted: Images, *, always: bool
) -> Iterator[Sequence[Record]]:
    """Unless `always`, a child depends only on a parent that the restore makes, removes or gives another key."""

    def values(shape: Shape, columns: Sequence[str]) -> Iterator[tuple[Key, set[Values | None]]]:
        lowered = [name.lower() for name in shape.fields]
        if all(name.lower() in lowered for name in columns):  # The foreign key may be newer than the change.
            pick = picker([lowered.index(name.lower()) for name in columns])
            for key, image in expected[shape].items():
                yield key, {row and pick(row) for row in (image, wanted[shape][key])}

    parents: dict[Values, list[Record]] = {}
    for key, referred in values(parent, link.references):
        for value in referred if always or len(referred) > 1 else ():
            if value and None not in value:
                parents.setdefault(value, []).append((parent, key))
    for key, references in values(child, link.columns):
        yield from ([(child, key), *parents[value]] for value in references if value and value in parents)
