"""Checks that the journal is as it was written."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import msgspec
import sqlalchemy as sa

from checkrein.journal.chunk_store import ChunkChecker
from checkrein.journal.entries import GENESIS_HASH, Entry, Event, decode_entry, hash_header
from checkrein.journal.journal import Progress, pruned_to, read_entry, stored_entries, stored_pages
from checkrein.journal.pages import digest_pages
from checkrein.journal.tables import ARGUMENTS_POSITION, erasures, head
from checkrein.store.engine import Transaction


@dataclass(frozen=True, slots=True)
class Verification:
    entries: int
    """How many entries were found sound."""
    head: str
    """The hash of the last of them."""
    problem: str | None = None
    bad_entry: int | None = None


def verify(transaction: Transaction, noted_head: str | None = None, progress: Progress | None = None) -> Verification:
    """Stops at the first fault. `noted_head` is a hash from an earlier check, which must still be in the chain."""
    chain = _Chain(transaction)
    noted_seen = noted_head in (None, GENESIS_HASH)
    attached = _attached_digests(transaction)
    upcoming = next(attached, None)
    for seq, header, stored_hash in stored_entries(transaction, progress):
        digests: tuple[str | None, str | None] = (None, None)
        while upcoming is not None and upcoming[0] <= seq:
            digests = upcoming[1:] if upcoming[0] == seq else digests
            upcoming = next(attached, None)
        if fault := chain.extend(seq, header, stored_hash, digests):
            return chain.broken_at(chain.seq + 1, fault)
        noted_seen = noted_seen or noted_head in (stored_hash, chain.start_hash)

    if found := chain.fault_at_either_end():
        return found
    if upcoming is not None:
        return chain.broken_at(upcoming[0], "has records, but doesn't exist")
    if not noted_seen:
        pruned = ", or the head is older than its checkpoint" if chain.start else ""
        problem = (
            f"The noted head isn't among the {chain.length:,} entries: the journal was cut short or rewritten{pruned}."
        )
        return Verification(chain.length, chain.hash, problem)
    return Verification(chain.length, chain.hash)


class _Chain:
    """The entries found sound so far. After retention it starts in the middle, and a checkpoint must vouch for that."""

    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self.start = self.seq = pruned_to(transaction)
        self.start_hash = self.hash = GENESIS_HASH
        self._checkpoint = 0, GENESIS_HASH

    @property
    def length(self) -> int:
        return self.seq - self.start

    def broken_at(self, seq: int, fault: str) -> Verification:
        return Verification(self.length, self.hash, f"Entry {seq} {fault}.", seq)

    def extend(self, seq: int, header: str, stored_hash: str, digests: tuple[str | None, str | None]) -> str | None:
        """Returns the entry's fault instead, if it has one."""
        if seq != self.seq + 1:
            return f"is missing: entry {seq} stands in its place"
        if not isinstance(header, str) or hash_header(header) != stored_hash:
            return "was edited: its header doesn't match its hash"
        try:
            entry: Entry = decode_entry(header)
        except msgspec.DecodeError:
            return "was edited: its header can't be read"
        if entry.seq != seq:
            return f"is out of order: it was written as entry {entry.seq}"
        if self.start and not self.length:
            self.start_hash = entry.previous
        elif entry.previous != self.hash:
            return "doesn't follow from the entry before it: one of the two was rewritten or inserted"
        written = entry.arguments, entry.records.digest if entry.records and entry.records.count else None
        if digests != written and not (digests == (None, None) and self._was_erased(seq)):
            return f"has {'arguments' if digests[0] != written[0] else 'records'} that were altered or removed"
        if entry.event == Event.CHECKPOINT:
            self._checkpoint = entry.details["up_to"], entry.details["hash"]
        self.seq, self.hash = seq, stored_hash
        return None

    def fault_at_either_end(self) -> Verification | None:
        head_row = self._transaction.execute(sa.select(head.c.seq, head.c.hash)).first()
        if head_row is not None and head_row.seq > self.seq:
            return self.broken_at(self.seq + 1, "is missing: the journal's end was cut")
        if head_row is None or tuple(head_row) != (self.seq, self.hash):
            first_bad = self.seq if head_row is None else min(head_row.seq + 1, self.seq)
            return self.broken_at(first_bad, "doesn't agree with the journal's head")
        if self._checkpoint[0] != self.start:
            return self.broken_at(self._checkpoint[0] + 1, "is missing: no checkpoint covers its removal")
        if self._checkpoint[1] != self.start_hash:
            return self.broken_at(self.start + 1, "doesn't follow from the checkpoint")
        return None

    def _was_erased(self, seq: int) -> bool:
        """The entry that says so comes later, and is checked in its turn."""
        by = self._transaction.execute(sa.select(erasures.c.erased_at_seq).where(erasures.c.seq == seq)).scalar()
        erasure = read_entry(self._transaction, by) if by and by > seq else None
        named = erasure.details.get("entries") if erasure and erasure.event == Event.RECORDS_ERASED else None
        return isinstance(named, list) and seq in named


def _attached_digests(transaction: Transaction) -> Iterator[tuple[int, str | None, str | None]]:
    """For each entry that has pages, in order: the digests of its arguments and of its records."""
    checker = ChunkChecker(transaction)
    for seq, of_entry in groupby(stored_pages(transaction), lambda page: page.seq):
        digests = {
            # A page whose chunks were altered counts as another page.
            is_arguments: digest_pages((page.position, checker.is_whole(page.data) and page.data) for page in part)
            for is_arguments, part in groupby(of_entry, lambda page: page.position == ARGUMENTS_POSITION)
        }
        yield seq, digests.get(True), digests.get(False)
