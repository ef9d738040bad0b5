"""The journal as JSON objects, one for each entry, with secrets masked."""

import time
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from checkrein.errors import Refused, Unavailable
from checkrein.journal.chunk_store import chunks_in
from checkrein.journal.concealing import concealed_details
from checkrein.journal.entries import decode_entry
from checkrein.journal.journal import Journal, Progress, pruned_to, read_head, stored_entries, stored_pages
from checkrein.journal.old_entries import OldSecrets
from checkrein.journal.pages import unpack, unpack_arguments
from checkrein.journal.records import Json, record_object
from checkrein.journal.sealing import masked, shown
from checkrein.journal.tables import ARGUMENTS_POSITION
from checkrein.store.engine import Store, Transaction
from checkrein.times import format_time

FOLLOW_SECONDS = 0.25
RECORDS_AT_A_TIME = 5000


def export_entries(
    transaction: Transaction,
    journal: Journal,
    progress: Progress | None = None,
    after: int = 0,
    *,
    records: bool = True,
    old_secrets: OldSecrets | None = None,
) -> Iterator[Json]:
    """From the entry that follows `after`, or with 0, from the oldest that is kept.

    Without `records`, an entry has only their count, and they aren't read.
    """
    if after:
        _require_no_gap(transaction, after)
    old_secrets = old_secrets or OldSecrets(journal)
    pages = stored_pages(transaction, after, arguments_only=not records)
    page, source = next(pages, None), chunks_in(transaction)
    for seq, header, hash_ in stored_entries(transaction, progress, after):
        try:
            entry = decode_entry(header)
        except msgspec.DecodeError:
            raise Unavailable(f"Entry {seq} can't be read. Run: checkrein verify") from None
        arguments, found = None, []
        while page is not None and page.seq <= seq:
            with suppress(msgspec.DecodeError):  # Damaged: `verify` names it, and the rest is still worth having.
                if page.seq == seq and page.position == ARGUMENTS_POSITION:
                    arguments = shown(msgspec.json.decode(unpack_arguments(page.data, source)))
                elif page.seq == seq:
                    unpacked = unpack(page.data, None, source)
                    found += [record_object(unpacked.shape, row) for row in unpacked.rows]
            page = next(pages, None)
        details = entry.details
        if entry.version == 1:
            conceal = old_secrets.redactor(transaction, entry.change or seq)
            details = concealed_details(details, conceal)
            arguments, found = masked(arguments, conceal), masked(found)
        yield {
            "id": str(seq),
            "at": format_time(entry.at),
            "event": entry.event.value,
            "actor": entry.actor,
            "change_id": None if entry.change is None else str(entry.change),
            "details": details,
            "arguments": arguments,
            **({"records": found} if records else {"record_count": entry.records.count if entry.records else 0}),
            "previous_hash": entry.previous,
            "hash": hash_,
        }


def follow_entries(store: Store, journal: Journal, after: int) -> Iterator[Json]:
    """Never ends. Entries commit in the order of their ids, so none can turn up behind one that was given."""
    last_hash, old_secrets = None, OldSecrets(journal)
    while True:
        for entry in (batch := _next_batch(store, journal, after, old_secrets)):
            if last_hash not in (None, entry["previous_hash"]):
                raise Unavailable(f"Entry {entry['id']} doesn't follow from entry {after}. Run: checkrein verify")
            yield entry
            after, last_hash = int(entry["id"]), entry["hash"]
        time.sleep(0 if batch else FOLLOW_SECONDS)


def _next_batch(store: Store, journal: Journal, after: int, old_secrets: OldSecrets) -> list[Json]:
    """A shipper may stall for hours. A snapshot kept open for it would swell the store, and keep what is erased."""
    batch: list[Json] = []
    size = 0
    try:
        with store.read() as transaction:
            for entry in export_entries(transaction, journal, after=after, old_secrets=old_secrets):
                batch.append(entry)
                if (size := size + 1 + len(entry["records"])) >= RECORDS_AT_A_TIME:
                    break
    except Unavailable:
        if not batch:  # Otherwise the entries before the fault go out first.
            raise
    return batch


def _require_no_gap(transaction: Transaction, after: int) -> None:
    if after < (pruned := pruned_to(transaction)):
        raise Refused(
            "pruned",
            f"Retention has removed entries {after + 1} to {pruned}. To go on without them, use --after {pruned}.",
        )
    if after > (last := read_head(transaction)[0]):
        raise Refused(
            "beyond_the_journal",
            f"The journal ends at entry {last}, before {after}. This is another store, or an older copy of it.",
        )
