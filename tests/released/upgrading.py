"""Puts a released store into PostgreSQL in its own format, and kills the process that migrates one."""

import itertools
import os
import signal
import sqlite3
from contextlib import closing

import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from checkrein.app.installation import Installation
from checkrein.store.engine import Store
from checkrein.store.migrate import VERSION_TABLE
from tests.support import processes


def copy_unmigrated(path, postgresql_url):
    with closing(sqlite3.connect(path)) as source, closing(Store(postgresql_url)) as store, store.write() as target:
        config = Config(attributes={"connection": target.connection})
        config.set_main_option("script_location", "checkrein.store:migrations")
        command.upgrade(config, source.execute(f"SELECT version_num FROM {VERSION_TABLE}").fetchone()[0])
        (tables := sa.MetaData()).reflect(target.connection)
        for table in tables.sorted_tables:
            target.execute(table.delete())
            names = ", ".join(f'"{name}"' for name in table.columns.keys())  # noqa: SIM118
            with target.connection.connection.cursor().copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:
                for row in source.execute(f"SELECT {names} FROM {table.name}"):
                    copy.write_row(row)
            target.continue_ids(table)


def kills_until_it_opens(locations):
    """Each process gets a few statements further than the last, so some die in the migration and some in indexing."""
    for kills in itertools.count():
        process = processes.start(_open_or_die, locations, 10 + 20 * kills)
        process.join()
        if process.exitcode != -signal.SIGKILL:
            break
    assert process.exitcode == 0
    return kills


def _open_or_die(locations, statements):
    count = itertools.count()

    @sa.event.listens_for(sa.Engine, "after_cursor_execute")
    def die_in_time(*_):
        if next(count) == statements:
            os.kill(os.getpid(), signal.SIGKILL)

    Installation(locations).close()
