"""What has happened to one change, and who did it."""

import sqlalchemy as sa

from checkrein.changes.tables import change_events
from checkrein.journal.entries import Entry, Event
from checkrein.journal.journal import read_entry
from checkrein.journal.records import Json
from checkrein.store.engine import Transaction
from checkrein.times import format_time

_OF_CHANGE = (
    sa.select(change_events.c.seq).where(change_events.c.change_id == sa.bindparam("id")).order_by(change_events.c.seq)
)


def timeline(transaction: Transaction, change_id: int) -> list[Json]:
    """Oldest first. The start of an undo is left out, since its end says how it went."""
    seqs = [change_id, *(seq for (seq,) in transaction.run(_OF_CHANGE, id=change_id))]
    entries = filter(None, (read_entry(transaction, seq) for seq in seqs))
    return [describe_event(entry) for entry in entries if entry.event != Event.RESTORE_STARTED]


def describe_event(entry: Entry) -> Json:
    return {
        "seq": str(entry.seq),
        "at": format_time(entry.at),
        "event": entry.event.removeprefix("action_"),
        "by": entry.actor,
        "merged": bool(entry.details.get("merge")),
        "message": None if entry.event == Event.ACTION_DONE else entry.details.get("message"),
    }
