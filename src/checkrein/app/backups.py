"""Copies a whole store into a SQLite file, and such a file into an empty store of either kind."""

import os
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

import checkrein.app.checkrein  # noqa: F401 (each package declares its own tables)
from checkrein.errors import BadInput, Refused, Unavailable
from checkrein.journal.journal import Progress
from checkrein.journal.keys import KEYS_LOCK
from checkrein.journal.tables import data_keys
from checkrein.journal.verify import Verification, verify
from checkrein.store.engine import Store, Transaction
from checkrein.store.files import sync_to_disk
from checkrein.store.migrate import migrate
from checkrein.store.schema import metadata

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
            with store.read() as source, copy.write() as target:
                _copy_rows(source, target, progress)
                checked = verify(target)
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
            with backup.read() as source, store.write() as target:
                # A store gets its key when first opened, and a process that has it would go on sealing with it.
                target.lock(KEYS_LOCK)
                if target.execute(data_keys.select()).first():
                    raise Refused("not_empty", f"The store {store.location} has been used. Restore into a new one.")
                _copy_rows(source, target, progress)
                return verify(target)


def _file_store(path: Path) -> Store:
    return Store(sa.URL.create("sqlite", database=str(path.absolute())).render_as_string())


def _copy_rows(source: Transaction, target: Transaction, progress: Progress | None) -> None:
    tables = metadata.sorted_tables
    done, total = 0, sum(source.execute(sa.select(sa.func.count()).select_from(table)).scalar_one() for table in tables)
    for table in tables:
        target.execute(table.delete())
        for rows in source.execute(table.select().execution_options(yield_per=_ROWS_AT_A_TIME)).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
            done += len(rows)
            if progress:
                progress(done, total)
        target.continue_ids(table)
