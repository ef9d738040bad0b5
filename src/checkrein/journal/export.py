"""The journal as JSON objects, one for each entry, with secrets masked."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from checkrein.errors import Unavailable
from checkrein.journal.concealing import concealed_details
from checkrein.journal.entries import decode_entry
from checkrein.journal.journal import Journal, Progress, stored_entries, stored_pages
from checkrein.journal.old_entries import OldSecrets
from checkrein.journal.pages import unpack
from checkrein.journal.records import Json, record_object
from checkrein.journal.sealing import masked, shown
from checkrein.journal.tables import ARGUMENTS_POSITION
from checkrein.store.engine import Transaction
from checkrein.times import format_time


def export_entries(transaction: Transaction, journal: Journal, progress: Progress | None = None) -> Iterator[Json]:
    old_secrets = OldSecrets(transaction, journal)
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
        details = entry.details
        if entry.version == 1:
            conceal = old_secrets.redactor(entry.change or seq)
            details = concealed_details(details, conceal)
            arguments, records = masked(arguments, conceal), masked(records)
        yield {
            "id": str(seq),
            "at": format_time(entry.at),
            "event": entry.event.value,
            "actor": entry.actor,
            "change_id": None if entry.change is None else str(entry.change),
            "details": details,
            "arguments": arguments,
            "records": records,
            "previous_hash": entry.previous,
            "hash": hash_,
        }
