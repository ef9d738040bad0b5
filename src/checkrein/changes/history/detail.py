"""One change with its records: before, after, and as the target has them now."""

from functools import lru_cache

from checkrein.auth.permissions import authorize, objection
from checkrein.auth.tokens import Principal
from checkrein.changes.approvals.counting import as_it_stands
from checkrein.changes.approvals.volatile import fields_in, read_volatile
from checkrein.changes.change import Change, find_change
from checkrein.changes.history.listing import Listing
from checkrein.changes.history.timeline import timeline
from checkrein.changes.records.describing import PLAINLY, describe_record
from checkrein.changes.records.paging import Listed, Window, containing
from checkrein.changes.records.totals import totals_of
from checkrein.changes.registry import Registry
from checkrein.changes.target import Images, reading
from checkrein.errors import CheckreinError, Unavailable
from checkrein.journal.journal import Journal
from checkrein.journal.records import Json, Key, RecordId, Shape, record_ids
from checkrein.store.engine import Store
from checkrein.store.paging import DEFAULT_LIMIT


class Details:
    def __init__(self, store: Store, journal: Journal, registry: Registry, listing: Listing) -> None:
        self._store = store
        self._journal = journal
        self._registry = registry
        self._listing = listing
        # An entry never changes, and a page that is left open asks for the same ones again and again.
        self._totals = lru_cache(maxsize=256)(self._count)
        self._found = lru_cache(maxsize=4)(self._search)

    def show(
        self,
        person: Principal,
        change_id: str,
        limit: int = DEFAULT_LIMIT,
        cursor: str | None = None,
        search: str | None = None,
    ) -> Json:
        """If the target can't be read, `now_error` says why, and the records have no `now`."""
        authorize(person, "view")
        window = Window.of(limit, cursor)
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
            volatile, history = read_volatile(transaction, seq), timeline(transaction, change.id)
        try:
            rows, count = self._page(change, seq, window, search, unseal=True)
            restored = self._restored(change)
        except Unavailable as error:
            (rows, count), restored = self._page(change, seq, window, search, unseal=False), set()
            now_error = f"{error.message} Until then, a change to a masked secret can't be shown."
        target, current = self._registry.target(change.target), None
        if rows and now_error is None:
            try:
                current = self._read_now(change, rows, person)
            except CheckreinError as error:
                now_error = error.message
        if target and current and described["result"] == "held":
            more = target.approval_fields(rows)
            described |= more | {"remarks": [*described["remarks"], *more.get("remarks", ())]}
        in_effect = change.done_seq is not None and change.undone_by is None
        records = [
            describe_record(
                shape,
                row,
                current,
                in_effect=in_effect and RecordId.of(shape, row[0]) not in restored,
                volatile=fields_in(volatile, shape),
                presenter=target or PLAINLY,
            )
            for shape, row in rows
        ]
        return described | {
            "arguments": arguments,
            "records": records,
            "totals": self._totals_at(change, seq if change.record_count else 0),
            "is_preview": change.done_seq is None,
            "now_error": now_error,
            "history": history,
            **window.fields(count),
        }

    def _page(
        self, change: Change, seq: int, window: Window, search: str | None, *, unseal: bool
    ) -> tuple[Listed, int]:
        """With how many there are in all."""
        count = (change.record_count or 0) if seq else 0
        if not (search and count):
            return self._range(change.target, seq, window, unseal), count
        found = self._found(change.target, seq, count, search, unseal)
        return found[window.start : window.stop], len(found)

    def _search(self, target_name: str, seq: int, count: int, search: str, unseal: bool) -> Listed:
        return containing(self._range(target_name, seq, Window(0, count), unseal), search)

    def _restored(self, change: Change) -> set[RecordId]:
        if change.partial_seq is None:
            return set()
        with self._store.read() as transaction:
            return set(record_ids(self._journal.records(transaction, change.partial_seq)))

    def _range(self, target_name: str, seq: int, window: Window, unseal: bool) -> Listed:
        with self._store.read() as transaction:
            rows = self._journal.record_range(transaction, seq, window.start, window.stop, unseal=unseal)
        target = self._registry.target(target_name)
        shapes = {shape: target.as_configured(shape) if target else shape for shape in {shape for shape, _ in rows}}
        return [(shapes[shape], row) for shape, row in rows]

    def proposal(self, person: Principal, change_id: str, limit: int) -> Json:
        """What must be in view beside a held call's Approve button. It asks nothing of the target."""
        authorize(person, "view")
        with self._store.read() as transaction:
            change = find_change(transaction, change_id)
            seq, window = change.planned_seq or 0, Window(0, limit)
            arguments = self._journal.shown_arguments(transaction, change.id, seq)
            volatile, barred = (
                read_volatile(transaction, seq),
                objection(person, "approve", as_it_stands(transaction, change)),
            )
        try:
            rows = self._range(change.target, seq, window, unseal=True)
        except Unavailable:
            rows = self._range(change.target, seq, window, unseal=False)
        target = self._registry.target(change.target) or PLAINLY
        records = [describe_record(one, row, volatile=fields_in(volatile, one), presenter=target) for one, row in rows]
        totals = self._totals_at(change, seq)
        return {"arguments": arguments, "totals": totals, "records": records, "no_approve_reason": barred}

    def _totals_at(self, change: Change, seq: int) -> list[Json] | None:
        try:
            return self._totals(change.target, seq) if seq else None
        except Unavailable:
            return None

    def _count(self, target_name: str, seq: int) -> list[Json] | None:
        with self._store.read() as transaction:
            records, volatile = self._journal.records(transaction, seq), read_volatile(transaction, seq)
        if records is None:
            return None
        target = self._registry.target(target_name)
        shaped = ((target.as_configured(shape) if target else shape, rows) for shape, rows in records.items())
        return [
            total
            for shape, rows in shaped
            for total in totals_of(target or PLAINLY, shape, rows, fields_in(volatile, shape))
        ]

    def _read_now(self, change: Change, rows: Listed, person: Principal) -> Images:
        target = self._registry.target(change.target)
        if target is None:
            raise Unavailable(f"{change.target} isn't configured.")
        keys: dict[Shape, list[Key]] = {}
        for shape, (key, _, _) in rows:
            keys.setdefault(shape, []).append(key)
        with reading(self._store, target, person.actor) as scope:
            return target.read(keys, scope)
