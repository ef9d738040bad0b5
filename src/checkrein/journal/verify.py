"""Checks that the journal is as it was written."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import msgspec
import sqlalchemy as sa

from checkrein.journal.entries import GENESIS_HASH, Entry, decode_entry, hash_header
from checkrein.journal.journal import stored_entries
from checkrein.journal.pages import digest_pages
from checkrein.journal.tables import ARGUMENTS_POSITION, head, pages
from checkrein.store.engine import Transaction

_PAGES_PER_BATCH = 100


@dataclass(frozen=True, slots=True)
class Verification:
    entries: int
    """How many entries were found sound."""
    head: str
    """The hash of the last of them."""
    problem: str | None = None
    bad_entry: int | None = None


def verify(transaction: Transaction, noted_head: str | None = None) -> Verification:
    """Stops at the first fault. `noted_head` is a hash from an earlier check, which must still be in the chain."""
    count, previous = 0, GENESIS_HASH
    noted_seen = noted_head in (None, GENESIS_HASH)
    attached = _attached_digests(transaction)
    upcoming = next(attached, None)
    for seq, header, stored_hash in stored_entries(transaction):
        digests: tuple[str | None, str | None] = (None, None)
        while upcoming is not None and upcoming[0] <= seq:
            digests = upcoming[1:] if upcoming[0] == seq else digests
            upcoming = next(attached, None)
        if fault := _fault(count + 1, previous, seq, header, stored_hash, *digests):
            return Verification(count, previous, f"Entry {count + 1} {fault}.", count + 1)
        count, previous = seq, stored_hash
        noted_seen = noted_seen or stored_hash == noted_head

    head_row = transaction.execute(sa.select(head.c.seq, head.c.hash)).first()
    if head_row is not None and head_row.seq > count:
        return Verification(count, previous, f"Entry {count + 1} is missing: the journal's end was cut.", count + 1)
    if head_row is None or tuple(head_row) != (count, previous):
        first_bad = count if head_row is None else min(head_row.seq + 1, count)
        return Verification(count, previous, f"Entry {first_bad} doesn't agree with the journal's head.", first_bad)
    if upcoming is not None:
        return Verification(count, previous, f"Entry {upcoming[0]} has records, but doesn't exist.", upcoming[0])
    if not noted_seen:
        problem = f"The noted head isn't among the {count:,} entries: the journal was cut short or rewritten."
        return Verification(count, previous, problem)
    return Verification(count, previous)


def _fault(
    expected_seq: int,
    previous: str,
    seq: int,
    header: str,
    stored_hash: str,
    arguments: str | None,
    records: str | None,
) -> str | None:
    if seq != expected_seq:
        return f"is missing: entry {seq} stands in its place"
    if not isinstance(header, str) or hash_header(header) != stored_hash:
        return "was edited: its header doesn't match its hash"
    try:
        entry: Entry = decode_entry(header)
    except msgspec.DecodeError:
        return "was edited: its header can't be read"
    if entry.seq != seq:
        return f"is out of order: it was written as entry {entry.seq}"
    if entry.previous != previous:
        return "doesn't follow from the entry before it: one of the two was rewritten or inserted"
    if entry.arguments != arguments:
        return "has arguments that were altered or removed"
    if (entry.records.digest if entry.records and entry.records.count else None) != records:
        return "has records that were altered or removed"
    return None


def _attached_digests(transaction: Transaction) -> Iterator[tuple[int, str | None, str | None]]:
    """For each entry that has pages, in order: the digests of its arguments and of its records."""
    for seq, of_entry in groupby(_stored_pages(transaction), lambda page: page.seq):
        digests = {
            is_arguments: digest_pages((page.position, page.data) for page in part)
            for is_arguments, part in groupby(of_entry, lambda page: page.position == ARGUMENTS_POSITION)
        }
        yield seq, digests.get(True), digests.get(False)


def _stored_pages(transaction: Transaction) -> Iterator[sa.Row[int, int, str]]:
    query = batch = pages.select().order_by(pages.c.seq, pages.c.position).limit(_PAGES_PER_BATCH)
    while rows := transaction.execute(batch).all():
        yield from rows
        batch = query.where(sa.tuple_(pages.c.seq, pages.c.position) > (rows[-1].seq, rows[-1].position))
