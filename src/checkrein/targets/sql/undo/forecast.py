"""Finds out before a change commits whether its undo would work, by trying the undo and rolling that back.

Only triggers, rules, row security and rows that already broke a constraint can stand in its way, so a trial is rare.
What the trial shows about triggers is kept in the records' shapes, for the real undo.
"""

from collections.abc import Sequence

import msgspec

from checkrein.changes.compare import after_images, before_images
from checkrein.errors import Refused
from checkrein.journal.records import Records
from checkrein.targets.sql.analysis.clauses import Write
from checkrein.targets.sql.database import NetChange, Session
from checkrein.targets.sql.schema import Table
from checkrein.targets.sql.undo.restore import restore
from checkrein.targets.sql.undo.side_effects import COUNTER, LOG, LeftDifferent

_UNTOUCHED = " Nothing was touched."


class Forecast:
    def __init__(self, net: NetChange, writes: Sequence[Write], logs: set[Table]) -> None:
        self._net, self._writes = net, writes
        self.shapes = {
            table: msgspec.structs.replace(table.shape, origin=(LOG,)) if table in logs else table.shape
            for table in net
        }

    @property
    def records(self) -> Records:
        return {self.shapes[table]: rows for table, rows in self._net.items()}

    def obstacle(self, session: Session) -> str | None:
        """Why the change couldn't be undone, as a sentence."""
        may_resist = session.may_resist_undo(self._net)
        while may_resist:
            try:
                with session.savepoint(keep=False):
                    restore(session, after_images(self.records), before_images(self.records))
                return None
            except Refused as refusal:
                if refusal.code == "timed_out":
                    raise
                if not (isinstance(refusal, LeftDifferent) and self._learn(refusal)):
                    return self._explain(refusal)
        return None

    def _learn(self, refusal: LeftDifferent) -> bool:
        """Returns whether that gives the undo another chance."""
        known = dict(self.shapes)
        counters = {(COUNTER, name) for name in refusal.other_tables}
        for table, shape in known.items():
            stamps = refusal.columns.get(table.name, set()) & self._set_by_the_database(table)
            ignored = tuple(dict.fromkeys((*shape.ignored, *sorted(table.with_derived(stamps)))))
            origin = tuple(sorted({*shape.origin, *counters}))
            self.shapes[table] = msgspec.structs.replace(shape, ignored=ignored, origin=origin)
        return self.shapes != known

    def _set_by_the_database(self, table: Table) -> set[str]:
        """The columns that changed in updated rows although no statement assigned to them."""
        updated = [(before, after) for _, before, after in self._net[table] if before and after]
        changed = {name for n, name in enumerate(table.names) if any(old[n] != new[n] for old, new in updated)}
        updates = [write for write in self._writes if write.verb == "update" and table.is_target_of(write)]
        assigned = {column.name for write in updates for column, _ in table.assigned_by(write)}
        return changed - assigned - {name for link in table.foreign_keys for name in link.columns}

    def _explain(self, refusal: Refused) -> str:
        secured = [table.name for table in self._net if table.row_security]
        if secured and refusal.code in ("changed_since", "not_allowed"):
            return f"Row security on {secured[0]} would keep Checkrein's login from putting these rows back."
        return f"Its undo was tried, and was refused. {refusal.message.replace(_UNTOUCHED, '')}"
