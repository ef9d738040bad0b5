from datetime import UTC, datetime, timedelta

import pytest

from checkrein.content.packing import ContentLost
from checkrein.content.tables import packs
from tests.support.site import ADMIN, refused
from tests.support.workspaces import Project

NOISE = "head -c 300000 /dev/urandom >"


def test_the_oldest_changes_lose_their_undo_and_say_so(project, site):
    work = project(f"{NOISE} a; echo old > untouched", config="[changes]\ncontent_megabytes = 1.5")
    changes = []
    for _ in range(6):
        before = work.files()
        changes.append(work.run(f"{NOISE} a"))
        site.app.make_room()
        assert site.app.content.size() <= 1_500_000
    with refused("not_undoable", "changes.content_megabytes"):
        site.undo(changes[0])
    site.undo(changes[-1])
    assert work.files() == before
    work.round_trip("rm untouched")
    assert site.app.verify().problem is None


def test_erasing_a_change_removes_its_content(project, site):
    work = project("echo the secret > a; echo 1 > b")
    change, running = work.run("rm a"), work.begin()
    site.app.corrections.erase(ADMIN, change["change_id"])
    with pytest.raises(ContentLost):
        site.app.content.reader().read(site.app.content.packer.name_of(b"the secret\n"))
    with refused("not_undoable", "stored state was removed"):
        site.undo(work.finish(running))
    work.round_trip("rm b")


def test_pruning_removes_the_content_of_old_changes(project, site):
    work = project()
    work.run(f"{NOISE} a")
    work.run("rm a")
    work.workspace.idle()
    site.app.retention.prune("server:retention", datetime.now(UTC) + timedelta(days=1))
    assert site.app.content.size() < 10_000


def test_damaged_content_refuses_before_anything_is_touched_and_spares_other_workspaces(project, site, tmp_path):
    work = project("echo 1 > a")
    change = work.run("rm a; touch b")
    with site.app.store.write() as transaction:
        transaction.execute(packs.update().where(packs.c.id == 1).values(data=b"damaged" * 9))
    with refused("unavailable", "checkrein verify"):
        site.undo(change)
    assert work.sh("ls") == "b\n"
    Project(site, tmp_path.resolve() / "other", "echo 2 > a").round_trip("rm a")


def test_a_change_is_shown_as_a_tree_of_diffs_with_secrets_masked(project, site):
    work = project("mkdir src; seq 3 > src/a.py; echo API_TOKEN=hunter2hunter2 > .env; printf '\\0' > blob")
    change = work.run("sed -i s/2/two/ src/a.py; rm .env blob")
    work.sh("echo mine >> src/a.py")
    records = {(record["group"], record["name"]): record for record in site.show(change)["records"]}
    texts = [records["src", "a.py"][side]["content"] for side in ("before", "after", "now")]
    assert texts == ["1\n2\n3\n", "1\ntwo\n3\n", "1\ntwo\n3\nmine\n"]
    assert records[".", "blob"]["before"]["content"].startswith("(binary")
    assert "API_TOKEN=" in str(records)
    assert "hunter2" not in str(records)
