"""The entries that the search index doesn't have yet, as the rows that it will have.

A search reads them beside the index, so it never lags behind the journal, and no change waits for its own indexing.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from checkrein.changes.search.documents import call_terms, record_terms
from checkrein.changes.search.terms import CHANGE, REFUSAL, exact_term, terms_in
from checkrein.changes.tables import OF_A_CALL, ROWS_PER_ID, changes, search_backlog, search_terms
from checkrein.journal.chunk_store import chunks_in
from checkrein.journal.entries import Entry, Event, decode_entry
from checkrein.journal.journal import last_seq, stored_entries, stored_pages
from checkrein.journal.pages import may_hold_secret, unpack_arguments
from checkrein.journal.tables import ARGUMENTS_POSITION, page_rows
from checkrein.redaction import mask
from checkrein.store.engine import Transaction

_DIVIDER = " | "
"""Between a call's terms, which each of its rows repeats, and those of one page of its records."""
_DAMAGE = (msgspec.DecodeError, ValueError, LookupError, TypeError, AttributeError)
_INDEXED_TO = search_backlog.select()
_ROWS = sa.select(search_terms).where(search_terms.c.id.between(sa.bindparam("first"), sa.bindparam("last")))
_PAGES = sa.select(page_rows.c.position, page_rows.c.data).where(page_rows.c.seq == sa.bindparam("seq"))
_RECORDS_SEQ = sa.select(sa.func.coalesce(changes.c.done_seq, changes.c.planned_seq)).where(
    changes.c.id == sa.bindparam("change_id")
)


class Document(NamedTuple):
    """What a change, a refusal or another entry is found by."""

    terms: set[str]
    pages: Mapping[int, str]
    """The terms of each page of its records."""
    summary: str | None = None
    """One that is known to be among the terms. A call's outcome usually repeats it."""

    @property
    def length(self) -> int:
        """Of its rows, roughly."""
        return sum(map(len, self.terms)) * (len(self.pages) or 1) + sum(map(len, self.pages.values()))

    def rows(self) -> dict[int, str]:
        of_call = " ".join(self.terms)
        return {position: f"{of_call}{_DIVIDER}{page}" for position, page in (self.pages or {0: ""}).items()}

    def page_with(self, terms: Collection[str]) -> int | None:
        """The first whose row has them all."""
        wanted = [f" {term} " for term in terms if term not in self.terms]
        pages = sorted((self.pages or {0: ""}).items())
        return next((position for position, page in pages if all(one in f" {page} " for one in wanted)), None)


@dataclass(slots=True)
class Backlog:
    after: int
    """The last entry that the index has."""
    reached: int
    """The last entry that was read."""
    documents: dict[int, Document | None] = field(default_factory=dict)
    """By id. Each takes the place of whatever the index has under that id, and None leaves it nothing."""
    old_entries: list[Entry] = field(default_factory=list)
    """Those that the first release wrote."""


def indexed_to(transaction: Transaction) -> int:
    return int(transaction.value(_INDEXED_TO) or 0)


def read_backlog(transaction: Transaction, most_entries: int | None = None, most_text: int = 0) -> Backlog:
    """With `most_entries`, it stops there, or once its rows have `most_text` characters."""
    after = indexed_to(transaction)
    backlog, text = Backlog(after, after), 0
    for count, (seq, header, stored) in enumerate(_entries_with_pages(transaction, after)):
        if most_entries is not None and (count >= most_entries or text >= most_text):
            break
        backlog.reached = seq
        try:
            entry = decode_entry(header)
            if entry.version == 1:
                backlog.old_entries.append(entry)
            for id_, document in _documents_of(transaction, backlog, entry, stored):
                backlog.documents[id_] = document
                text += document.length if document else 0
        except _DAMAGE:
            continue  # It is damaged, and `verify` names it.
    return backlog


