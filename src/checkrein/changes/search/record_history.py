"""Everything that touched one record: agents' changes, their undos and redos, and people's edits."""

import re
from collections.abc import Iterator
from itertools import islice

from checkrein.auth.permissions import authorize
from checkrein.auth.tokens import Principal
from checkrein.changes.change import Change, find_change
from checkrein.changes.history.listing import Listing
from checkrein.changes.history.timeline import describe_event
from checkrein.changes.records.describing import PLAINLY, describe_record
from checkrein.changes.registry import Registry
from checkrein.changes.search.terms import exact_term, record_id
from checkrein.changes.search.text_index import NO_END, matches
from checkrein.errors import NotFound, Unavailable
from checkrein.journal.entries import Entry
from checkrein.journal.journal import Journal, read_entry
from checkrein.journal.records import RECORDS_PER_PAGE, Json, Row, Shape
from checkrein.store.engine import Store, Transaction
from checkrein.store.paging import DEFAULT_LIMIT, check_limit, cursor_number, split_page

_Record = tuple[str, Shape, Row]
"""With the name of its target."""


class RecordHistories:
    def __init__(self, store: Store, journal: Journal, registry: Registry, listing: Listing) -> None:
        self._store, self._journal, self._registry, self._listing = store, journal, registry, listing

    def page(self, person: Principal, id_: str, limit: int = DEFAULT_LIMIT, cursor: str | None = None) -> Json:
        """Newest first. `id_` is the `record_id` of a record in any change."""
        authorize(person, "view")
        if not re.fullmatch("[0-9a-f]{16}", id_):
            raise NotFound(f"There is no record with the id {id_[:40]!r}.")
        return {"record_id": id_} | self._page(f"_{id_}", id_, limit, cursor)

    def edits(self, person: Principal, target: str, limit: int = DEFAULT_LIMIT, cursor: str | None = None) -> Json:
        """People's edits to a target, each with its first record. It is how to find a record that is gone."""
        authorize(person, "view")
        return self._page(exact_term("edited", target), None, limit, cursor)

    def _page(self, term: str, id_: str | None, limit: int, cursor: str | None) -> Json:
        most, high = check_limit(limit) + 1, NO_END if cursor is None else cursor_number(cursor)
        with self._store.read() as transaction:
            hits = (hit for batch in matches(transaction, [term], most, high=high) for hit in batch.items())
            page, next_cursor = split_page(list(islice(hits, most)), limit, lambda hit: hit[0])
            found = [one for seq, position in page for one in self._event(transaction, id_, seq, position)]
        events = [event | {"record": self._describe(*record)} for event, record in found]
        # An approval takes effect long after its call.
        events.sort(key=lambda event: int(str(event["seq"])), reverse=True)
        return {"events": events, "next_cursor": next_cursor}

    def _event(
        self, transaction: Transaction, id_: str | None, seq: int, position: int
    ) -> Iterator[tuple[Json, _Record]]:
        """Nothing, if retention has removed its change, or the entry is damaged."""
        entry = read_entry(transaction, seq)
        try:
            change = find_change(transaction, entry.change) if entry and entry.change else None
        except NotFound:
            return
        if entry and change and change.id == seq:
            entry = read_entry(transaction, change.done_seq or change.planned_seq or 0)
        if entry is None or (record := self._record(transaction, entry, change, id_, position)) is None:
            return
        event = describe_event(entry) | {"change": None, "summary": entry.details.get("summary")}
        event["undoes"] = str(entry.details["undoes"]) if not change and "undoes" in entry.details else None
        if change:
            [described] = self._listing.describe(transaction, [change])
            event |= {"change": described, "summary": change.summary}
            event |= {"event": described["result"], "by": f"agent:{change.agent}"} if change.id == seq else {}
        yield event, record

    def _record(
        self, transaction: Transaction, entry: Entry, change: Change | None, id_: str | None, position: int
    ) -> _Record | None:
        rows = self._journal.record_range(transaction, entry.seq, position, position + RECORDS_PER_PAGE)
        at = next((n for n, (shape, row) in enumerate(rows) if id_ in (None, record_id(shape, row[0]))), None)
        if at is None:
            return None
        try:
            [(shape, row)] = self._journal.record_range(
                transaction, entry.seq, position + at, position + at + 1, unseal=True
            )
        except Unavailable:
            shape, row = rows[at]
        return change.target if change else entry.details["target"], shape, row

    def _describe(self, target_name: str, shape: Shape, row: Row) -> Json:
        target = self._registry.target(target_name)
        return describe_record(target.as_configured(shape) if target else shape, row, presenter=target or PLAINLY)
