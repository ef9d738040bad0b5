"""Checks that all the content that is held is there and unaltered. It needs no key."""

from dataclasses import replace

import sqlalchemy as sa

from checkrein.content.packing import pack_digest, split_names
from checkrein.content.tables import holds, objects, packs
from checkrein.journal.journal import Progress
from checkrein.journal.verify import Verification, verify
from checkrein.store.engine import Transaction
from checkrein.text import listed

_MOST_NAMED = 5


def verify_with_content(
    transaction: Transaction, noted_head: str | None = None, progress: Progress | None = None
) -> Verification:
    found = verify(transaction, noted_head, progress)
    return found if found.problem else replace(found, problem=_content_problem(transaction))


def _content_problem(transaction: Transaction) -> str | None:
    stored = sa.select(packs.c.id, packs.c.plain_size, packs.c.digest, packs.c.data).execution_options(yield_per=16)
    sound_packs = {
        pack: size
        for pack, size, digest, data in transaction.execute(stored)
        if isinstance(data, bytes) and pack_digest(data) == digest
    }
    sound, lists = set(), []
    for name, pack, start, size, parts in transaction.execute(objects.select()):
        if parts:
            lists.append((name, parts))
        elif pack in sound_packs and start + size <= sound_packs[pack]:
            sound.add(name)
    sound.update([name for name, parts in lists if sound.issuperset(split_names(parts))])
    losers = {
        row.snapshot or f"change {row.change_id}": None
        for row in transaction.execute(holds.select().order_by(holds.c.id))
        if not sound.issuperset(split_names(row.names))
    }
    return f"Stored content is missing or was altered, for {listed(list(losers), _MOST_NAMED)}." if losers else None
