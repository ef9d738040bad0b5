"""Writes locked rows back, and makes sure that the database's triggers and cascades left nothing else changed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

from checkrein.changes.compare import KEPT, ChangedSince, differing_fields
from checkrein.errors import Refused
from checkrein.journal.records import Key, Records, Shape, Values
from checkrein.journal.sealing import masked, to_json
from checkrein.targets.sql.database import Edits, NetChange, OutsideTheList, Session, Violation
from checkrein.targets.sql.schema import Table, picker

Rows = dict[Key, Values | None]
Strays = dict[Table, dict[Key, tuple[Values | None, Values | None]]]
"""Rows that aren't the change's, and that a restore changed all the same: as they were, and as they are."""

# The database's triggers and cascades may disturb what was just written, so that is written again.
_PASSES = 3
_MOST_NAMED = 5


@dataclass(frozen=True, slots=True)
class Part:
    table: Table
    shape: Shape
    found: Rows
    wanted: Rows
    whole: dict[Key, Values]
    """The rows as they were found, if the table has gained columns that `shape` lacks."""


@dataclass(frozen=True, slots=True)
class _Order:
    deletes_first: bool = False
    table_by_table: bool = False
    """For a row that a trigger makes again by itself, such as a customer's default settings."""
    reinsert: bool = False
    """For unique values that were swapped."""


_ORDERS = (_Order(), _Order(deletes_first=True), _Order(table_by_table=True), _Order(deletes_first=True, reinsert=True))


def write_back(session: Session, parts: Sequence[Part]) -> Records:
    """A unique value may be held by a row that is about to go or to change, so other orders are tried."""
    first: Violation | None = None
    for order in _ORDERS:
        try:
            with session.savepoint():
                return _write(session, parts, order)
        except Violation as violation:
            first = first or violation
            if not first.unique:
                break
        except Refused as refusal:
            if first:
                continue
            if isinstance(refusal, OutsideTheList):
                raise Refused("constraint", refusal.message) from None
            raise
    assert first is not None
    rows = named(first.table, first.keys) if first.table and first.keys else "the rows"
    raise Refused("constraint", f"Restoring {rows} would break a constraint: {first.message} Nothing was touched.")


def _write(session: Session, parts: Sequence[Part], order: _Order) -> Records:
    by_table = {part.table.name: part for part in parts}
    state = {part.table.name: dict(part.found) for part in parts}
    strays: Strays = {}
    edits = [_edits(part.table, part.shape, part.found, part.wanted, reinsert=order.reinsert) for part in parts]
    # A row that is deleted and put back under another key may be the same parent to its children.
    may_relink, unlinked = any(one.deletes and one.inserts for one in edits), None
    try:
        for _ in range(_PASSES + len(parts) * order.table_by_table):
            due = _keeping_new_columns([_topmost(edits)] if order.table_by_table else edits, by_table)
            session.write(due, deletes_first=order.deletes_first, in_order=order is not _ORDERS[0])
            _absorb(session.net_change(), by_table, state, strays)
            astray = {name: rows for name, part in by_table.items() if (rows := _astray(part, state[name]))}
            edits = [_edits(by_table[name].table, by_table[name].shape, state[name], astray[name]) for name in astray]
            cascaded = _cascaded(strays, set(by_table))
            unlinked = unlinked or next((_linked_since(*found) for found in cascaded.items()), None)
            if unlinked and not may_relink:
                raise unlinked
            if not (edits := edits + _tidying(strays, cascaded)):
                break
        _require_as_wanted(by_table, state, astray, strays)
        session.check_constraints()
    except Refused as refusal:
        raise unlinked or refusal from None
    return {
        part.shape: list(zip(part.found, part.found.values(), state[part.table.name].values(), strict=True))[::-1]
        for part in parts
    }


