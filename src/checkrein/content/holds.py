"""Who needs which values. Whatever nobody holds is collected."""

from collections.abc import Iterable

import sqlalchemy as sa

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
