"""Every released format opens whole, and each kind of change in it can be undone."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from checkrein.app.backups import restore
from checkrein.app.locations import Locations
from checkrein.store.migrate import FORMAT
from checkrein.targets.forges.github import GitHub
from tests.released.make_store import DRAFT, HERE, SECRET, SHOP, installation
from tests.released.upgrading import copy_unmigrated, kills_until_it_opens
from tests.support.site import ADMIN

FORMATS = sorted(folder.name for folder in HERE.glob("format-*"))


def rows_of(connection):
    with closing(connection):
        return [connection.execute(f"SELECT * FROM {table}").fetchall() for table in ("customers", "orders")]


def test_the_present_format_has_its_store():
    assert f"format-{FORMAT}" in FORMATS


@pytest.mark.parametrize(
    ("released", "is_killed"),
    [*((one, False) for one in FORMATS), *(pytest.param(one, True, marks=pytest.mark.full) for one in FORMATS[:-1])],
)
def test_a_released_store_opens_whole_and_all_of_it_is_undone(released, is_killed, store_url, tmp_path, monkeypatch):
    monkeypatch.setattr(GitHub, "write_gap", 0)
    shutil.copytree(HERE / released, tmp_path, dirs_exist_ok=True)
    if store_url.startswith("postgresql"):
        (copy_unmigrated if is_killed else restore)(tmp_path / "store.db", store_url)
    if is_killed:
        assert kills_until_it_opens(Locations(store_url, None, tmp_path / "key")) >= 3
    with installation(tmp_path, store_url) as (site, forge):
        exported = map(json.loads, (tmp_path / "export.jsonl").read_text().splitlines())
        assert all(then.items() <= now.items() for then, now in zip(exported, site.app.export(), strict=True))
        listed = site.overview()
        assert site.changes(search="kept")
        assert site.changes(search=SECRET) == []
        site.app.reindex()
        assert (site.overview(), listed["switch"]["agents_off"][0]["agent"]) == (listed, "careful")
        undoable = [change for change in listed["changes"] if change["can_undo"] and change["kind"] != "file"]
        assert {change["kind"] for change in undoable} == {
            "mute",
            "custom_rule",
            "threshold_override",
            "row",
            "note",
            "review",
        }
        for change in undoable:
            site.app.undo.undo(ADMIN, change["id"])
        mutes = {mute["server_name"]: (mute["reason"], mute["enabled"]) for mute in site.mutes()}
        assert (mutes, site.rules(), site.overrides()) == ({"pruned": (None, True), "kept": (SECRET, True)}, [], [])
        original = sqlite3.connect(":memory:")
        original.executescript(SHOP)
        assert rows_of(sqlite3.connect(tmp_path / "shop.db")) == rows_of(original)
        assert ([path.name for path in (tmp_path / "notes").glob("todo*")], forge.comments) == ([], [])
        assert site.app.verify().problem is None


@pytest.mark.parametrize("released", FORMATS[1:])
def test_a_released_store_keeps_the_content_of_deleted_files(released, tmp_path):
    """It isn't undone, since its workspace was a temporary folder."""
    shutil.copytree(HERE / released, tmp_path, dirs_exist_ok=True)
    with installation(tmp_path, f"sqlite:///{tmp_path / 'store.db'}") as (site, _):
        [change] = site.changes(kind="file")
        [record] = site.show({"change_id": change["id"]})["records"]
        assert site.app.content.reader().read(bytes.fromhex(record["before"]["content"])) == DRAFT.encode()
