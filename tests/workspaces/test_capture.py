import mmap
import os
import threading
from pathlib import Path

import pytest

from checkrein.workspaces.capture import tree
from checkrein.workspaces.roots import latest_change, workspace_root
from tests.support.site import refused
from tests.support.workspaces import Project


@pytest.fixture(autouse=True)
def _trust_times(monkeypatch):
    """Or every file here would be read again only for being so new."""
    monkeypatch.setattr("checkrein.workspaces.entries.is_recent", lambda _: False)


@pytest.mark.parametrize("watch", [True, False])
@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("echo x >> ../second-name", ["d/linked"]),
        ("ln d/e/a new; echo x >> new", ["d/e/a", "new"]),
        ("cp -r d/e copy", ["copy", "copy/a"]),
        ("touch -r d/e/a ../time; sleep 0.01; echo 2 > d/e/a; touch -r ../time d/e/a", ["d/e/a"]),
        ("mv d/e e; mkdir d/e; echo x > e/b", ["d/e/a", "e", "e/a", "e/b"]),
        ("cd ..; mv project old; cp -a old project; echo 2 > project/d/e/a", ["d/e/a"]),
    ],
)
def test_the_watcher_finds_what_a_full_scan_does(project, watch, command, paths):
    work = project("mkdir -p d/e; echo 1 | tee d/e/a d/linked; ln d/linked ../second-name", watch=watch)
    assert work.paths(work.run(command)) == paths
    assert "d/e/a" in work.paths(work.run("echo 3 > d/e/a"))


def test_a_renamed_ancestor_is_noticed_although_no_event_tells_of_it(site, tmp_path):
    (tmp_path / "above").mkdir()
    work = Project(site, tmp_path.resolve() / "above/project", "echo old > a")
    change = work.run('mv "$HOME" "$HOME.away"; mkdir -p "$HOME/project"; echo new > "$HOME/project/a"')
    site.undo(change)
    assert work.sh("cat a") == "old\n"


def test_an_overflow_falls_back_on_a_full_scan(project):
    work = project("touch a b; mkdir d")
    change = work.begin()
    for number in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.utime(work.root / "ab"[number % 2])
    work.sh("echo 1 > d/late")
    assert work.paths(work.finish(change)) == ["d/late"]


def test_a_second_write_through_a_memory_map_is_found(project):
    work = project("echo 123 > a")
    with (work.root / "a").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[0] = ord("x")
        work.workspace.idle()
        change = work.begin()
        mapped[1] = ord("y")
    assert work.paths(work.finish(change)) == ["a"]


def test_each_step_of_overlapping_calls_belongs_to_one_of_them(project, site):
    work = project("echo 0 | tee shared named")
    before = work.files()
    first = work.begin()
    work.sh("echo 1 | tee shared first")
    second, tool = work.begin(), work.begin(work.root / "named")
    work.sh("echo 2 | tee shared second named")
    work.finish(second)
    work.finish(tool)
    work.sh("echo 3 > shared")
    work.finish(first)
    assert [work.paths(change) for change in (first, second, tool)] == [["first", "shared"], ["second"], ["named"]]
    assert f"overlapped with change {second['change_id']}" in site.show(first)["message"]
    assert site.rewind()["status"] == "rewound"
    assert work.files() == before


def test_a_cancelled_call_takes_nothing_with_it(project):
    work = project()
    work.workspace.cancel(int(work.begin()["change_id"]))
    work.sh("echo mine > a")
    assert work.run("true")["status"] == "unchanged"


def test_a_call_is_taken_up_after_a_kill(project, site):
    work = project("echo 1 > a; git init -q; git add a")
    work.run("echo 2 > a")
    before, change = work.state(), work.begin()
    work.sh("rm -rf a .git")
    work.restart()
    work.workspace.wait_ready(60)
    assert work.workspace.open_calls() == [int(change["change_id"])]
    work.finish(change, seen=False)
    assert "Its end wasn't reported" in site.show(change)["message"]
    site.undo(change)
    assert work.state() == before


def test_a_change_that_was_captured_but_not_journaled_is_settled(project, site):
    work = project("echo 1 > a")
    change = work.begin()
    work.sh("rm a")
    work.workspace.finish(int(change["change_id"]))
    site.app.gate.finish(site.caller(), change["change_id"], RuntimeError())
    site.app.current().outcomes.settle("server:settle")
    site.undo(change)
    assert work.sh("cat a") == "1\n"


def test_a_call_is_told_the_progress_of_the_first_capture(project, monkeypatch):
    reading, go_on, read_entry = threading.Event(), threading.Event(), tree.read_entry
    monkeypatch.setattr(tree, "read_entry", lambda *given: (reading.set(), go_on.wait(), read_entry(*given))[-1])
    work = project("touch a b")
    reading.wait()
    with refused("unavailable", "first copy", "1 of 3 files"):
        work.workspace.wait_ready(0)
    go_on.set()
    assert work.paths(work.run("rm a")) == ["a"]


@pytest.mark.parametrize("limit", [{"max_files": 20}, {"max_megabytes": 0.001}])
def test_a_workspace_past_a_limit_is_refused_unread_and_told_what_to_exclude(project, site, limit):
    work = project("mkdir out; touch a; for n in $(seq 30); do seq 50 > out/$n; done", **limit)
    with refused("unavailable", "The most are in out (", "workspaces.exclude"):
        work.begin()
    assert site.app.content.size() == 0
    work.sh("rm out/*")
    with refused("not_undoable", "The most are in out ("):
        site.undo(work.run("for n in $(seq 30); do seq 50 > out/$n; done"))


def test_the_workspace_is_the_top_of_the_repository_but_never_a_home(project, site, tmp_path, monkeypatch):
    work = project("git init -q; mkdir sub; git init -q ..; mkdir ../plain")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert workspace_root(work.root / "sub") == work.root
    assert workspace_root(tmp_path / "plain") == (tmp_path / "plain").resolve()
    for folder in (tmp_path, tmp_path.parent, Path("/")):
        with refused("invalid", "never a workspace"):
            workspace_root(folder)
    first, second = work.run("touch a"), work.run("touch b")
    site.undo(second)
    with site.app.store.read() as transaction:
        assert latest_change(transaction, work.root) == int(first["change_id"])
