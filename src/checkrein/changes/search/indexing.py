"""Moves the backlog into the search index, a batch at a time, so that no writer waits long."""

import logging
import time

import sqlalchemy as sa

from checkrein.changes.search.backlog import Backlog, indexed_to, read_backlog
from checkrein.changes.tables import INDEX_LOCK, OF_A_CALL, ROWS_PER_ID, change_events, search_backlog, search_terms
from checkrein.errors import Unavailable
from checkrein.journal.entries import Entry
from checkrein.journal.journal import pruned_to, read_entry, read_head
from checkrein.store.engine import Store, Transaction

log = logging.getLogger(__name__)

ENTRIES_AT_A_TIME = 2000
LONG_BACKLOG = 500
"""In entries. A search reads them all."""
_MANY_RECORDS = 2000
_TEXT_AT_A_TIME = 2_000_000
_PAUSE_SECONDS = 0.1
_INSERT = search_terms.insert()
_DELETE = search_terms.delete().where(search_terms.c.id.between(sa.bindparam("first"), sa.bindparam("last")))


class Indexer:
    """Keeps the backlog short in a process that has no background loop, or writes faster than that indexes."""

    def __init__(self) -> None:
        self._records, self._should_look = 0, False

    def note(self, entry: Entry) -> None:
        self._records += entry.records.count if entry.records else 0
        self._should_look |= entry.seq % (LONG_BACKLOG // 2) == 0

    def index_if_due(self, store: Store) -> None:
        """Outside any transaction. It never fails, since the change that came before it has been made."""
        has_many_records = self._records >= _MANY_RECORDS
        if has_many_records or self._should_look:
            self._records, self._should_look = 0, False
            try:
                index_backlog(store, over=0 if has_many_records else LONG_BACKLOG // 2)
            except Unavailable as error:
                log.warning("The newest changes weren't indexed, so search is slower. %s", error)


def index_older_entries(store: Store) -> None:
    """Those of the first release, whose changes also lack their timelines until then, or any long backlog."""
    with store.read() as transaction:
        after, waiting = _extent(transaction)
        first = read_entry(transaction, after + 1)
    if waiting <= ENTRIES_AT_A_TIME and not (first and first.version == 1):
        return
    if store.can_write():
        log.info("Indexing the older changes for search. This happens once.")
        index_backlog(store)
    else:
        log.warning("Search is slow, and timelines are incomplete, until someone who may write opens the store.")


def index_backlog(store: Store, *, over: int = 0) -> None:
    """Indexes all that is in the journal now, if more than `over` entries wait.

    A batch is read with no lock, and stored unless another process has indexed or pruned meanwhile.
    """
    with store.read() as transaction:
        after, waiting = _extent(transaction)
    if waiting <= over or not store.can_write():
        return
    end = after + waiting
    while True:
        with store.read() as transaction:
            batch, pruned = read_backlog(transaction, ENTRIES_AT_A_TIME, _TEXT_AT_A_TIME), pruned_to(transaction)
        if batch.reached == batch.after:
            return
        with store.write() as transaction:
            transaction.send_lock(INDEX_LOCK)
            if is_current := (indexed_to(transaction), pruned_to(transaction)) == (batch.after, pruned):
                _store(transaction, batch)
        if is_current and (batch.is_whole or batch.reached >= end):
            return
        time.sleep(_PAUSE_SECONDS)  # SQLite's waiting writers only poll, and need a gap.


def index_anew(transaction: Transaction) -> None:
    """Hold the index's lock and the journal's head."""
    transaction.execute(search_terms.delete())
    transaction.execute(search_backlog.delete())
    while (batch := read_backlog(transaction, ENTRIES_AT_A_TIME, _TEXT_AT_A_TIME)).reached > batch.after:
        _store(transaction, batch)


def remove_from_index(transaction: Transaction, first_id: int, last_id: int) -> None:
    transaction.send(_DELETE, first=first_id * ROWS_PER_ID, last=(last_id + 1) * ROWS_PER_ID - 1)


def _extent(transaction: Transaction) -> tuple[int, int]:
    """The entry that the backlog follows, and how many it has."""
    after = max(indexed_to(transaction), pruned_to(transaction))
    return after, read_head(transaction)[0] - after


def _store(transaction: Transaction, batch: Backlog) -> None:
    remove_from_index(transaction, batch.after + 1, batch.reached)
    for id_, document in sorted(batch.documents.items()):
        if id_ <= batch.after:
            remove_from_index(transaction, id_, id_)
        for position, terms in document.rows().items() if document else ():
            transaction.send(_INSERT, id=id_ * ROWS_PER_ID + position, terms=terms)
    if old := [one for one in batch.old_entries if one.change and one.event not in OF_A_CALL]:
        transaction.execute(change_events.delete().where(change_events.c.seq.between(old[0].seq, old[-1].seq)))
        transaction.execute(change_events.insert(), [{"change_id": one.change, "seq": one.seq} for one in old])
    transaction.execute(search_backlog.delete())
    transaction.execute(search_backlog.insert().values(after_seq=batch.reached))
