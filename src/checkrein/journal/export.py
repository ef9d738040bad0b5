"""The journal as JSON objects, one for each entry, with secrets masked."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from checkrein.errors import Unavailable
from checkrein.journal.entries import decode_entry
from checkrein.journal.journal import Progress, stored_entries, stored_pages
from checkrein.journal.pages import unpack
from checkrein.journal.records import Json, record_object
from checkrein.journal.sealing import shown
from checkrein.journal.tables import ARGUMENTS_POSITION
from checkrein.store.engine import Transaction
from checkrein.times import format_time


def export_entries(transaction: Transaction, progress: Progress | None = None) -> Iterator[Json]:
    pages = stored_pages(transaction)
    page = next(pages, None)
    for seq, header, hash_ in stored_entries(transaction, progress):
        try:
            entry = decode_entry(header)
        except msgspec.DecodeError:
            raise Unavailable(f"Entry {seq} can't be read. Run: checkrein verify") from None
        arguments, records = None, []
        while page is not None and page.seq <= seq:
            with suppress(msgspec.DecodeError):  # Damaged: `verify` names it, and the rest is still worth having.
                if page.seq == seq and page.position == ARGUMENTS_POSITION:
                    arguments = shown(msgspec.json.decode(page.data))
                elif page.seq == seq:
                    unpacked = unpack(page.data, None)
                    records += [record_object(unpacked.shape, row) for row in unpacked.rows]
            page = next(pages, None)
        yield {
            "id": str(seq),
            "at": format_time(entry.at),
            "event": entry.event.value,
            "actor": entry.actor,
            "change_id": None if entry.change is None else str(entry.change),
            "details": entry.details,
            "arguments": arguments,
            "records": records,
            "previous_hash": entry.previous,
            "hash": hash_,
        }
