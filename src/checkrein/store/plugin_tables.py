"""Brings a plug-in's own tables up to date."""

from collections.abc import Callable, Sequence

import sqlalchemy as sa

from checkrein.errors import Unavailable
from checkrein.store.engine import Store, Transaction
from checkrein.store.schema import metadata

plugin_formats = sa.Table(
    "plugin_formats",
    metadata,
    sa.Column("plugin", sa.Text, primary_key=True),
    sa.Column("migrations", sa.Integer, nullable=False),
)


def migrate_plugin(store: Store, name: str, migrations: Sequence[Callable[[Transaction], object]]) -> None:
    """Runs those that this store hasn't had, all in one transaction."""
    if not migrations:
        return
    with store.read() as transaction:
        if _applied(transaction, name, len(migrations)) == len(migrations):
            return
    with store.write() as transaction:
        transaction.lock("migration")
        for migration in migrations[_applied(transaction, name, len(migrations)) :]:
            migration(transaction)
        transaction.execute(plugin_formats.delete().filter_by(plugin=name))
        transaction.execute(plugin_formats.insert().values(plugin=name, migrations=len(migrations)))


def migrated_plugins(store: Store) -> list[str]:
    with store.read() as transaction:
        return list(transaction.execute(sa.select(plugin_formats.c.plugin)).scalars())


def _applied(transaction: Transaction, name: str, known: int) -> int:
    applied = transaction.execute(sa.select(plugin_formats.c.migrations).filter_by(plugin=name)).scalar() or 0
    if applied > known:
        raise Unavailable(f"The store's tables for the plug-in {name} are from a newer version of it. Upgrade it.")
    return int(applied)
