"""Rows that aren't a change's own, and that the database's triggers and cascades write while it is undone."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from checkrein.changes.compare import KEPT, ChangedSince, differing_fields
from checkrein.errors import Refused
from checkrein.journal.records import Key, Row, Values
from checkrein.targets.sql.analysis.clauses import Write
from checkrein.targets.sql.database import Edits, NetChange, count_verbs
from checkrein.targets.sql.schema import Table, picker
from checkrein.targets.sql.undo.edits import edits_between, named

LOG = ("rows", "log")
"""In a shape's origin: triggers added these rows to note the change, so undo leaves them."""
COUNTER = "counter"
"""In a shape's origin, with a table's name: the undo moves a value there that the change didn't, and puts it back."""


class LeftDifferent(Refused):
    def __init__(self, cause: str, columns: Mapping[str, set[str]], other_tables: Collection[str]) -> None:
        """`columns` are those of the change's own rows, by table. `other_tables` have other rows that were changed."""
        super().__init__("constraint", cause)
        self.columns, self.other_tables = columns, other_tables


def logs_in(net: NetChange, writes: Sequence[Write]) -> set[Table]:
    """The tables, such as an audit trail, to which only triggers added rows."""
    if not any(table.triggers for table in net):
        return set()
    verbs = {table: set(count_verbs(rows)) for table, rows in net.items()}
    gained = {table.name for table in net if "insert" in verbs[table]}
    added_to = (table for table in net if verbs[table] == {"insert"} and not any(map(table.is_target_of, writes)))
    by_triggers = (table for table in added_to if any(other.may_write_to(table) for other in net))
    return {table for table in by_triggers if _is_a_log(table, net, gained)}


def _is_a_log(table: Table, changed: Collection[Table], gained: Collection[str]) -> bool:
    """A row that belongs to a new parent, such as a customer's default settings, comes and goes with that parent."""
    edits = (write for other in changed for one in other.triggers for write in one.writes if write.verb != "insert")
    return (
        any(table.column(name).automatic for name in table.key)
        and not any(link.table in gained for link in table.foreign_keys)
        and not any(map(table.is_target_of, edits))
    )


class SideEffects:
    def __init__(self, restored: Collection[Table], gained: Collection[str], counters: Collection[str]) -> None:
        """`gained` names the tables into which the restore inserts."""
        self._restored, self._gained, self._counters = restored, gained, counters
        self._rows: dict[Table, dict[Key, tuple[Values | None, Values | None]]] = {}
        self.logged: dict[str, int] = {}

    def add(self, table: Table, rows: Sequence[Row]) -> None:
        if _is_a_log(table, self._restored, self._gained) and all(before is None for _, before, _ in rows):
            self.logged[table.name] = self.logged.get(table.name, 0) + len(rows)
            return
        known = self._rows.setdefault(table, {})
        for key, before, after in rows:
            known[key] = (known.get(key, (before,))[0], after)

    def unlinked(self) -> Refused | None:
        for table, keys in self._cascaded().items():
            cause = "which would be deleted or lose its reference"
            return ChangedSince(f"Since then, someone linked {named(table, keys)} to these rows, {cause}. {KEPT}")
        return None

    def tidying(self) -> Iterator[Edits]:
        """Puts cascaded rows and counters back, and removes the rows that triggers made only for this restore."""
        cascaded = self._cascaded()
        for table, rows in self._rows.items():
            keys = cascaded.get(table, []) + [key for key, (old, new) in rows.items() if new and not old]
            if table.name in self._counters:
                keys += [key for key, images in rows.items() if all(images) and differing_fields(table.shape, *images)]
            if keys:
                old, new = ({key: rows[key][side] for key in keys} for side in (0, 1))
                yield edits_between(table, table.shape, new, old)

    def differences(self) -> Iterator[tuple[Table, Key, list[str]]]:
        for table, rows in self._rows.items():
            for key, images in rows.items():
                if fields := differing_fields(table.shape, *images):
                    yield table, key, fields

    def stamped(self) -> Iterator[str]:
        """Once there are no `differences`, the columns that have other values all the same."""
        for table, rows in self._rows.items():
            for old, new in rows.values():
                cells = zip(table.names, old, new, strict=True) if old and new else ()
                yield from (f"{table.name}.{name}" for name, was, now in cells if was != now)

    def _cascaded(self) -> dict[Table, list[Key]]:
        """Others' rows that lost a reference, or went with their parent."""
        touched, found = {table.name for table in (*self._restored, *self._rows)}, {}
        for table, rows in self._rows.items():
            links = {name for link in table.foreign_keys if link.table in touched for name in link.columns}
            linking = picker(table.positions(links))
            found[table] = [
                key for key, (old, new) in rows.items() if old and links and (not new or linking(old) != linking(new))
            ]
        return {table: keys for table, keys in found.items() if keys}