def _entries_with_pages(transaction: Transaction, after: int) -> Iterator[tuple[int, str, dict[int, str]]]:
    if after >= last_seq(transaction):
        return
    pages = stored_pages(transaction, after)
    page = next(pages, None)
    for seq, header, _ in stored_entries(transaction, after=after):
        own = {}
        while page and page[0] <= seq:
            of_seq, position, data = page
            if of_seq == seq and isinstance(data, str):  # What a damaged store has there may not even be text.
                own[position] = data
            page = next(pages, None)
        yield seq, header, own


def _documents_of(
    transaction: Transaction, backlog: Backlog, entry: Entry, stored: dict[int, str]
) -> Iterator[tuple[int, Document | None]]:
    arguments, of_a_call = stored.pop(ARGUMENTS_POSITION, None), entry.event in OF_A_CALL
    pages = record_terms(stored, chunks_in(transaction), with_words=of_a_call, is_old=entry.version == 1)
    if of_a_call and entry.change == entry.seq:
        terms = {CHANGE, *_terms_of(transaction, entry, arguments)}
        yield entry.seq, Document(terms, pages, entry.details.get("summary"))
    elif of_a_call and entry.change:
        known = _so_far(transaction, backlog, entry.change)
        if known and ((added := _added_by_summary(entry, known)) or pages):
            yield entry.change, Document(known.terms | added, pages or known.pages, known.summary)
    elif entry.event == Event.REFUSED:
        yield entry.seq, Document({REFUSAL, *_terms_of(transaction, entry, arguments)}, {})
    elif entry.event == Event.RECORDS_ERASED and entry.change:
        yield from ((int(seq), None) for seq in entry.details["entries"])
        yield entry.change, _erased(transaction, entry.change)
    elif entry.event == Event.PERSON_EDITED:
        yield entry.seq, Document({exact_term("edited", entry.details.get("target"))}, pages)
    elif pages:  # An undo or a redo, which only a record's history looks for.
        yield entry.seq, Document(set(), pages)


def _so_far(transaction: Transaction, backlog: Backlog, id_: int) -> Document | None:
    if id_ in backlog.documents:
        return backlog.documents[id_]
    first = id_ * ROWS_PER_ID
    rows = transaction.run(_ROWS, first=first, last=first + ROWS_PER_ID - 1) if id_ <= backlog.after else ()
    if not rows:
        return None
    pages = {row_id - first: terms.partition(_DIVIDER)[2] for row_id, terms in rows}
    return Document(set(rows[0][1].partition(_DIVIDER)[0].split()), pages)


def _erased(transaction: Transaction, change_id: int) -> Document | None:
    """The summary and the evidence stay in the chain, so they can still be found."""
    row = transaction.execute(changes.select().where(changes.c.id == change_id)).first()
    if row is None:
        return None
    return Document({CHANGE, *call_terms(row.agent, row._asdict() | {"message": None}, None, is_old=True)}, {})


def _added_by_summary(entry: Entry, known: Document) -> set[str]:
    summary: str = entry.details.get("summary") or ""
    if summary == known.summary:
        return set()
    return terms_in([mask(summary) if entry.version == 1 else summary]) - known.terms


def _terms_of(transaction: Transaction, entry: Entry, stored_arguments: str | None) -> set[str]:
    arguments = None
    if stored_arguments and not _may_repeat_a_secret(transaction, entry):
        arguments = unpack_arguments(stored_arguments, chunks_in(transaction))
    return call_terms(entry.actor.removeprefix("agent:"), entry.details, arguments, is_old=entry.version == 1)


def _may_repeat_a_secret(transaction: Transaction, entry: Entry) -> bool:
    """The first release left a record's secret in clear in the statement beside it."""
    if entry.version > 1 or entry.change is None:
        return False
    stored = transaction.run(_PAGES, seq=transaction.value(_RECORDS_SEQ, change_id=entry.change) or 0)
    return any(may_hold_secret(data) for position, data in stored if position != ARGUMENTS_POSITION)
