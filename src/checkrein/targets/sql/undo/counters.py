"""The columns that triggers keep in step with other rows, such as a count of them or the time of their last edit."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from checkrein.journal.records import Key, Shape, Values
from checkrein.targets.sql.analysis.clauses import Tokens
from checkrein.targets.sql.analysis.expressions import is_volatile
from checkrein.targets.sql.analysis.triggers import is_to_its_own_row
from checkrein.targets.sql.schema import Table

Rows = dict[Key, Values | None]

_ROUNDING = Decimal("1e-9")  # Of a sum of floating-point numbers.


@dataclass(slots=True)
class Counters:
    """Of the rows of one shape. Columns are given by position."""

    counts: set[int] = field(default_factory=set)
    clocks: set[int] = field(default_factory=set)
    moved: dict[Key, list[int]] = field(default_factory=dict)
    """The cells that have changed since. They aren't written, since only the triggers know their right value."""

    def note_moved(self, shape: Shape, expected: Rows, found: Rows, wanted: Rows, *, merge: bool) -> None:
        free = [at for at in sorted(self.counts | self.clocks) if merge or shape.fields[at] in shape.ignored]
        for key, left in expected.items() if free else ():
            now = found[key]
            if left and now and wanted[key] and (cells := [at for at in free if left[at] != now[at]]):
                self.moved[key] = cells

    def with_moved(self, rows: Rows, source: Rows) -> Rows:
        """The rows, with the moved cells as they are in `source`."""
        if not self.moved:
            return rows
        return rows | {key: _taking(rows[key], source[key], cells) for key, cells in self.moved.items()}

    def uncounted(self, wanted: Rows, found: Rows) -> Rows:
        """What to write first. A count that was put back before its trigger ran could fall below zero."""
        if not self.counts:
            return wanted
        return {key: _taking(row, found[key], self.counts) for key, row in wanted.items()}

    def miscounts(self, row: Values | None, wanted: Values | None) -> bool:
        return bool(row and wanted and any(row[at] != wanted[at] for at in self.counts))

    def not_taken_back(self, shape: Shape, expected: Rows, wanted: Rows, found: Rows, state: Rows) -> Iterator[Key]:
        """The rows in which triggers didn't move a count back by as much as the change moved it, or stamp a time."""
        for key, cells in self.moved.items():
            images = [side[key] or () for side in (expected, wanted, found, state)]
            for at in cells:
                left, old, met, now = (image[at] for image in images)
                is_back = _is_same_step((left, old), (met, now)) if at in self.counts else met != now
                if not is_back and shape.fields[at] not in shape.ignored:
                    yield key


def counters_of(table: Table, shape: Shape, writers: Iterable[Table]) -> Counters:
    """Those that the triggers of `writers` keep."""
    found, others = Counters(), (*table.stamped, *table.secrets, *table.key)
    for writer in writers:
        for write in (write for trigger in writer.triggers for write in trigger.writes):
            if write.verb != "update" or not table.is_target_of(write):
                continue
            for column, value in () if writer is table and is_to_its_own_row(write) else table.assigned_by(write):
                if column.name not in shape.fields or column.name in others:
                    continue
                if is_volatile(value):
                    found.clocks.add(shape.fields.index(column.name))
                elif _counts(column.name, value):
                    found.counts.add(shape.fields.index(column.name))
    return found


def _counts(name: str, value: Tokens) -> bool:
    words = {token.content.lower() for token in value if token.kind != "text"}
    return bool(words & {"count", "sum"} or (name.lower() in words and words & {"+", "-"}))


def _taking(row: Values | None, source: Values | None, cells: Collection[int]) -> Values | None:
    if row is None or source is None:
        return row
    return tuple(source[at] if at in cells else value for at, value in enumerate(row))


def _is_same_step(*steps: tuple[object, object]) -> bool:
    try:
        one, other = (Decimal(str(end or 0)) - Decimal(str(start or 0)) for start, end in steps)
        return abs(one - other) < _ROUNDING
    except ArithmeticError:  # It isn't a number.
        return False
