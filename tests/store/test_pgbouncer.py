"""A pooler in transaction mode gives each transaction whichever session is free."""

import multiprocessing
from contextlib import closing

import psycopg
import pytest

from checkrein.store import dialects
from checkrein.store.engine import Store
from checkrein.store.exclusive import Busy, still_locked
from tests.support import pgbouncer
from tests.support.site import Site, eventually, refused

pytestmark = pytest.mark.full


@pytest.fixture
def direct(postgresql):
    with postgresql.database() as url:
        yield url


@pytest.fixture
def pooled(postgresql, direct):
    with pgbouncer.running(postgresql) as pooler:
        yield pooler.url(direct)


def locks_held(direct):
    here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    with psycopg.connect(direct) as connection:
        return connection.execute(f"SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND {here}").fetchone()[0]


def test_a_lock_has_one_holder_and_is_released(direct, pooled):
    with closing(Store(pooled)) as one, closing(Store(pooled)) as other:
        for _ in range(8):
            with one.exclusive(["a"], 0):
                with one.exclusive(["b"], 0), other.read() as busy_session:
                    busy_session.clock()
                with pytest.raises(Busy), other.exclusive(["b", "a"], 0):
                    pass
                assert (still_locked(), locks_held(direct)) == (True, 1)
            assert locks_held(direct) == 0
            one, other = other, one


def hold_for_ever(url, holding):
    with Store(url).exclusive(["a"], 0):
        holding.set()
        multiprocessing.Event().wait()


def test_a_lock_goes_with_its_process(direct, pooled):
    context = multiprocessing.get_context("spawn")
    holding = context.Event()
    holder = context.Process(target=hold_for_ever, args=(pooled, holding))
    holder.start()
    try:
        assert holding.wait(60)
        assert locks_held(direct) == 1
    finally:
        holder.kill()
        holder.join()
    eventually(lambda: locks_held(direct) == 0)


def test_changes_and_undo_work_and_leave_nothing_in_the_sessions(pooled, tmp_path):
    with Site(pooled, tmp_path) as site, Site(pooled, tmp_path) as other:
        for number in range(8):
            other.undo(site.create_mute(server_name=f"db{number}"))
        assert (site.mutes(), site.app.verify().problem) == ([], None)
        with psycopg.connect(pooled) as stranger:
            assert stranger.execute("SHOW lock_timeout").fetchone() == ("0",)
            assert stranger.execute("SELECT name FROM pg_prepared_statements").fetchall() == []


def test_a_wait_for_a_lock_still_ends(pooled, monkeypatch):
    monkeypatch.setattr(dialects, "LOCK_WAIT_SECONDS", 0.2)
    with closing(Store(pooled)) as store, store.write() as first:
        first.lock("switch")
        with refused("unavailable", "lock timeout"), store.write() as second:
            second.lock("switch")


def test_statement_mode_is_refused_by_name(postgresql, direct, tmp_path):
    with pgbouncer.running(postgresql, mode="statement") as pooler, refused("unavailable", "statement pooling"):
        Site(pooler.url(direct), tmp_path)
