"""Records a connection's changes with TEMP triggers, which no other connection sees.

The triggers note each row as it was before it is touched, and each key at which there was no row. The first note on
a key is its before image, and the table itself has the after image.
"""

import sqlite3
from collections.abc import Callable, Iterator
from operator import eq

from checkrein.errors import Refused
from checkrein.journal.records import Row
from checkrein.targets.sql.schema import quoted, quoted_list
from checkrein.targets.sql.sqlite.catalog import SQLiteTable
from checkrein.targets.sql.sqlite.values import Rows

FULL = "checkrein_notes_full"

# A changed key takes up to three notes, and a trigger may touch a row again.
NOTES_PER_ROW = 4


class Capture:
    """Of one table."""

    def __init__(self, connection: sqlite3.Connection, table: SQLiteTable, number: int, max_rows: int) -> None:
        self._connection = connection
        self._table = table
        self._notes = f"checkrein_notes_{number}"
        self._most_notes = max_rows * NOTES_PER_ROW
        self._cells = ", ".join(f"c{position}" for position in range(len(table.names)))
        self._key_cells = [f"c{table.names.index(name)}" for name in table.key]

    def install(self, *, may_replace: bool) -> None:
        # The columns have no type, so each value keeps its own.
        limit = f"CONSTRAINT {FULL} CHECK (rowid <= {self._most_notes})"
        self._connection.execute(f"CREATE TEMP TABLE {self._notes} (existed, {self._cells}, {limit})")
        for number, (event, condition, body) in enumerate(self._triggers(may_replace)):
            self._connection.execute(
                f"CREATE TEMP TRIGGER {self._notes}_{number} {event} ON main.{self._table.sql_name} "
                f"{f'WHEN {condition}' if condition else ''} BEGIN {body} END"
            )

    @property
    def notes_taken(self) -> int:
        return int(self._connection.execute(f"SELECT coalesce(max(rowid), 0) FROM temp.{self._notes}").fetchone()[0])

    @property
    def is_full(self) -> bool:
        """Under OR IGNORE, notes past the limit are dropped without an error."""
        return self.notes_taken >= self._most_notes

    def take(self, fetch: Callable[[SQLiteTable, str], Rows]) -> list[Row]:
        table, key_of, run = self._table, self._table.key_of, self._connection.execute
        noted = fetch(table, f"SELECT {self._cells} FROM temp.{self._notes} ORDER BY rowid")
        if not noted:
            return []
        same_key = " AND ".join(
            f"t.{quoted(name)} = n.{cell}" for name, cell in zip(table.key, self._key_cells, strict=True)
        )
        join = f"temp.{self._notes} AS n CROSS JOIN main.{table.sql_name} AS t ON {same_key}"
        present = fetch(table, f"SELECT {quoted_list(table.names, 't.')} FROM {join}")
        befores: list[tuple[object, ...] | None] = list(noted)
        for (rowid,) in run(f"SELECT rowid FROM temp.{self._notes} WHERE NOT existed"):
            befores[rowid - 1] = None
        if run(
            f"SELECT 1 FROM temp.{self._notes} WHERE {' OR '.join(f'{c} IS NULL' for c in self._key_cells)}"
        ).fetchone():
            raise Refused("not_undoable", f"It touches a row of {table.name} whose key is NULL, which undo can't find.")
        run(f"DELETE FROM temp.{self._notes}")

        keys = list(map(key_of, noted))
        before_at = dict(zip(keys, befores, strict=True))
        if len(before_at) < len(keys):
            before_at.update(zip(reversed(keys), reversed(befores), strict=True))
        is_parallel = len(present) == len(before_at) and all(map(eq, map(key_of, present), before_at))
        afters = present if is_parallel else map(dict(zip(map(key_of, present), present, strict=True)).get, before_at)
        return [row for row in zip(before_at, before_at.values(), afters, strict=True) if row[1] != row[2]]

    def _triggers(self, may_replace: bool) -> Iterator[tuple[str, str, str]]:
        table = self._table
        note_old = f"INSERT INTO {self._notes} VALUES (1, {quoted_list(table.names, 'OLD.')});"
        note_absent = (
            f"INSERT INTO {self._notes} (existed, {', '.join(self._key_cells)}) "
            f"VALUES (0, {quoted_list(table.key, 'NEW.')});"
        )
        at_new_key = self._note_rows(" AND ".join(f"{name} = NEW.{name}" for name in map(quoted, table.key)))
        key_changes = " OR ".join(
            f"NEW.{name} IS NOT OLD.{name} COLLATE BINARY OR typeof(NEW.{name}) <> typeof(OLD.{name})"
            for name in map(quoted, table.key)
        )
        # REPLACE deletes rows without firing delete triggers, so the rows that it may delete are noted beforehand.
        in_the_way = "".join(map(self._note_rows, self._clashes())) if may_replace else ""
        yield "BEFORE DELETE", "", note_old
        yield "BEFORE UPDATE", "", note_old + in_the_way
        names = [*table.key, *(name for name in ("rowid", "_rowid_", "oid") if name not in table.names)]
        is_computed = any(table.column(name).generated for name in table.key)
        yield (
            "BEFORE UPDATE" if is_computed else f"BEFORE UPDATE OF {quoted_list(names)}",
            key_changes,
            at_new_key + note_absent,
        )
        if may_replace:
            yield "BEFORE INSERT", "", at_new_key + in_the_way
        yield "AFTER INSERT", "", note_absent

    def _clashes(self) -> Iterator[str]:
        new_row = ", ".join(f"NEW.{name} AS {name}" for name in map(quoted, self._table.names))
        for terms in self._table.uniques:
            yield " AND ".join(
                f"({term.sql}) = (SELECT {term.sql} FROM (SELECT {new_row})) COLLATE {quoted(term.collation)}"
                for term in terms
            )
        if self._table.rowid:
            yield f"{self._table.rowid} = NEW.{self._table.rowid}"

    def _note_rows(self, condition: str) -> str:
        rows = f"SELECT 1, {quoted_list(self._table.names)} FROM main.{self._table.sql_name} WHERE {condition}"
        return f"INSERT INTO {self._notes} {rows};"
