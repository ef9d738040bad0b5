"""Writes each journal entry together with its effect on the tables that lists read."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Literal

import msgspec
import sqlalchemy as sa

from checkrein.changes.search.indexing import index_anew
from checkrein.changes.tables import (
    ALL_AGENTS,
    INDEX_LOCK,
    OF_A_CALL,
    SWITCH_LOCK,
    change_events,
    changes,
    refusals,
    switches,
)
from checkrein.errors import Unavailable
from checkrein.journal.entries import Entry, Event, decode_entry
from checkrein.journal.journal import Draft, Journal, pruned_to, read_head, stored_entries
from checkrein.journal.records import Json
from checkrein.journal.sealing import to_json
from checkrein.store.engine import Transaction
from checkrein.text import storable
from checkrein.times import parse_time

_INSERT_CHANGE = changes.insert()
_UPDATE_CHANGE = changes.update().where(changes.c.id == sa.bindparam("change_id"))
_INSERT_REFUSAL = refusals.insert()
_INSERT_EVENT = change_events.insert()


class Ledger:
    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.on_entry: Callable[[Entry, str | None], None] = lambda _entry, _arguments: None
        """Told of each entry and its stored arguments, within its transaction."""

    def write(
        self,
        transaction: Transaction,
        *drafts: Draft,
        change: int | Literal["new"] | None = None,
        lease_until: datetime | None = None,
    ) -> Entry:
        """Returns the first entry. To write about an existing change, lock it first."""
        sealed = [self.seal(draft) for draft in drafts]
        entries = self.journal.append(transaction, *sealed, change=change)
        _project(transaction, entries, lease_until)
        for entry, draft in zip(entries, sealed, strict=True):
            self.on_entry(entry, draft.sealed[0] if draft.sealed else None)
        return entries[0]

    def seal(self, draft: Draft) -> Draft:
        """Do an entry's slow part, which grows with its records. Call it before taking the store's lock."""
        return self.journal.seal(draft)

    def rebuild(self, transaction: Transaction) -> int:
        """Make the tables anew from the journal, and return how many entries were read."""
        transaction.lock(SWITCH_LOCK)
        transaction.lock(INDEX_LOCK)
        count, _ = read_head(transaction, lock=True)
        for table in (changes, refusals, switches, change_events):
            transaction.execute(table.delete())
        for seq, header, _ in stored_entries(transaction):
            try:
                _project(transaction, [decode_entry(header)], None)
            except msgspec.DecodeError:
                raise Unavailable(f"Entry {seq} can't be read. Run: checkrein verify") from None
        index_anew(transaction)
        return count - pruned_to(transaction)


def _project(transaction: Transaction, entries: Sequence[Entry], lease_until: datetime | None) -> None:
    first = entries[0]
    if first.change is not None:
        columns: Json = {"lease_until": lease_until}
        for entry in entries:
            columns |= _change_columns(entry)
            if entry.event not in OF_A_CALL:
                transaction.send(_INSERT_EVENT, change_id=entry.change, seq=entry.seq)
        if first.change == first.seq:
            transaction.send(_INSERT_CHANGE, **_storable(columns))
        else:
            transaction.send(_UPDATE_CHANGE, change_id=first.change, **_storable(columns))
    elif first.event == Event.REFUSED:
        columns = _pick(first, "run", "tool", "code", "message") | {"calls": first.details.get("calls", 1)}
        transaction.send(_INSERT_REFUSAL, **_storable(columns | _origin(first)))
    elif first.event == Event.SWITCH_CHANGED:
        agent = first.details.get("agent") or ALL_AGENTS
        transaction.execute(switches.delete().where(switches.c.agent == agent))
        columns = {"agent": agent, "changed_by": first.actor, "changed_at": first.at}
        transaction.execute(switches.insert(), columns | _pick(first, "enabled"))
    elif first.event == Event.CHECKPOINT:
        transaction.execute(switches.delete())
        for switch in first.details["switches"]:
            transaction.execute(switches.insert(), switch | {"changed_at": parse_time(switch["changed_at"])})


def _change_columns(entry: Entry) -> Json:
    columns = _event_columns(entry)
    if entry.records and entry.event in (Event.ACTION_HELD, Event.ACTION_CALLED):
        columns |= {"planned_seq": entry.seq, "record_count": entry.records.count}
    if entry.arguments and entry.event in (Event.ACTION_DONE, Event.ACTION_FAILED, Event.ACTION_ERROR):
        columns["answer_seq"] = entry.seq
    if entry.seq == entry.change:
        call = _pick(entry, "run", "session", "tool", "target", "kind", "summary", "evidence", "cannot_undo")
        columns |= (
            _origin(entry) | call | _pick(entry, "acts_for") | {"record_count": entry.details.get("planned_records")}
        )
    return columns


def _event_columns(entry: Entry) -> Json:
    match entry.event:
        case Event.ACTION_HELD:
            expires_at = parse_time(entry.details["expires_at"])
            held = {"result": "held", "expires_at": expires_at, "requires": _as_json(entry, "requires")}
            return _pick(entry, "message", "fingerprint") | held
        case Event.APPROVAL_GIVEN:
            return {"requires": _as_json(entry, "requires"), "approvals": _as_json(entry, "approved_by")}
        case Event.ACTION_APPROVED | Event.ACTION_DENIED:
            result = entry.details.get("result", "running") if entry.event == Event.ACTION_APPROVED else "denied"
            return _pick(entry, "message") | {"result": result, "decided_by": entry.actor, "decided_at": entry.at}
        case Event.ACTION_CALLED:
            named = _pick(entry, "summary", "subject") if "subject" in entry.details else {}
            return {"result": "running", **named, **entry.details.get("made_in", {})}
        case Event.ACTION_DONE:
            seq, count = entry.details.get("as_planned") or (entry.seq, entry.records.count if entry.records else 0)
            discovered = ["cannot_undo"] if "cannot_undo" in entry.details else []
            return _pick(entry, "result", "summary", "subject", "message", *discovered) | {
                "record_count": count,
                "done_seq": seq,
                "applied_seq": seq,
            }
        case Event.ACTION_FAILED | Event.ACTION_ERROR | Event.ACTION_UNKNOWN:
            return _pick(entry, "message") | {"result": entry.event.removeprefix("action_")}
        case Event.RECORDS_ERASED:
            return {
                "record_count": None,
                "message": None,
                "planned_seq": None,
                "cannot_undo": f"Its records were erased by {entry.actor}.",
            }
        case Event.CONTENT_REMOVED:
            return _pick(entry, "cannot_undo")
    return _restore_columns(entry)


def _restore_columns(entry: Entry) -> Json:
    whole = {"applied_seq": entry.seq, "partial_seq": None, "restoring_by": None}
    match entry.event:
        case Event.RESTORE_STARTED:
            return {"restoring_by": entry.actor, "restoring": entry.details.get("verb")}
        case Event.RESTORE_FAILED:
            return {"restoring_by": entry.details.get("unresolved_by")}
        case Event.ACTION_PARTLY_UNDONE:
            return {"partial_seq": entry.seq, "restoring_by": None}
        case Event.ACTION_UNDONE:
            return whole | {"undone_by": entry.actor, "undone_at": entry.at}
        case Event.ACTION_REDONE:
            return whole | {"undone_by": None, "undone_at": None}
    return {}


def _origin(entry: Entry) -> Json:
    return {"id": entry.seq, "at": entry.at, "agent": entry.actor.removeprefix("agent:")}


def _pick(entry: Entry, *names: str) -> Json:
    return {name: entry.details.get(name) for name in names}


def _as_json(entry: Entry, name: str) -> str | None:
    return to_json(entry.details[name]) if name in entry.details else None


def _storable(columns: Json) -> Json:
    # PostgreSQL's text can't hold NUL. The journal's JSON keeps it.
    for name in ("summary", "evidence", "message", "tool", "cannot_undo"):
        if "\0" in (columns.get(name) or ""):
            columns[name] = storable(columns[name])
    return columns
