"""Brings a store to the format of this release."""

from pathlib import Path

import sqlalchemy as sa

from checkrein.errors import Unavailable
from checkrein.store.engine import Store, Transaction

FORMAT = "0002"
VERSION_TABLE = "checkrein_format"


def stored_format(transaction: Transaction) -> str | None:
    if not sa.inspect(transaction.connection).has_table(VERSION_TABLE):
        return None
    return transaction.execute(sa.select(sa.column("version_num")).select_from(sa.table(VERSION_TABLE))).scalar()


def migrate(store: Store, *, create: bool = True) -> bool:
    """Returns whether this call made a new store."""
    with store.read() as transaction:
        found = _checked_format(store, transaction)
    if found == FORMAT:
        return False
    if found is None and not create:
        raise Unavailable(f"There is no Checkrein store at {store.location}.")

    # Alembic is slow to import, and most starts don't need it.
    from alembic import command
    from alembic.config import Config

    store.prepare()
    with store.write() as transaction:
        transaction.lock("migration")
        found = _checked_format(store, transaction)
        config = Config(attributes={"connection": transaction.connection})
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        command.upgrade(config, FORMAT)
    return found is None


def _checked_format(store: Store, transaction: Transaction) -> str | None:
    found = stored_format(transaction)
    if found is not None and found > FORMAT:
        raise Unavailable(
            f"The store {store.location} has format {found}, from a newer Checkrein; this one reads up to {FORMAT}. "
            "Upgrade Checkrein."
        )
    return found
