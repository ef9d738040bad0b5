"""Stores values, and holds them in the same transaction, so that no collector can come in between."""

import io
from collections.abc import Collection, Iterable
from typing import BinaryIO

import sqlalchemy as sa
from pyfastcdc import FastCDC

from checkrein.content.holds import Holder, add_hold, of_holder
from checkrein.content.packing import NAME_BYTES, PACK_BYTES, ContentLost, Pack, Packer
from checkrein.content.tables import holds, objects, packs
from checkrein.content.turns import Turns, batches
from checkrein.store.engine import Store, Transaction

_CHUNK_BYTES = 48 * 1024
_FLUSH_BYTES = 4 * 1024 * 1024
_FLUSH_VALUES = 2000

_PRESENT = sa.select(objects.c.name).where(objects.c.name.in_(sa.bindparam("names", expanding=True)))


def present(transaction: Transaction, names: Collection[bytes]) -> set[bytes]:
    return {name for batch in batches(list(names)) for (name,) in transaction.execute(_PRESENT, {"names": batch})}


def insert_pack(transaction: Transaction, pack: Pack) -> int:
    return int(transaction.execute(packs.insert().returning(packs.c.id), pack.columns()).scalar_one())


class Writer:
    """What is put can be read once `commit` has returned."""

    def __init__(self, store: Store, packer: Packer, holder: Holder) -> None:
        self._store = store
        self._packer = packer
        self._holder = holder
        self._turns = Turns(store)
        self._values: dict[bytes, bytes] = {}
        self._lists: dict[bytes, tuple[int, bytes]] = {}
        self._waiting_bytes = 0
        self.stored_bytes = 0

    def put(self, data: bytes) -> bytes:
        """Returns the value's name."""
        return self._put_whole(data) if len(data) <= PACK_BYTES else self.put_stream(io.BytesIO(data))[0]

    def put_stream(self, stream: BinaryIO) -> tuple[bytes, int]:
        """Returns its name and size. Cuts depend on the content, so an edit changes only the chunks around it."""
        hasher, parts, size = self._packer.hasher(), [], 0
        for chunk in FastCDC(_CHUNK_BYTES, max_size=PACK_BYTES).cut_stream(stream):
            hasher.update(chunk.data)
            parts.append(self._put_whole(bytes(chunk.data)))
            size += chunk.length
        if len(parts) < 2:
            return parts[0] if parts else self._put_whole(b""), size
        name = hasher.digest()[:NAME_BYTES]
        self._lists[name] = size, b"".join(parts)
        return name, size

    def commit(self, also: Iterable[bytes] = (), note: bytes | None = None, *, replace: bool = False) -> int:
        """`also` names stored values to hold too, and `note` is a value that the holder can find again.

        With `replace`, the holder lets go of all else. Returns the hold's id.
        """
        return self._flush(set(also), None if note is None else self.put(note), replace=replace)

    def _put_whole(self, data: bytes) -> bytes:
        if self._waiting_bytes >= _FLUSH_BYTES or len(self._values) >= _FLUSH_VALUES:
            self._flush(set(), None, replace=False)
        name = self._packer.name_of(data)
        self._values[name] = data
        self._waiting_bytes += len(data)
        return name

    def _flush(self, also: set[bytes], note: bytes | None, *, replace: bool) -> int:
        names = self._values.keys() | self._lists.keys()
        while True:
            with self._store.read() as transaction:
                known = present(transaction, names)
                if not replace and len(present(transaction, also - names)) < len(also - names):
                    raise ContentLost
            # The slow part, with no lock held.
            packed = list(self._packer.pack({name: data for name, data in self._values.items() if name not in known}))
            with self._turns.write() as transaction:
                if present(transaction, names) != known:
                    continue  # Another writer or a collector came in between.
                self._insert(transaction, packed, known)
                if replace:
                    transaction.execute(holds.delete().where(of_holder(self._holder)))
                hold = add_hold(transaction, self._holder, names | also, note)
            self.stored_bytes += sum(len(pack.data) for pack in packed)
            self._values, self._lists, self._waiting_bytes = {}, {}, 0
            return hold

    def _insert(self, transaction: Transaction, packed: list[Pack], known: set[bytes]) -> None:
        rows: list[tuple[object, ...]] = []
        for pack in packed:
            pack_id = insert_pack(transaction, pack)
            rows += [(name, pack_id, start, size, None) for name, start, size in pack.slices]
        rows += [
            (name, None, None, size, parts)
            for name, (size, parts) in self._lists.items()
            if name not in known and name not in self._values
        ]
        if rows:
            columns = objects.columns.keys()
            transaction.execute(objects.insert(), [dict(zip(columns, row, strict=True)) for row in rows])
