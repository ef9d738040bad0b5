"""The two ways in which something leaves the journal. Each is itself an entry, which `verify` demands."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import datetime

import sqlalchemy as sa

from checkrein.errors import Unavailable
from checkrein.journal.chunk_store import release_chunks
from checkrein.journal.entries import Entry, decode_entry
from checkrein.journal.journal import pruned_to, read_entry, read_head
from checkrein.journal.records import Json
from checkrein.journal.tables import chunk_uses, entries, erasures, head, page_rows
from checkrein.store.engine import Transaction


def last_before(transaction: Transaction, time: datetime) -> int:
    """The last entry that is older than this. Entries are in the order of their times."""
    first, (last, _) = pruned_to(transaction), read_head(transaction)
    kept = range(first + 1, last + 1)
    return first + bisect_left(kept, time, key=lambda seq: _sound_entry(transaction, seq).at)


def checkpoint_of(transaction: Transaction, seq: int) -> Json:
    """What the chain needs in order to start after this entry."""
    hash_ = transaction.execute(sa.select(entries.c.hash).where(entries.c.seq == seq)).scalar()
    return {"up_to": seq, "hash": hash_}


def last_checkpoint(transaction: Transaction) -> Entry | None:
    return read_entry(transaction, transaction.execute(sa.select(head.c.checkpoint_seq)).scalar() or 0)


def remove_prefix(transaction: Transaction, checkpoint: Entry) -> None:
    up_to = checkpoint.details["up_to"]
    transaction.execute(head.update().values(pruned_to=up_to, checkpoint_seq=checkpoint.seq))
    release_chunks(transaction, chunk_uses.c.seq.between(1, up_to))
    for table in (page_rows, entries, erasures):
        transaction.execute(table.delete().where(table.c.seq <= up_to))


def entries_with_pages(transaction: Transaction, change_id: int, last_seq: int) -> list[int]:
    """Of one change, up to its entry `last_seq`. No index leads to its undos and redos, so the headers are searched."""
    has_pages = sa.exists().where(page_rows.c.seq == entries.c.seq)
    may_be = entries.c.seq.between(change_id, last_seq), entries.c.header.contains(f'"change":{change_id}'), has_pages
    found = transaction.execute(sa.select(entries.c.seq, entries.c.header).where(*may_be).order_by(entries.c.seq))
    return [seq for seq, header in found if decode_entry(header).change == change_id]


def remove_pages(transaction: Transaction, seqs: Sequence[int], erasure: Entry) -> None:
    transaction.execute(erasures.insert(), [{"seq": seq, "erased_at_seq": erasure.seq} for seq in seqs])
    transaction.execute(page_rows.delete().where(page_rows.c.seq.in_(seqs)))
    release_chunks(transaction, chunk_uses.c.seq.in_(seqs))


def _sound_entry(transaction: Transaction, seq: int) -> Entry:
    if (entry := read_entry(transaction, seq)) is None:
        raise Unavailable(f"Entry {seq} is missing or can't be read. Run: checkrein verify")
    return entry
