"""Keeps the search index in step with the journal, in the transaction that writes each entry."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from checkrein.changes.search.documents import call_terms
from checkrein.changes.search.terms import CHANGE, REFUSAL, exact_term, terms_in
from checkrein.changes.tables import ROWS_PER_ID, change_events, changes, search_terms
from checkrein.journal.entries import Entry, Event
from checkrein.redaction import mask
from checkrein.store.dialects import Reply
from checkrein.store.engine import Transaction

OF_A_CALL = (Event.ACTION_HELD, Event.ACTION_CALLED, Event.ACTION_DONE)

_DIVIDER = " | "
"""Between a call's terms, which each of its rows repeats, and those of one page of its records."""
_OF_ID = search_terms.c.id.between(sa.bindparam("first"), sa.bindparam("last"))
_INSERT, _DELETE = search_terms.insert(), search_terms.delete().where(_OF_ID)
_FIRST_ROW = sa.select(search_terms.c.terms).where(search_terms.c.id == sa.bindparam("first"))
_INSERT_EVENT = change_events.insert()


class Indexable(NamedTuple):
    entry: Entry
    arguments: str | None
    """As they are stored."""
    pages: Mapping[int, str]
    """The terms of each page of records."""


def ask_for_call(transaction: Transaction, change_id: int) -> Reply:
    """What the index has of a change's call."""
    return transaction.send(_FIRST_ROW, first=change_id * ROWS_PER_ID)


def index_entries(transaction: Transaction, items: Sequence[Indexable], indexed: Reply | None = None) -> None:
    """They are all about one change, or about none. `indexed`, from `ask_for_call`, saves a round trip."""
    if of_call := [item for item in items if item.entry.event in OF_A_CALL]:
        _index_call(transaction, of_call, indexed)
    for entry, arguments, pages in items:
        if entry.event in OF_A_CALL:
            continue
        if entry.change is not None:
            transaction.send(_INSERT_EVENT, change_id=entry.change, seq=entry.seq)
        if entry.event == Event.REFUSED:
            _insert(transaction, entry.seq, {REFUSAL, *_terms_of(entry, arguments)}, {})
        elif entry.event == Event.RECORDS_ERASED:
            _erase(transaction, entry)
        elif entry.event == Event.PERSON_EDITED:
            _insert(transaction, entry.seq, {exact_term("edited", entry.details.get("target"))}, pages)
        elif pages:  # An undo or a redo, which only a record's history looks for.
            _insert(transaction, entry.seq, set(), pages)


def remove_from_index(transaction: Transaction, first_id: int, last_id: int) -> None:
    transaction.send(_DELETE, first=first_id * ROWS_PER_ID, last=(last_id + 1) * ROWS_PER_ID - 1)


def _index_call(transaction: Transaction, items: Sequence[Indexable], indexed: Reply | None) -> None:
    entry, arguments, _ = items[0]
    change_id = entry.change or 0
    said = terms_in({_summary_of(item.entry) for item in items})
    pages = next((item.pages for item in reversed(items) if item.pages), {})
    if entry.seq == change_id:
        _insert(transaction, change_id, {CHANGE, *said, *_terms_of(entry, arguments)}, pages)
        return
    first = change_id * ROWS_PER_ID
    if not (stored := (indexed or ask_for_call(transaction, change_id))()):
        return  # It is from before the index, which hasn't reached it yet.
    of_call, _, of_page = stored[0][0].partition(_DIVIDER)
    known = set(of_call.split())
    if pages:
        remove_from_index(transaction, change_id, change_id)
    elif said - known:
        transaction.send(_DELETE, first=first, last=first)
    else:
        return
    _insert(transaction, change_id, known | said, pages or {0: of_page})


def _erase(transaction: Transaction, erasure: Entry) -> None:
    """The summary and the evidence stay in the chain, so they can still be found."""
    change_id = erasure.change or 0
    for seq in {change_id, *erasure.details["entries"]}:
        remove_from_index(transaction, seq, seq)
    if row := transaction.execute(changes.select().where(changes.c.id == change_id)).first():
        terms = call_terms(row.agent, row._asdict() | {"message": None}, None, is_old=True)
        _insert(transaction, change_id, {CHANGE, *terms}, {})


def _summary_of(entry: Entry) -> str:
    summary: str = entry.details.get("summary") or ""
    return mask(summary) if entry.version == 1 else summary


def _terms_of(entry: Entry, arguments: str | None) -> set[str]:
    return call_terms(entry.actor.removeprefix("agent:"), entry.details, arguments, is_old=entry.version == 1)


def _insert(transaction: Transaction, id_: int, terms: set[str], pages: Mapping[int, str]) -> None:
    of_call = " ".join(terms)
    for position, of_page in (pages or {0: ""}).items():
        transaction.send(_INSERT, id=id_ * ROWS_PER_ID + position, terms=f"{of_call}{_DIVIDER}{of_page}")
