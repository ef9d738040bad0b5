"""The content store, as the rest of Checkrein uses it."""

from dataclasses import dataclass

import sqlalchemy as sa

from checkrein.content.collector import Collector
from checkrein.content.holds import Holder, of_holder
from checkrein.content.packing import Packer
from checkrein.content.reader import Reader
from checkrein.content.tables import holds, objects, packs
from checkrein.content.writer import Writer
from checkrein.journal.keys import Keyring
from checkrein.store.engine import Store

_HOLD = sa.select(holds.c.id).where(holds.c.id == sa.bindparam("id"))
_SIZE = sa.select(sa.func.coalesce(sa.func.sum(packs.c.stored_size), 0))


@dataclass(frozen=True, slots=True)
class Usage:
    bytes: int
    objects: int
    changes: int
    snapshots: int


class Content:
    def __init__(self, store: Store, keyring: Keyring) -> None:
        self.store = store
        self.packer = Packer(keyring)

    def writer(self, holder: Holder) -> Writer:
        return Writer(self.store, self.packer, holder)

    def reader(self) -> Reader:
        return Reader(self.store, self.packer)

    def notes(self, holder: Holder) -> list[bytes]:
        """The names of the notes that it has left, oldest first."""
        noted = sa.select(holds.c.note).where(of_holder(holder), holds.c.note.is_not(None)).order_by(holds.c.id)
        with self.store.read() as transaction:
            return list(transaction.execute(noted).scalars())

    def still_held(self, hold: int) -> bool:
        with self.store.read() as transaction:
            return bool(transaction.run(_HOLD, id=hold))

    def collect(self, *, every_byte: bool = False) -> None:
        """Remove what nobody holds. Without `every_byte`, a little may stay in packs that are mostly in use."""
        Collector(self.store, self.packer).collect(every_byte=every_byte)

    def size(self) -> int:
        with self.store.read() as transaction:
            return int(transaction.execute(_SIZE).scalar_one())

    def usage(self) -> Usage:
        holders = sa.select(sa.func.count(holds.c.change_id.distinct()), sa.func.count(holds.c.snapshot.distinct()))
        with self.store.read() as transaction:
            count = transaction.execute(sa.select(sa.func.count()).select_from(objects)).scalar_one()
            return Usage(int(transaction.execute(_SIZE).scalar_one()), count, *transaction.execute(holders).one())
