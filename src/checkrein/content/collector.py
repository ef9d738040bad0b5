"""Removes what nobody holds, while others go on writing."""

from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa

from checkrein.content.packing import ContentLost, Packer, split_names
from checkrein.content.tables import holds, objects, packs
from checkrein.content.turns import Turns, batches
from checkrein.content.writer import insert_pack
from checkrein.store.engine import Store, Transaction

_PACKS_AT_A_TIME = 8
_WORTH_REPACKING = 0.8
"""A pack is written anew once less than this share of it is in use."""

_LISTS = sa.select(objects.c.name, objects.c.parts).where(objects.c.parts.is_not(None))
_MOVE = objects.update().where(objects.c.name == sa.bindparam("moved"), objects.c.pack == sa.bindparam("old"))


class Collector:
    def __init__(self, store: Store, packer: Packer) -> None:
        self._store = store
        self._packer = packer
        self._turns = Turns(store)
        self._held: set[bytes] = set()
        self._last_hold = 0

    def collect(self, *, every_byte: bool) -> None:
        self._remove_objects()
        used = sa.select(objects.c.pack, sa.func.sum(objects.c.size)).group_by(objects.c.pack)
        with self._store.read() as transaction:
            in_use = {pack: size for pack, size in transaction.execute(used)}  # noqa: C416 (dict() takes it for one)
            sizes = transaction.execute(sa.select(packs.c.id, packs.c.plain_size)).all()
        # A new object always comes with a new pack, so one that is unused stays unused.
        for batch in batches([pack for pack, _ in sizes if pack not in in_use], _PACKS_AT_A_TIME):
            with self._turns.write() as transaction:
                transaction.execute(packs.delete().where(packs.c.id.in_(batch)))
        share = 1 if every_byte else _WORTH_REPACKING
        self._repack([pack for pack, size in sizes if in_use.get(pack, size) < size * share])

    def _remove_objects(self) -> None:
        with self._store.read() as transaction:
            self._mark(transaction)
            # Lists go first, so that none is ever left without its parts.
            stored = transaction.execute(sa.select(objects.c.name, objects.c.pack.is_not(None)))
            unheld = sorted((is_slice, name) for name, is_slice in stored if name not in self._held)
        for batch in batches(unheld):
            with self._turns.write() as transaction:
                self._mark(transaction)
                names = [name for _, name in batch if name not in self._held]
                transaction.execute(objects.delete().where(objects.c.name.in_(names)))

    def _mark(self, transaction: Transaction) -> None:
        """Take in the holds that were added since the last time. Under the lock, their ids are in order."""
        names: set[bytes] = set()
        newer = sa.select(holds.c.id, holds.c.names).where(holds.c.id > self._last_hold)
        for hold, joined in transaction.execute(newer):
            self._last_hold = max(self._last_hold, hold)
            names.update(split_names(joined))
        names -= self._held
        self._held |= names
        for batch in batches(list(names)):
            for _, parts in transaction.execute(_LISTS.where(objects.c.name.in_(batch))):
                self._held.update(split_names(parts))

    def _repack(self, pack_ids: Sequence[int]) -> None:
        slices: dict[int, list[tuple[bytes, int, int]]] = {}
        with self._store.read() as transaction:
            for batch in batches(pack_ids):
                for row in transaction.execute(objects.select().where(objects.c.pack.in_(batch))):
                    slices.setdefault(row.pack, []).append((row.name, row.start, row.size))
        for batch in batches(pack_ids, _PACKS_AT_A_TIME):
            with self._store.read() as transaction:
                stored = transaction.execute(packs.select().where(packs.c.id.in_(batch))).all()
            values, old = {}, {}
            for row in stored:
                with suppress(ContentLost):  # A damaged pack stays, for `verify` to name.
                    plain = self._packer.unpack(row.key_id, row.data)
                    for name, start, size in slices.get(row.id, ()):
                        values[name], old[name] = plain[start : start + size], row.id
            self._move(values, old)

    def _move(self, values: dict[bytes, bytes], old: dict[bytes, int]) -> None:
        packed = list(self._packer.pack(values))
        with self._turns.write() as transaction:
            for pack in packed:
                new = insert_pack(transaction, pack)
                moves = [{"moved": name, "old": old[name], "pack": new, "start": at} for name, at, _ in pack.slices]
                transaction.execute(_MOVE, moves)
            transaction.execute(packs.delete().where(packs.c.id.in_(set(old.values()))))
