"""Copies a whole store into a SQLite file, and such a file into an empty store of either kind."""

import logging
import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

import checkrein.app.installation  # noqa: F401 (each package declares its own tables)
from checkrein.app.plugins import installed, plugin_class, plugin_classes
from checkrein.content.verify import verify_with_content
from checkrein.errors import BadInput, Refused, Unavailable
from checkrein.journal.journal import Progress
from checkrein.journal.keys import KEYS_LOCK
from checkrein.journal.tables import data_keys
from checkrein.journal.verify import Verification
from checkrein.store.engine import Store, Transaction
from checkrein.store.files import sync_to_disk
from checkrein.store.migrate import migrate
from checkrein.store.plugin_tables import migrate_plugin, migrated_plugins, plugin_formats
from checkrein.store.schema import metadata

log = logging.getLogger(__name__)

_ROWS_AT_A_TIME = 500


def back_up(store: Store, path: Path, progress: Progress | None = None) -> Verification:
    """One snapshot, while the store is in use. The file appears once it is whole, even if its chain is broken."""
    if os.path.lexists(path):
        raise BadInput(f"{path} already exists, and a backup never replaces a file.")
    if not path.parent.is_dir():
        raise BadInput(f"The folder {path.parent} doesn't exist.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".checkrein-") as folder:
        draft = Path(folder, "store.db")
        with closing(_file_store(draft)) as copy:
            migrate(copy)
            tables = _migrate_alike(store, copy)
            with store.read() as source, copy.write() as target:
                _copy_rows(tables, source, target, progress)
                checked = verify_with_content(target)
        draft.rename(path)
    sync_to_disk(path.parent)
    return checked


def restore(path: Path, store_url: str, progress: Progress | None = None) -> Verification:
    """All of it or none. The file is left as it is, though it may be of an older format."""
    if not path.is_file():
        raise BadInput(f"The backup {path} doesn't exist.")
    if (log := Path(f"{path}-wal")).exists() and log.stat().st_size:
        raise BadInput(f"{path} is a store in use, or one that wasn't closed. Make a backup of it, and restore that.")
    with (
        tempfile.TemporaryDirectory(prefix="checkrein-") as folder,
        closing(_file_store(Path(shutil.copyfile(path, Path(folder, "backup"))))) as backup,
    ):
        try:
            migrate(backup, create=False)
        except Unavailable as error:
            raise BadInput(error.message.replace(backup.location, str(path))) from None
        with closing(Store(store_url)) as store:
            migrate(store)
            tables = _migrate_alike(backup, store)
            with backup.read() as source, store.write() as target:
                # A store gets its key when first opened, and a process that has it would go on sealing with it.
                target.lock(KEYS_LOCK)
                if target.execute(data_keys.select()).first():
                    raise Refused("not_empty", f"The store {store.location} has been used. Restore into a new one.")
                _copy_rows(tables, source, target, progress)
                return verify_with_content(target)


def _file_store(path: Path) -> Store:
    return Store(sa.URL.create("sqlite", database=str(path.absolute())).render_as_string())


def _migrate_alike(source: Store, target: Store) -> list[sa.Table]:
    """Gives `target` the plug-ins' tables that `source` has, and returns all the tables to copy."""
    dict(plugin_classes())  # The shipped ones declare their tables beside the core's.
    tables = [table for table in metadata.sorted_tables if table is not plugin_formats]
    for name in migrated_plugins(source):
        if name not in installed():
            log.warning("The plug-in %s isn't installed, so its tables are left out.", name)
            continue
        for store in (source, target):
            migrate_plugin(store, name, plugin_class(name).migrations)
        tables += [table for table in plugin_class(name).tables if table not in tables]
    return tables


def _copy_rows(tables: list[sa.Table], source: Transaction, target: Transaction, progress: Progress | None) -> None:
    done, total = 0, sum(source.execute(sa.select(sa.func.count()).select_from(table)).scalar_one() for table in tables)
    for table in tables:
        target.execute(table.delete())
        at_a_time = table.info.get("rows_at_a_time", _ROWS_AT_A_TIME)
        for rows in source.execute(table.select().execution_options(yield_per=at_a_time)).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
            done += len(rows)
            if progress:
                progress(done, total)
        target.continue_ids(table)
