"""The stores' own text indexes over `search_terms`: FTS5 on SQLite, and GIN on PostgreSQL."""

from collections.abc import Collection, Iterator

import sqlalchemy as sa

from checkrein.changes.tables import ROWS_PER_ID
from checkrein.store.engine import Store, Transaction

NO_END = 2**38

_FTS5 = sa.text(
    "SELECT rowid FROM search_index WHERE search_index MATCH :terms AND rowid >= :low AND rowid < :high "
    "ORDER BY rowid DESC LIMIT :most"
)
_GIN = sa.text(
    "SELECT id FROM search_terms WHERE string_to_array(terms, ' ') @> CAST(:terms AS text[]) "
    "AND id >= :low AND id < :high ORDER BY id DESC LIMIT :most"
)
_MERGE = sa.text("INSERT INTO search_index (search_index, rank) VALUES ('merge', :pages)")
_ROWS_CHANGED = sa.text("SELECT total_changes()")
_LARGEST_BATCH = 5000
_PAGES_AT_A_TIME = 2000


def matches(
    transaction: Transaction, terms: Collection[str], at_first: int, low: int = 0, high: int = NO_END
) -> Iterator[dict[int, int]]:
    """Batches of the ids from `low` up to `high` that have all the terms, newest first, each with its page."""
    is_sqlite = transaction.connection.dialect.name == "sqlite"
    wanted = " ".join(f'"{term}"' for term in terms) if is_sqlite else list(terms)
    most, high = at_first, min(high, NO_END)
    while True:
        asked = {"terms": wanted, "low": low * ROWS_PER_ID, "high": high * ROWS_PER_ID, "most": most}
        rows = transaction.execute(_FTS5 if is_sqlite else _GIN, asked).scalars().all()
        if rows:
            yield dict(divmod(row, ROWS_PER_ID) for row in rows)
        if len(rows) < most:
            return
        most, high = min(most * 4, _LARGEST_BATCH), rows[-1] // ROWS_PER_ID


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
