"""Stores a large entry's records ahead of it, a part at a time, so that no lock is held for long.

The entry then only points to them. Until it does, they are no part of the journal.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa

from checkrein.errors import Unavailable
from checkrein.journal.journal import Draft, read_head
from checkrein.journal.tables import IS_STAGED, STAGED, page_rows, staged_pages
from checkrein.store.engine import Store

CHARACTERS_AT_A_TIME = 8 * 2**20
ABANDONED_AFTER = timedelta(hours=1)

# Writers that wait for SQLite look again every tenth of a second.
_PAUSE_SECONDS = 0.11
_INSERT = staged_pages.insert()
_IS_UNUSED = ~sa.exists().where(IS_STAGED, page_rows.c.data == staged_pages.c.batch)
_UNUSED = sa.select(staged_pages.c.batch, staged_pages.c.position).where(_IS_UNUSED)


@contextmanager
def staged(store: Store, draft: Draft) -> Iterator[Draft]:
    """Takes a sealed draft, outside any transaction. Unless the block appends it, what was stored is removed."""
    arguments, packed = draft.sealed or (None, None)
    if packed is None or sum(map(len, packed.pages.values())) <= CHARACTERS_AT_A_TIME:
        yield draft
        return
    with store.read() as transaction:
        batch = f"{STAGED}{transaction.now.isoformat(timespec='seconds')} {secrets.token_hex(8)}"
    try:
        for part in _parts(packed.pages):
            with store.write() as transaction:
                for position in part:
                    transaction.run(_INSERT, batch=batch, position=position, data=packed.pages[position])
            time.sleep(_PAUSE_SECONDS)
        yield replace(draft, sealed=(arguments, replace(packed, batch=batch)))
    finally:
        with suppress(Unavailable):
            _remove_unused(store, staged_pages.c.batch == batch)


def remove_abandoned(store: Store) -> None:
    """What a process stored before it died."""
    with store.read() as transaction:
        oldest_kept = (transaction.now - ABANDONED_AFTER).isoformat(timespec="seconds")
    _remove_unused(store, staged_pages.c.batch < STAGED + oldest_kept)


def _parts(pages: dict[int, str]) -> Iterator[list[int]]:
    part, size = [], 0
    for position, data in pages.items():
        part.append(position)
        if (size := size + len(data)) >= CHARACTERS_AT_A_TIME:
            yield part
            part, size = [], 0
    if part:
        yield part


def _remove_unused(store: Store, which: sa.ColumnElement[bool]) -> None:
    with store.read() as transaction:
        unused = transaction.execute(_UNUSED.where(which)).all()
    for batch, position in unused:
        with store.write() as transaction:
            read_head(transaction, lock=True)  # So that no entry takes it up meanwhile.
            transaction.execute(staged_pages.delete().filter_by(batch=batch, position=position).where(_IS_UNUSED))
        time.sleep(_PAUSE_SECONDS)
