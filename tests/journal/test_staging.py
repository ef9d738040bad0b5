"""A large change's records are stored ahead of its entry."""

from datetime import timedelta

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
    monkeypatch.setattr(staging, "CHARACTERS_AT_A_TIME", 1000)
    monkeypatch.setattr(staging, "_PAUSE_SECONDS", 0)
    shop = SQLiteShop(site)
    shop.create(TABLE, ["notes"])
    return shop


def staged_pages(site):
    return site.sql("SELECT count(*) FROM journal_staged_pages")[0][0]


def test_they_are_undone_backed_up_guarded_and_erased_like_any_others(site, shop, tmp_path):
    before, change = shop.dump(), shop.execute(UPDATE)
    assert (staged_pages(site) > 1, len(next(site.app.export())["records"])) == (True, 1500)
    for statement in ("DELETE FROM journal_staged_pages", "UPDATE journal_staged_pages SET data = ''"):
        with refused("unavailable", "append-only"):
            site.sql(statement)
    site.undo(change)
    site.cli("store", "backup", str(tmp_path / "backup.db"))
    with Site(f"sqlite:///{tmp_path / 'backup.db'}", tmp_path) as copy:
        assert (shop.dump(), copy.app.verify().problem, staged_pages(copy)) == (before, None, staged_pages(site))
    site.app.corrections.erase(ADMIN, change["change_id"])
    assert (staged_pages(site), site.app.verify().problem) == (0, None)


def test_a_switch_that_is_pressed_meanwhile_wins_and_nothing_is_left(site, shop, monkeypatch):
    parts = staging._parts

    def switching_off_between(pages):
        for part in parts(pages):
            yield part
            site.app.switch.set(ADMIN, enabled=False)

    monkeypatch.setattr(staging, "_parts", switching_off_between)
    with shop.untouched("actions_off"):
        shop.execute(UPDATE)
    assert staged_pages(site) == 0


def test_only_what_a_dead_process_left_is_cleared_away(site, shop, monkeypatch):
    shop.execute(UPDATE)
    in_use = staged_pages(site)
    site.sql("INSERT INTO journal_staged_pages VALUES ('staged 2020-01-01T00:00:00+00:00 dead', 0, 'x')")
    monkeypatch.setattr(staging, "ABANDONED_AFTER", timedelta(hours=-1))
    site.app.tidy()
    assert staged_pages(site) == in_use
    site.tamper("UPDATE journal_staged_pages SET data = replace(data, 'old', 'odd')")
    assert "altered" in site.app.verify().problem
