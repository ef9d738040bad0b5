import os
import shutil
import sqlite3
import tempfile
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from checkrein.app.locations import Locations
from checkrein.compat.first_release import Checkrein
from checkrein.errors import Unavailable
from checkrein.store import dialects
from checkrein.store.engine import Store
from checkrein.store.migrate import VERSION_TABLE, stored_format
from checkrein.store.schema import metadata
from tests.support import racers
from tests.support.processes import race
from tests.support.site import Site, refused


def test_migrations_build_the_tables_that_the_code_declares(site):
    with site.app.store.read() as transaction:
        # The text index differs by kind of store, so only the migration declares it.
        options = {"version_table": VERSION_TABLE, "include_name": lambda name, *_: "search_index" not in (name or "")}
        context = MigrationContext.configure(transaction.connection, opts=options)
        assert compare_metadata(context, metadata) == []


def test_processes_that_start_together_make_the_store_once(store_url, tmp_path):
    made = race(Locations(store_url, None, tmp_path / "key"), 4, racers.is_new)
    assert sorted(made) == [False, False, False, True]


def test_a_store_from_a_newer_release_is_refused_untouched(site):
    site.sql(f"UPDATE {VERSION_TABLE} SET version_num = '9999'")
    before = site.dump()
    with refused("unavailable", "newer Checkrein"):
        Checkrein(site.locations)
    assert site.dump() == before


def test_sqlite_is_durable_and_private(sqlite_site):
    assert sqlite_site.sql("PRAGMA journal_mode") == [("wal",)]
    assert sqlite_site.sql("PRAGMA synchronous") == [(2,)]
    assert Path(sqlite_site.app.store.location).stat().st_mode & 0o077 == 0


def test_a_locked_store_gives_a_sentence_and_lets_nothing_through(store_url, tmp_path, monkeypatch):
    monkeypatch.setattr(dialects, "LOCK_WAIT_SECONDS", 0.2)
    with Site(store_url, tmp_path) as site, Checkrein(site.locations) as other:
        site.caller()
        with other.store.write() as transaction:
            transaction.lock("switch")
            with refused("unavailable", "lock"):
                site.create_mute()
        assert site.mutes() == []
        assert site.create_mute()["status"] == "created"


def test_a_deleted_store_lets_nothing_through(sqlite_site):
    sqlite_site.create_mute()
    Path(sqlite_site.app.store.location).unlink()
    with refused("unavailable", "is gone"):
        sqlite_site.create_mute(server_name="db2")


def test_the_gate_refuses_while_postgresql_is_down_and_recovers(postgresql, tmp_path):
    with postgresql.database() as url, Site(url, tmp_path) as site:
        site.create_mute()
        postgresql.stop()
        try:
            with refused("unavailable", "can't be used"):
                site.create_mute(server_name="db2")
        finally:
            postgresql.start()
        assert site.create_mute(server_name="db2")["status"] == "created"


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("not a database " * 100)
    with refused("unavailable", "notes.txt", "not a database"):
        Checkrein(Locations(f"sqlite:///{tmp_path / 'notes.txt'}"))
    assert (tmp_path / "notes.txt").read_text() == "not a database " * 100


@pytest.mark.parametrize("url", ["store.db", "mysql://localhost/x", "sqlite://", "sqlite:///:memory:"])
def test_an_unusable_url_is_bad_input(url):
    with refused("invalid", "store"):
        Checkrein(Locations(url))


def test_the_default_store_and_key_are_in_separate_folders(tmp_path):
    with Checkrein(Locations()):
        assert (
            sqlite3.connect(tmp_path / "data/checkrein/checkrein.db").execute("SELECT 1 FROM journal_head").fetchall()
        )
        assert (tmp_path / "config/checkrein/key").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("store_url", ["postgresql"], indirect=True)
def test_a_read_is_one_read_only_snapshot_and_leaves_its_connection_fit_for_writes(site):
    def mode(transaction):
        shown = (f"SHOW transaction_{name}" for name in ("isolation", "read_only"))
        return [transaction.connection.exec_driver_sql(query).scalar() for query in shown]

    for _ in range(10):
        with site.app.store.read() as transaction:
            assert mode(transaction) == ["repeatable read", "on"]
        with site.app.store.write() as transaction:
            assert mode(transaction) == ["read committed", "off"]


def test_a_store_in_a_read_only_folder_says_what_is_wrong(empty_store):
    with tempfile.TemporaryDirectory() as folder:
        Path(copy := shutil.copy(empty_store, folder)).chmod(0o444)
        Path(folder).chmod(0o555)
        store, account = Store(f"sqlite:///{copy}"), os.geteuid()
        os.seteuid(account or 65534)  # Root may write anywhere.
        try:
            with pytest.raises(Unavailable, match="write in its folder"), store.read() as transaction:
                stored_format(transaction)
        finally:
            os.seteuid(account)
            store.close()
