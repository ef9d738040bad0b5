"""Chooses whose content goes when the store is over its limit."""

from datetime import timedelta

import sqlalchemy as sa

from checkrein.content.holds import Holder
from checkrein.content.packing import split_names
from checkrein.content.tables import holds, objects, packs
from checkrein.store.engine import Transaction

IN_USE = timedelta(days=1)
"""A snapshot that was used this lately never goes."""

_REFILL = 0.8
"""The share of the room that stays filled, so that the next write doesn't start this again."""


def oldest_holders(transaction: Transaction, limit: int) -> list[Holder]:
    """Those that don't fit, counting from the newest. A value that several hold counts once."""
    cost, parts_of = _costs(transaction)
    names: dict[Holder, list[bytes]] = {}
    in_use = set()
    for row in transaction.execute(holds.select().order_by(holds.c.used_at.desc(), holds.c.id.desc())):
        names.setdefault(row.snapshot or row.change_id, []).append(row.names)
        if row.snapshot and row.used_at > transaction.now - IN_USE:
            in_use.add(row.snapshot)

    def added_cost(holder: Holder) -> float:
        held = split_names(b"".join(names[holder]))
        held += [part for name in held for part in split_names(parts_of.pop(name, b""))]
        return sum(cost.pop(name, 0) for name in held)

    room = max(limit - sum(map(added_cost, in_use)), 0) * _REFILL
    others = [holder for holder in names if holder not in in_use]
    for position, holder in enumerate(others):
        if (room := room - added_cost(holder)) < 0:
            return others[position:]
    return []


def _costs(transaction: Transaction) -> tuple[dict[bytes, float], dict[bytes, bytes]]:
    """Each value's share of its pack, and each list's parts."""
    sizes = transaction.execute(sa.select(packs.c.id, packs.c.stored_size, packs.c.plain_size))
    ratio = {pack: stored / max(plain, 1) for pack, stored, plain in sizes}
    cost, parts_of = {}, {}
    for name, pack, _, size, parts in transaction.execute(objects.select()):
        if parts:
            parts_of[name] = parts
        else:
            cost[name] = size * ratio.get(pack, 0)
    return cost, parts_of
