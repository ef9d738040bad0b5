"""The journal as JSON objects, one for each entry, with secrets masked."""

from collections.abc import Iterator

import msgspec

from checkrein.errors import Unavailable
from checkrein.journal.entries import decode_entry
from checkrein.journal.journal import Journal, Progress, stored_entries
from checkrein.journal.records import Json, record_object
from checkrein.store.engine import Transaction
from checkrein.times import format_time


def export_entries(journal: Journal, transaction: Transaction, progress: Progress | None = None) -> Iterator[Json]:
    for seq, header, hash_ in stored_entries(transaction, progress):
        try:
            entry = decode_entry(header)
            arguments = journal.shown_arguments(transaction, seq) if entry.arguments else None
        except msgspec.DecodeError:
            raise Unavailable(f"Entry {seq} can't be read. Run: checkrein verify") from None
        records = journal.record_range(transaction, seq, 0, entry.records.count) if entry.records else []
        yield {
            "id": str(seq),
            "at": format_time(entry.at),
            "event": entry.event.value,
            "actor": entry.actor,
            "change_id": None if entry.change is None else str(entry.change),
            "details": entry.details,
            "arguments": arguments,
            "records": [record_object(shape, row) for shape, row in records],
            "previous_hash": entry.previous,
            "hash": hash_,
        }