def _topmost(edits: Sequence[Edits]) -> Edits:
    """The first whose table has no parent that is still to be written."""
    names = {one.table.name for one in edits}
    return min(edits, key=lambda one: any(link.table in names - {one.table.name} for link in one.table.foreign_keys))


def _edits(table: Table, shape: Shape, found: Rows, wanted: Rows, *, reinsert: bool = False) -> Edits:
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


def _keeping_new_columns(edits: Sequence[Edits], parts: dict[str, Part]) -> list[Edits]:
    """A row that is deleted only to be put back mustn't lose what the change knows nothing of."""
    kept = []
    for one in edits:
        whole = parts[one.table.name].whole if one.table.name in parts and one.fields != one.table.names else {}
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


def _absorb(net: NetChange, parts: dict[str, Part], state: dict[str, Rows], strays: Strays) -> None:
    for table, rows in net.items():
        known, part = state.get(table.name, {}), parts.get(table.name)
        project = None
        if part and table.names != part.shape.fields:
            project = picker([table.names.index(field) for field in part.shape.fields])
        for key, before, after in rows:
            if key in known:
                known[key] = project(after) if project and after else after
            else:
                of_table = strays.setdefault(table, {})
                of_table[key] = (of_table.get(key, (before,))[0], after)


def _astray(part: Part, state: Rows) -> Rows:
    if state == part.wanted:
        return {}
    return {
        key: image
        for key, image in part.wanted.items()
        if state[key] != image and differing_fields(part.shape, state[key], image)
    }


def _cascaded(strays: Strays, restored: set[str]) -> dict[Table, list[Key]]:
    """Others' rows that lost a reference, or went with their parent."""
    touched, found = restored | {table.name for table in strays}, {}
    for table, rows in strays.items():
        links = {name for link in table.foreign_keys if link.table in touched for name in link.columns}
        linking = picker([table.names.index(name) for name in links if name in table.names])
        found[table] = [
            key for key, (old, new) in rows.items() if old and links and (not new or linking(old) != linking(new))
        ]
    return {table: keys for table, keys in found.items() if keys}


def _tidying(strays: Strays, cascaded: dict[Table, list[Key]]) -> list[Edits]:
    """Puts the cascaded rows back, and removes those that triggers made only because of this restore."""
    edits = []
    for table, rows in strays.items():
        if keys := cascaded.get(table, []) + [key for key, (old, new) in rows.items() if new and not old]:
            old, new = ({key: rows[key][side] for key in keys} for side in (0, 1))
            edits.append(_edits(table, table.shape, new, old))
    return edits


def _require_as_wanted(parts: dict[str, Part], state: dict[str, Rows], astray: dict[str, Rows], strays: Strays) -> None:
    for table, changed in strays.items():
        for key, images in changed.items():
            if fields := differing_fields(table.shape, *images):
                raise _left_different(table, key, fields)
    for name, rows in astray.items():
        for key, image in rows.items():
            fields = differing_fields(parts[name].shape, state[name][key], image)
            raise _left_different(parts[name].table, key, fields if image and state[name][key] else ["all"])


def _linked_since(table: Table, keys: Sequence[Key]) -> Refused:
    cause = "which would be deleted or lose its reference"
    return ChangedSince(f"Since then, someone linked {named(table, keys)} to these rows, {cause}. {KEPT}")


def _left_different(table: Table, key: Key, fields: Sequence[str]) -> Refused:
    return Refused(
        "constraint",
        f"The database's own triggers or rules would leave {', '.join(fields)} of {named(table, [key])} "
        "different from before. Nothing was touched. A column that may differ belongs under ignore.",
    )


def named(table: Table, keys: Sequence[Key]) -> str:
    listed = ", ".join(to_json(masked(dict(zip(table.key, key, strict=True)))) for key in keys[:_MOST_NAMED])
    return f"{table.name} {listed}" + (f" and {len(keys) - _MOST_NAMED:,} more" if len(keys) > _MOST_NAMED else "")
