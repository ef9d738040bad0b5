"""Moves the backlog into the search index, a batch at a time, so that no writer waits long."""

import time

import sqlalchemy as sa

from checkrein.changes.search.backlog import Backlog, indexed_to, read_backlog
from checkrein.changes.tables import INDEX_LOCK, OF_A_CALL, ROWS_PER_ID, change_events, search_backlog, search_terms
from checkrein.journal.journal import last_seq, pruned_to, read_entry
from checkrein.journal.tables import erasures
from checkrein.store.engine import Store, Transaction

ENTRIES_AT_A_TIME = 2000
_TEXT_AT_A_TIME = 1_000_000
_PAUSE_SECONDS = 0.1
_ERASED = sa.select(sa.func.count()).select_from(erasures)
_INSERT = search_terms.insert()
_DELETE = search_terms.delete().where(search_terms.c.id.between(sa.bindparam("first"), sa.bindparam("last")))


def needs_indexing_first(store: Store) -> bool:
    """Whether the backlog is long, or starts in the first release, whose changes have no timelines till then."""
    with store.read() as transaction:
        after, last = _extent(transaction)
        first = read_entry(transaction, after + 1)
    return last - after > ENTRIES_AT_A_TIME or bool(first and first.version == 1)


def index_backlog(store: Store) -> None:
    """Indexes all that is in the journal now, if this process may write.

    A batch is read with no lock, and stored unless someone has indexed, pruned or erased meanwhile.
    """
    with store.read() as transaction:
        after, last = _extent(transaction)
    if after >= last or not store.can_write():
        return
    while True:
        with store.read() as transaction:
            if (basis := _basis(transaction))[0] >= last:
                return
            batch = read_backlog(transaction, ENTRIES_AT_A_TIME, _TEXT_AT_A_TIME)
        if batch.reached == batch.after:
            return
        with store.write() as transaction:
            transaction.send_lock(INDEX_LOCK)
            if is_current := _basis(transaction) == basis:
                _store(transaction, batch)
        if is_current and batch.reached >= last:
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
    """The entry that the backlog follows, and its last."""
    return max(indexed_to(transaction), pruned_to(transaction)), last_seq(transaction)


def _basis(transaction: Transaction) -> tuple[int, int, int]:
    return indexed_to(transaction), pruned_to(transaction), transaction.value(_ERASED)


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
