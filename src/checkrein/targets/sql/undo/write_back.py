"""Writes locked rows back, and makes sure that the database's triggers and cascades left nothing else changed."""

from collections.abc import Sequence
from dataclasses import dataclass

from checkrein.changes.compare import differing_fields
from checkrein.errors import Refused
from checkrein.targets.sql.database import NetChange, OutsideTheList, Session, Violation
from checkrein.targets.sql.schema import picker
from checkrein.targets.sql.undo.counters import Rows
from checkrein.targets.sql.undo.edits import Part, edits_between, keeping_new_columns, named, topmost
from checkrein.targets.sql.undo.side_effects import COUNTER, LeftDifferent, SideEffects

# The database's triggers and cascades may disturb what was just written, so that is written again.
_PASSES = 3

State = dict[Part, Rows]
"""The change's rows as they are now."""


@dataclass(frozen=True, slots=True)
class _Order:
    deletes_first: bool = False
    table_by_table: bool = False
    """For a row that a trigger makes again by itself, such as a customer's default settings."""
    reinsert: bool = False
    """For unique values that were swapped."""


_ORDERS = (_Order(), _Order(deletes_first=True), _Order(table_by_table=True), _Order(deletes_first=True, reinsert=True))


def write_back(session: Session, parts: Sequence[Part]) -> tuple[State, SideEffects]:
    """A unique value may be held by a row that is about to go or to change, so other orders are tried."""
    first: Violation | None = None
    for order in _ORDERS:
        try:
            with session.savepoint():
                return _write(session, parts, order)
        except Violation as violation:
            first = first or violation
            if not first.unique or session.has_ended:
                break
        except Refused as refusal:
            if first and refusal.code != "timed_out":
                continue
            if isinstance(refusal, OutsideTheList):
                raise Refused("constraint", refusal.message) from None
            raise
    assert first is not None
    raise Refused("constraint", f"{_breaking(first, parts)}: {first.message} Nothing was touched.")


def _breaking(violation: Violation, parts: Sequence[Part]) -> str:
    """The rows at which a constraint breaks may be someone else's, such as children that were added since."""
    table, keys = violation.table, violation.keys
    if not (table and keys):
        return "Restoring the rows would break a constraint"
    if any(part.table.name == table.name and keys[0] in part.wanted for part in parts):
        return f"Restoring {named(table, keys)} would break a constraint"
    return f"Restoring the rows would break a constraint at {named(table, keys)}"


def _write(session: Session, parts: Sequence[Part], order: _Order) -> tuple[State, SideEffects]:
    state = {part: dict(part.found) for part in parts}
    edits = [
        edits_between(p.table, p.shape, p.found, p.counters.uncounted(p.wanted, p.found), reinsert=order.reinsert)
        for p in parts
    ]
    counters = {name for part in parts for kind, name in part.shape.origin if kind == COUNTER}
    effects = SideEffects([one.table for one in edits], {one.table.name for one in edits if one.inserts}, counters)
    # A row that is deleted and put back under another key may be the same parent to its children.
    may_relink, unlinked = any(one.deletes and one.inserts for one in edits), None
    try:
        for _ in range(_PASSES + len(parts) * order.table_by_table):
            due = keeping_new_columns([topmost(edits)] if order.table_by_table else edits, parts)
            session.write(due, deletes_first=order.deletes_first, in_order=order is not _ORDERS[0])
            _absorb(session.net_change(), state, effects)
            astray = {part: rows for part in parts if (rows := _astray(part, state[part]))}
            unlinked = unlinked or effects.unlinked()
            if unlinked and not may_relink:
                raise unlinked
            edits = [edits_between(part.table, part.shape, state[part], rows) for part, rows in astray.items()]
            if not (edits := [*edits, *effects.tidying()]):
                break
        _require_as_wanted(state, astray, effects)
        session.check_constraints()
    except Refused as refusal:
        raise unlinked or refusal from None
    return state, effects


def _absorb(net: NetChange, state: State, effects: SideEffects) -> None:
    for table, rows in net.items():
        for part, known in state.items():
            if part.table is table:
                project = picker(table.positions(part.shape.fields)) if table.names != part.shape.fields else None
                others = []
                for row in rows:
                    key, _, new = row
                    if key not in known:
                        others.append(row)
                        continue
                    new, wanted = project(new) if project and new else new, part.wanted[key]
                    known[key] = wanted if new == wanted else new  # One copy is enough.
                rows = others
        if rows:
            effects.add(table, rows)


def _astray(part: Part, state: Rows) -> Rows:
    """A count is put right even if it is ignored."""
    wanted, miscounts = part.counters.with_moved(part.wanted, state), part.counters.miscounts
    if state == wanted:
        return {}
    return {
        key: image
        for key, image in wanted.items()
        if state[key] != image and (differing_fields(part.shape, state[key], image) or miscounts(state[key], image))
    }


def _require_as_wanted(state: State, astray: State, effects: SideEffects) -> None:
    others, own, columns = list(effects.differences()), [], dict[str, set[str]]()
    for part, rows in astray.items():
        for key, image in rows.items():
            now = state[part][key]
            if not differing_fields(part.shape, now, image):
                continue
            if part.table.row_security and now == part.found[key]:
                cause = f"Row security on {part.table.name} keeps Checkrein's login from changing"
                raise Refused("not_allowed", f"{cause} {named(part.table, [key])}. Nothing was touched.")
            fields = differing_fields(part.shape, now, image) if now and image else []
            columns.setdefault(part.table.name, set()).update(fields)
            own.append((part.table, key, fields))
    if others or own:
        table, key, fields = (others or own)[0]
        raise LeftDifferent(
            f"The database's own triggers or rules would leave {', '.join(fields) or 'all'} of {named(table, [key])} "
            "different from before. Nothing was touched."
            + " A column that may differ belongs under ignore."
            * bool(fields),
            columns,
            {table.name for table, _, _ in others},
        )
