"""One change with its records: before, after, and as the target has them now."""

from collections.abc import Sequence
from functools import lru_cache, partial

from checkrein.auth.permissions import authorize, objection
from checkrein.auth.tokens import Principal
from checkrein.changes.approvals.counting import as_it_stands
from checkrein.changes.change import Change, find_change
from checkrein.changes.history.listing import Listing
from checkrein.changes.records.describing import PLAINLY, describe_record
from checkrein.changes.records.totals import totals_of
from checkrein.changes.registry import Registry
from checkrein.changes.target import Images, Scope
from checkrein.errors import CheckreinError, Unavailable
from checkrein.journal.journal import Journal, read_entry
from checkrein.journal.records import Json, Key, Row, Shape
from checkrein.store.engine import Store, Transaction
from checkrein.store.paging import DEFAULT_LIMIT, check_limit, cursor_number


class Details:
    def __init__(self, store: Store, journal: Journal, registry: Registry, listing: Listing) -> None:
        self._store = store
        self._journal = journal
        self._registry = registry
        self._listing = listing
        # An entry never changes, and a page that is left open asks for the same ones again and again.
        self._totals = lru_cache(maxsize=256)(self._count)

    def show(self, person: Principal, change_id: str, limit: int = DEFAULT_LIMIT, cursor: str | None = None) -> Json:
        """If the target can't be read, `now_error` says why, and the records have no `now`."""
        authorize(person, "view")
        start = 0 if cursor is None else cursor_number(cursor)
        stop = start + check_limit(limit)
        with self._store.read() as transaction:
            change = find_change(transaction, change_id)
            [described] = self._listing.describe(transaction, [change])
            if described["result"] == "held":
                described["no_approve_reason"] = objection(person, "approve", as_it_stands(transaction, change))
            arguments = self._journal.shown_arguments(transaction, change.id, change.done_seq or change.planned_seq)
            seq, now_error = change.done_seq or change.planned_seq or 0, None
            if seq and change.record_count and self._journal.sound_pages(transaction, seq) is None:
                damage = "Its records are missing or altered. Run: checkrein verify"
                described |= {"can_undo": False, "no_undo_reason": damage}
                seq = 0
            try:
                rows = self._journal.record_range(transaction, seq, start, stop, unseal=True)
            except Unavailable as error:
                rows = self._journal.record_range(transaction, seq, start, stop)
                now_error = f"{error.message} Until then, a change to a masked secret can't be shown."
            volatile = _volatile(transaction, seq)
        if target := self._registry.target(change.target):
            rows = [(target.as_configured(shape), row) for shape, row in rows]
        current = None
        if rows and now_error is None:
            try:
                current = self._read_now(change, rows, person)
            except CheckreinError as error:
                now_error = error.message
        if target and current and described["result"] == "held":
            more = target.approval_fields(rows)
            described |= more | {"remarks": [*described["remarks"], *more.get("remarks", ())]}
        in_effect = change.done_seq is not None and change.undone_by is None
        describe = partial(describe_record, current=current, in_effect=in_effect, presenter=target or PLAINLY)
        return described | {
            "arguments": arguments,
            "records": [describe(shape, row, volatile=_fields_in(volatile, shape)) for shape, row in rows],
            "totals": self._totals_at(change, seq if rows else 0),
            "is_preview": change.done_seq is None,
            "now_error": now_error,
            "next_cursor": str(stop) if seq and stop < (change.record_count or 0) else None,
        }

    def proposal(self, person: Principal, change_id: str) -> Json:
        """What must be in view beside a held call's Approve button. It asks nothing of the target."""
        authorize(person, "view")
        with self._store.read() as transaction:
            change = find_change(transaction, change_id)
            arguments = self._journal.shown_arguments(transaction, change.id, change.planned_seq)
        return {"arguments": arguments, "totals": self._totals_at(change, change.planned_seq or 0)}

    def _totals_at(self, change: Change, seq: int) -> list[Json] | None:
        try:
            return self._totals(change.target, seq) if seq else None
        except Unavailable:
            return None

    def _count(self, target_name: str, seq: int) -> list[Json] | None:
        with self._store.read() as transaction:
            records, volatile = self._journal.records(transaction, seq), _volatile(transaction, seq)
        if records is None:
            return None
        target = self._registry.target(target_name)
        shaped = ((target.as_configured(shape) if target else shape, rows) for shape, rows in records.items())
        return [
            total
            for shape, rows in shaped
            for total in totals_of(target or PLAINLY, shape, rows, _fields_in(volatile, shape))
        ]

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


def _volatile(transaction: Transaction, seq: int) -> list[Json]:
    """Only a held call's entry says which fields will be made afresh."""
    entry = read_entry(transaction, seq)
    return (entry.details.get("volatile") if entry else None) or []


def _fields_in(volatile: list[Json], shape: Shape) -> list[str]:
    place = shape.kind, dict(shape.scope)
    return [name for one in volatile if (one["kind"], dict(one["scope"])) == place for name in one["fields"]]
