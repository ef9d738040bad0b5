"""Stores a large entry's chunks ahead of it, a part at a time, so that no lock is held for long.

The entry then finds them there. Until it does, they are no part of the journal.
"""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

import sqlalchemy as sa
from msgspec.structs import replace

from checkrein.errors import Unavailable
from checkrein.journal.chunk_store import keep_chunks, release_chunks
from checkrein.journal.chunks import Chunks
from checkrein.journal.journal import Draft, read_head
from checkrein.journal.tables import chunk_uses
from checkrein.store.engine import Store

BYTES_AT_A_TIME = 8 * 2**20
ABANDONED_AFTER = timedelta(hours=1)

# Writers that wait for SQLite look again every tenth of a second.
_PAUSE_SECONDS = 0.11
_REMOVED_AT_A_TIME = 400
_RANDOM_BITS = 24


@contextmanager
def staged(store: Store, draft: Draft) -> Iterator[Draft]:
    """Takes a sealed draft, outside any transaction. Unless the block appends it, what was stored is removed."""
    if not draft.chunks or sum(map(len, draft.chunks.values())) <= BYTES_AT_A_TIME:
        yield draft
        return
    with store.read() as transaction:
        batch = _batch_at(transaction.now) - secrets.randbits(_RANDOM_BITS)
    try:
        for part in _parts(draft.chunks):
            with store.write() as transaction:
                read_head(transaction, lock=True)
                keep_chunks(transaction, batch, part)
            time.sleep(_PAUSE_SECONDS)
        yield replace(draft, is_staged=True)
    finally:
        with suppress(Unavailable):
            _release(store, chunk_uses.c.seq == batch)


def remove_abandoned(store: Store) -> None:
    """What a process stored before it died."""
    with store.read() as transaction:
        oldest_kept = _batch_at(transaction.now - ABANDONED_AFTER)
    _release(store, chunk_uses.c.seq.between(oldest_kept, -1))


def _batch_at(moment: datetime) -> int:
    """In place of a `seq`. It is below zero, and further below the later it is."""
    return -(int(moment.timestamp()) << _RANDOM_BITS)


def _parts(chunks: Chunks) -> Iterator[Chunks]:
    part, size = Chunks(), 0
    for name, data in chunks.items():
        part[name] = data
        if (size := size + len(data)) >= BYTES_AT_A_TIME:
            yield part
            part, size = {}, 0
    if part:
        yield part


def _release(store: Store, uses: sa.ColumnElement[bool]) -> None:
    with store.read() as transaction:
        names = transaction.execute(sa.select(chunk_uses.c.name).where(uses)).scalars().all()
    for start in range(0, len(names), _REMOVED_AT_A_TIME):
        with store.write() as transaction:
            read_head(transaction, lock=True)  # So that no entry takes one up meanwhile.
            some = chunk_uses.c.name.in_(names[start : start + _REMOVED_AT_A_TIME])
            removed = release_chunks(transaction, uses & some)
        time.sleep(_PAUSE_SECONDS if removed else 0)
