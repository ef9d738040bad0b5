"""Removes the oldest part of the journal, and never a change that is still open."""

import time
from datetime import datetime

import sqlalchemy as sa

from checkrein.changes.change import has_result
from checkrein.changes.history.counts import totals
from checkrein.changes.history.notices import notices
from checkrein.changes.ledger import Ledger
from checkrein.changes.search.indexing import remove_from_index
from checkrein.changes.search.text_index import purge
from checkrein.changes.tables import INDEX_LOCK, SWITCH_LOCK, change_events, changes, refusals, switches
from checkrein.content.content import Content
from checkrein.content.holds import release_up_to
from checkrein.errors import Refused
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft, Progress, pruned_to
from checkrein.journal.records import Json
from checkrein.journal.removal import checkpoint_of, last_before, remove_prefix
from checkrein.journal.verify import verify
from checkrein.store.engine import Store, Transaction
from checkrein.store.schema import Int64
from checkrein.times import format_time

ENTRIES_AT_A_TIME = 10_000
_END = sa.bindparam("end", type_=Int64)
_LAST_SEQ = sa.func.coalesce(changes.c.partial_seq, changes.c.applied_seq)
_PAUSE_SECONDS = 0.2
"""Between two batches. SQLite's waiting writers only poll, and need a gap."""


class Retention:
    def __init__(self, store: Store, ledger: Ledger, content: Content | None = None) -> None:
        self._content = content
        self._store = store
        self._ledger = ledger

    def prune(self, actor: str, before: datetime, *, dry_run: bool = False, progress: Progress | None = None) -> Json:
        """`stopped_at` is the open change, if one is, behind which older entries have to stay."""
        with self._store.read() as transaction:
            start, old = pruned_to(transaction), last_before(transaction, before)
            stopped_at = _first_open(transaction, old, old, before)
            end = max(start, old if stopped_at is None else stopped_at - 1)
            # No change is cut in two, or its later records would stay where nothing could erase them.
            cut_in_two = sa.select(sa.func.min(changes.c.id)).where(changes.c.id <= _END, _LAST_SEQ > _END)
            while first := transaction.execute(cut_in_two, {"end": end}).scalar():
                end = first - 1
            count = transaction.execute(sa.select(sa.func.count()).where(changes.c.id <= end)).scalar_one()
            # Otherwise retention would remove the proof of tampering.
            if end > start and (problem := verify(transaction, progress=progress).problem):
                raise Refused("broken", f"Nothing was removed, because the journal isn't sound. {problem}")
        reached = start
        while not dry_run and reached < end:
            if opened := self._remove_up_to(actor, batch_end := min(end, reached + ENTRIES_AT_A_TIME), old, before):
                raise Refused(
                    "changed_since", f"Change {opened} was just undone or redone, so it stopped. Run it again."
                )
            reached = batch_end
            if progress:
                progress(reached - start, end - start)
            time.sleep(_PAUSE_SECONDS * (reached < end))
        if reached > start:
            purge(self._store)
        if reached > start and self._content:
            self._content.collect(every_byte=True)
        status = "would_prune" if dry_run else "pruned"
        return {
            "status": status,
            "entries": end - start,
            "changes": count,
            "stopped_at": stopped_at and str(stopped_at),
        }

    def _remove_up_to(self, actor: str, end: int, old: int, before: datetime) -> int | None:
        """Returns a change that has been opened since, instead."""
        with self._store.write() as transaction:
            transaction.lock(SWITCH_LOCK)
            transaction.lock(INDEX_LOCK)
            if opened := _first_open(transaction, end, old, before):
                return opened
            if end <= pruned_to(transaction):  # Another process was quicker.
                return None
            # The entries that set the switches may go, and `reindex` must still find them off.
            standing = [
                row._asdict() | {"changed_at": format_time(row.changed_at)}
                for row in transaction.execute(switches.select())
            ]
            details = checkpoint_of(transaction, end) | {"switches": standing, "totals": totals(transaction, end)}
            remove_prefix(transaction, self._ledger.write(transaction, Draft(Event.CHECKPOINT, actor, details)))
            for column in (changes.c.id, refusals.c.id, notices.c.change_id, change_events.c.change_id):
                transaction.execute(column.table.delete().where(column <= end))
            release_up_to(transaction, end)
            remove_from_index(transaction, 0, end)
        return None


def _first_open(transaction: Transaction, end: int, old: int, before: datetime) -> int | None:
    """Among the changes up to `end`. One that was decided, undone or redone since the entry `old` counts too."""
    is_open = sa.or_(
        has_result("held", transaction.now),
        changes.c.result.in_(("running", "unknown")),
        old < _LAST_SEQ,
        changes.c.decided_at >= before,
        changes.c.restoring_by.is_not(None),
    )
    return transaction.execute(sa.select(sa.func.min(changes.c.id)).where(changes.c.id <= end, is_open)).scalar()
