"""Looks terms up in the backlog, and in the stores' own indexes: FTS5 on SQLite, and GIN on PostgreSQL."""

from collections.abc import Collection, Iterator
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from checkrein.changes.search.backlog import Backlog, read_backlog
from checkrein.changes.tables import ROWS_PER_ID
from checkrein.store.engine import Store, Transaction

NO_END = 2**38

_FTS5 = sa.text(
    "SELECT rowid FROM search_index WHERE search_index MATCH :terms AND rowid >= :low AND rowid < :high "
    "ORDER BY rowid DESC LIMIT :most"
)
_HAS_TERMS = "string_to_array(terms, ' ') @> CAST(:terms AS text[])"
_IN_RANGE = "FROM search_terms WHERE id >= :low AND id < :high"
_NEWEST = sa.text(f"SELECT id, {_HAS_TERMS} {_IN_RANGE} ORDER BY id DESC LIMIT :most")
# With `+ 0`, the planner can't choose to walk back through every row in the hope that the word is common.
_GIN = sa.text(f"SELECT id {_IN_RANGE} AND {_HAS_TERMS} ORDER BY id + 0 DESC LIMIT :most")
_ROWS_TRIED_PER_MATCH = 4
_MERGE = sa.text("INSERT INTO search_index (search_index, rank) VALUES ('merge', :pages)")
_ROWS_CHANGED = sa.text("SELECT total_changes()")
_LARGEST_BATCH = 5000
_PAGES_AT_A_TIME = 2000

_backlogs: WeakKeyDictionary[Transaction, Backlog] = WeakKeyDictionary()
"""So that many lookups in one snapshot read it once."""


def matches(
    transaction: Transaction, terms: Collection[str], at_first: int, low: int = 0, high: int = NO_END
) -> Iterator[dict[int, int]]:
    """Batches of the ids from `low` up to `high` that have all the terms, newest first, each with its page."""
    if (backlog := _backlogs.get(transaction)) is None:
        backlog = _backlogs[transaction] = read_backlog(transaction)
    waiting = {
        id_: page
        for id_, document in backlog.documents.items()
        if document and low <= id_ < high and (page := document.page_with(terms)) is not None
    }
    find = _on_sqlite if transaction.connection.dialect.name == "sqlite" else _on_postgresql
    most, high = at_first, min(high, backlog.after + 1)
    while True:
        rows = find(transaction, terms, {"low": low * ROWS_PER_ID, "high": high * ROWS_PER_ID, "most": most})
        high = rows[-1] // ROWS_PER_ID if len(rows) == most else low
        found = {id_: page for id_, page in (divmod(row, ROWS_PER_ID) for row in rows) if id_ not in backlog.documents}
        found |= {id_: waiting.pop(id_) for id_ in list(waiting) if id_ >= high}
        if found:
            yield dict(sorted(found.items(), reverse=True))
        if len(rows) < most:
            return
        most = min(most * 4, _LARGEST_BATCH)


def _on_sqlite(transaction: Transaction, terms: Collection[str], bounds: dict[str, int]) -> list[int]:
    return list(transaction.execute(_FTS5, {**bounds, "terms": " ".join(f'"{term}"' for term in terms)}).scalars())


def _on_postgresql(transaction: Transaction, terms: Collection[str], bounds: dict[str, int]) -> list[int]:
    """GIN gives all of a word's rows, in no order, so a common word is first looked for among the newest."""
    asked, tried = {**bounds, "terms": list(terms)}, bounds["most"] * _ROWS_TRIED_PER_MATCH
    newest = transaction.execute(_NEWEST, asked | {"most": tried}).all()
    found = [id_ for id_, has_terms in newest if has_terms]
    if len(found) >= bounds["most"] or len(newest) < tried:
        return found[: bounds["most"]]
    return list(transaction.execute(_GIN, asked).scalars())


def purge(store: Store) -> None:
    """FTS5 keeps removed words until it merges its segments. PostgreSQL's are left to autovacuum."""
    pages = -_PAGES_AT_A_TIME  # A negative number starts a merge of them all.
    while store.engine.name == "sqlite":
        with store.write() as transaction:
            before = transaction.execute(_ROWS_CHANGED).scalar_one()
            transaction.execute(_MERGE, {"pages": pages})
            if transaction.execute(_ROWS_CHANGED).scalar_one() - before < 2:
                return
        pages = _PAGES_AT_A_TIME
