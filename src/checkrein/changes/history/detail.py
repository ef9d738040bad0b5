"""One change with its records: before, after, and as the target has them now."""

from collections.abc import Sequence

from checkrein.auth.permissions import require_person
from checkrein.auth.tokens import Principal
from checkrein.changes.change import Change, find_change
from checkrein.changes.compare import differing_fields
from checkrein.changes.history.listing import Listing
from checkrein.changes.registry import Registry
from checkrein.changes.target import Images, Scope
from checkrein.errors import CheckreinError, Unavailable
from checkrein.journal.journal import Journal
from checkrein.journal.masking import MASK
from checkrein.journal.records import Json, Key, Row, Shape, Values
from checkrein.journal.sealing import masked_field
from checkrein.store.engine import Store
from checkrein.store.paging import DEFAULT_LIMIT, check_limit, cursor_number


class Details:
    def __init__(self, store: Store, journal: Journal, registry: Registry, listing: Listing) -> None:
        self._store = store
        self._journal = journal
        self._registry = registry
        self._listing = listing

    def show(self, person: Principal, change_id: str, limit: int = DEFAULT_LIMIT, cursor: str | None = None) -> Json:
        """If the target can't be read, `now_error` says why, and the records have no `now`."""
        require_person(person)
        start = 0 if cursor is None else cursor_number(cursor)
        stop = start + check_limit(limit)
        with self._store.read() as transaction:
            change = find_change(transaction, change_id)
            [described] = self._listing.describe(transaction, [change])
            arguments = self._journal.shown_arguments(transaction, change.id, change.done_seq or change.planned_seq)
            seq, now_error = change.done_seq or change.planned_seq or 0, None
            if seq and change.record_count and self._journal.sound_pages(transaction, seq) is None:
                damage = "Its records are missing or altered. Run: checkrein verify"
                described |= {"can_undo": False, "no_undo_reason": damage}
                seq = 0
            try:
                rows = self._journal.record_range(transaction, seq, start, stop, unseal=True)
            except Unavailable as error:
                rows, now_error = self._journal.record_range(transaction, seq, start, stop), error.message
        if target := self._registry.target(change.target):
            rows = [(target.as_configured(shape), row) for shape, row in rows]
        current = None
        if rows and now_error is None:
            try:
                current = self._read_now(change, rows, person)
            except CheckreinError as error:
                now_error = error.message
        if target and current and described["result"] == "held":
            described |= target.approval_fields(rows)
        in_effect = change.done_seq is not None and change.undone_by is None
        return described | {
            "arguments": arguments,
            "records": [describe_record(shape, row, current, in_effect=in_effect) for shape, row in rows],
            "is_preview": change.done_seq is None,
            "now_error": now_error,
            "next_cursor": str(stop) if seq and stop < (change.record_count or 0) else None,
        }

    def _read_now(self, change: Change, rows: Sequence[tuple[Shape, Row]], person: Principal) -> Images:
        target = self._registry.target(change.target)
        if target is None:
            raise Unavailable(f"{change.target} isn't configured.")
        keys: dict[Shape, list[Key]] = {}
        for shape, (key, _, _) in rows:
            keys.setdefault(shape, []).append(key)
        if not target.local:
            return target.read(keys, Scope(person.actor))
        with self._store.read() as transaction:
            return target.read(keys, Scope(person.actor, transaction))


def describe_record(shape: Shape, row: Row, current: Images | None = None, *, in_effect: bool = True) -> Json:
    # Fields are compared in clear, so that a changed secret is marked although it isn't shown.
    key, before, after = row
    record: Json = {
        "kind": shape.kind,
        "key": dict(shape.scope) | (_shown(shape, shape.key, key) or {}),
        "scope": dict(shape.scope),
        "before": _shown(shape, shape.fields, before),
        "after": _shown(shape, shape.fields, after),
        "changed": differing_fields(shape, before, after),
    }
    if current is not None:
        now = current[shape].get(key)
        record["now"] = _shown(shape, shape.fields, now)
        record["in_effect"] = in_effect
        record["changed_since"] = differing_fields(shape, after if in_effect else before, now)
    return record


def _shown(shape: Shape, names: Sequence[str], values: Values | None) -> Json | None:
    if values is None:
        return None
    named = zip(names, values, strict=True)
    return {name: MASK if name in shape.secret else masked_field(name, value) for name, value in named}
