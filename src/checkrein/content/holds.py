"""Who needs which values. Whatever nobody holds is collected."""

from collections.abc import Iterable

import sqlalchemy as sa

from checkrein.content.packing import split_names
from checkrein.content.tables import holds
from checkrein.store.engine import Transaction

Holder = int | str
"""A change's id, or a snapshot's name."""


def of_holder(holder: Holder) -> sa.ColumnElement[bool]:
    return holds.c.change_id == holder if isinstance(holder, int) else holds.c.snapshot == holder


def add_hold(transaction: Transaction, holder: Holder, names: Iterable[bytes], note: bytes | None) -> int:
    columns = {"change_id" if isinstance(holder, int) else "snapshot": holder, "note": note}
    added = holds.insert().returning(holds.c.id)
    return int(
        transaction.execute(added, columns | {"used_at": transaction.now, "names": b"".join(names)}).scalar_one()
    )


def release(transaction: Transaction, holder: Holder) -> bool:
    """Returns whether it held anything."""
    return transaction.execute(holds.delete().where(of_holder(holder))).rowcount > 0


def release_up_to(transaction: Transaction, last_change: int) -> None:
    transaction.execute(holds.delete().where(holds.c.change_id <= last_change))


def release_everywhere(transaction: Transaction, change_id: int) -> bool:
    """For an erasure. A snapshot that has one of the change's values goes too, and is taken afresh when next needed."""
    held = transaction.execute(sa.select(holds.c.names).where(of_holder(change_id))).scalars()
    if names := set(split_names(b"".join(held))):
        snapshots = transaction.execute(sa.select(holds.c.snapshot, holds.c.names).where(holds.c.snapshot.is_not(None)))
        for snapshot in {snapshot for snapshot, joined in snapshots if not names.isdisjoint(split_names(joined))}:
            release(transaction, snapshot)
    return release(transaction, change_id)
