"""A large change's chunks are stored ahead of its entry."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from checkrein.journal import staging
from tests.support.shops import SQLiteShop
from tests.support.site import ADMIN, Site, refused

TABLE = """
CREATE TABLE notes (id integer PRIMARY KEY, text text);
INSERT INTO notes WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1500)
SELECT i, 'old' FROM n;
"""
UPDATE = "UPDATE notes SET text = 'new'"


@pytest.fixture
def shop(site, monkeypatch):
    monkeypatch.setattr(staging, "BYTES_AT_A_TIME", 1000)
    monkeypatch.setattr(staging, "_PAUSE_SECONDS", 0)
    shop = SQLiteShop(site)
    shop.create(TABLE, ["notes"])
    return shop


def chunks(site):
    return site.sql("SELECT count(*) FROM journal_chunks")[0][0]


def test_they_are_undone_backed_up_guarded_and_erased_like_any_others(site, shop, tmp_path):
    before, change = shop.dump(), shop.execute(UPDATE)
    assert (chunks(site) > 1, len(next(site.app.export())["records"])) == (True, 1500)
    for table, column in (("journal_chunks", "data"), ("journal_chunk_uses", "name")):
        for statement in (f"DELETE FROM {table}", f"UPDATE {table} SET {column} = {column}"):
            with refused("unavailable", "append-only"):
                site.sql(statement)
    site.undo(change)
    site.cli("store", "backup", str(tmp_path / "backup.db"))
    with Site(f"sqlite:///{tmp_path / 'backup.db'}", tmp_path) as copy:
        assert (shop.dump(), copy.app.verify().problem, chunks(copy)) == (before, None, chunks(site))
    site.app.corrections.erase(ADMIN, change["change_id"])
    assert (chunks(site), site.app.verify().problem) == (0, None)


def test_a_switch_that_is_pressed_meanwhile_wins_and_nothing_is_left(site, shop, monkeypatch):
    parts = staging._parts

    def switching_off_between(whole):
        for part in parts(whole):
            yield part
            site.app.switch.set(ADMIN, enabled=False)

    monkeypatch.setattr(staging, "_parts", switching_off_between)
    with shop.untouched("actions_off"):
        shop.execute(UPDATE)
    assert chunks(site) == 0


def test_only_what_a_dead_process_left_is_cleared_away(site, shop, monkeypatch):
    change = shop.execute(UPDATE)
    in_use = chunks(site)
    with monkeypatch.context() as dying, refused("actions_off"):
        dying.setattr(staging, "_release", lambda *_: None)
        dying.setattr(staging, "time", SimpleNamespace(sleep=lambda _: site.app.switch.set(ADMIN, enabled=False)))
        shop.execute("UPDATE notes SET text = 'newer'")
    site.app.tidy()
    assert chunks(site) > in_use
    monkeypatch.setattr(staging, "ABANDONED_AFTER", timedelta(hours=-1))
    site.app.tidy()
    assert (chunks(site), site.undo(change)["status"], site.app.verify().problem) == (in_use, "undone", None)
