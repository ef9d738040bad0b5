"""Indexes the entries that a store had before it had an index, a batch at a time, so that no writer waits long."""

import logging
import time
from collections.abc import Iterator
from itertools import groupby

import msgspec
import sqlalchemy as sa

from checkrein.changes.search.documents import record_terms
from checkrein.changes.search.indexing import OF_A_CALL, Indexable, index_entries, remove_from_index
from checkrein.changes.tables import change_events, changes, search_backlog
from checkrein.journal.chunk_store import chunks_in
from checkrein.journal.entries import Entry, decode_entry
from checkrein.journal.journal import read_head
from checkrein.journal.pages import may_hold_secret, unpack_arguments
from checkrein.journal.tables import ARGUMENTS_POSITION, entries, page_rows
from checkrein.store.engine import Store, Transaction

log = logging.getLogger(__name__)

ENTRIES_AT_A_TIME = 2000
_PAUSE_SECONDS = 0.1
_PAGES = sa.select(page_rows.c.position, page_rows.c.data).where(page_rows.c.seq == sa.bindparam("seq"))
_RECORDS_SEQ = sa.select(sa.func.coalesce(changes.c.done_seq, changes.c.planned_seq)).where(
    changes.c.id == sa.bindparam("change_id")
)


def index_backlog(store: Store) -> None:
    """If it is interrupted, the next process goes on from there."""
    with store.read() as transaction:
        if not transaction.execute(search_backlog.select()).first():
            return
    if not store.can_write():
        log.warning("Search misses older changes until someone who may write opens the store.")
        return
    log.info("Indexing the older changes for search. This happens once.")
    while True:
        with store.write() as transaction:
            read_head(transaction, lock=True)
            after = transaction.execute(search_backlog.select()).scalar()
            reached = None if after is None else index_batch(transaction, after)
            transaction.execute(search_backlog.delete())
            if reached is None:
                return
            transaction.execute(search_backlog.insert().values(after_seq=reached))
        time.sleep(_PAUSE_SECONDS)


def index_batch(transaction: Transaction, after: int) -> int | None:
    """Returns the last entry that it read, or None if that was the journal's last. Hold the journal's head."""
    query = sa.select(entries.c.seq, entries.c.header).where(entries.c.seq > after).order_by(entries.c.seq)
    rows = transaction.execute(query.limit(ENTRIES_AT_A_TIME)).all()
    if not rows:
        return None
    last: int = rows[-1].seq
    remove_from_index(transaction, after + 1, last)
    transaction.execute(change_events.delete().where(change_events.c.seq.between(after + 1, last)))
    items = (item for row in rows for item in _read(transaction, row.header))
    for _, of_change in groupby(items, lambda item: item.entry.change):
        index_entries(transaction, list(of_change))
    return last if len(rows) == ENTRIES_AT_A_TIME else None


def _read(transaction: Transaction, header: str) -> Iterator[Indexable]:
    """Nothing, if it is damaged: `verify` names it."""
    try:
        entry = decode_entry(header)
        stored = dict(transaction.run(_PAGES, seq=entry.seq)) if entry.arguments or entry.records else {}
        arguments, source = stored.pop(ARGUMENTS_POSITION, None), chunks_in(transaction)
        arguments = arguments and unpack_arguments(arguments, source)
        msgspec.json.decode(arguments or "{}", type=dict)
        terms = record_terms(stored, source, with_words=entry.event in OF_A_CALL, is_old=entry.version == 1)
    except msgspec.DecodeError:
        return
    yield Indexable(entry, None if arguments and _may_repeat_a_secret(transaction, entry) else arguments, terms)


def _may_repeat_a_secret(transaction: Transaction, entry: Entry) -> bool:
    """The first release left a record's secret in clear in the statement beside it."""
    if entry.version > 1 or entry.change is None:
        return False
    stored = transaction.run(_PAGES, seq=transaction.value(_RECORDS_SEQ, change_id=entry.change) or 0)
    return any(may_hold_secret(data) for position, data in stored if position != ARGUMENTS_POSITION)
