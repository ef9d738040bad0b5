import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from checkrein.workspaces import databases
from tests.support.site import refused

SERVER = """
import sqlite3, sys
connection = sqlite3.connect("app.db", isolation_level=None)
for line in sys.stdin:
    print(connection.execute(line).fetchall(), flush=True)
"""


@contextmanager
def process(work, *command):
    """Yields a function that sends it a line, and returns its answer."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=work.root, text=True, **pipes) as running:

        def ask(line):
            print(line, file=running.stdin, flush=True)
            return running.stdout.readline().strip()

        yield ask


@contextmanager
def server(work, mode="wal"):
    with process(work, sys.executable, "-IS", "-c", SERVER) as ask:
        for statement in (f"PRAGMA journal_mode={mode}", "CREATE TABLE t (n)", "INSERT INTO t VALUES (1), (2)"):
            ask(statement)
        yield ask


def sql(work, statement):
    with closing(sqlite3.connect(work.root / "app.db", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def change_by(work, statement):
    change = work.begin()
    sql(work, statement)
    return work.finish(change)


def test_a_closed_database_comes_back_byte_for_byte(project, site):
    work = project()
    with server(work):
        pass
    before = work.files()
    site.undo(change_by(work, "DROP TABLE t"))
    assert work.files() == before
    work.round_trip("rm app.db")


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_database_is_restored_under_its_server_whose_later_writes_are_kept(project, site, mode):
    work = project()
    with server(work, mode) as ask:
        changes = [change_by(work, "DELETE FROM t WHERE n = 1"), change_by(work, "DROP TABLE t")]
        assert work.paths(changes[0]) == ["app.db"]
        assert (answer := site.rewind())["status"] == "rewound", answer
        ask("INSERT INTO t VALUES (3)")
    assert sql(work, "SELECT n FROM t") == [(1,), (2,), (3,)]
    assert sql(work, "PRAGMA integrity_check") == [("ok",)]


def test_reading_and_checkpointing_change_nothing(project):
    work = project()
    with server(work):
        assert change_by(work, "SELECT * FROM t")["status"] == "unchanged"
        assert change_by(work, "PRAGMA wal_checkpoint(TRUNCATE)")["status"] == "unchanged"


def test_a_deleted_database_waits_for_its_server_to_stop_and_then_has_the_rows_of_its_log(project, site):
    work = project()
    with server(work):
        change = work.run("rm app.db*")
        with refused("changed_since", "has kept app.db open"):
            site.undo(change)
    site.undo(change)
    assert sql(work, "SELECT n FROM t") == [(1,), (2,)]


@pytest.mark.full
def test_a_servers_transaction_holds_the_undo_off_and_its_write_is_a_conflict(project, site):
    work = project()
    with server(work) as ask:
        change = change_by(work, "DELETE FROM t")
        ask("BEGIN IMMEDIATE")
        ask("INSERT INTO t VALUES (3)")
        with refused("unavailable", "app.db is in use"):
            site.undo(change)
        ask("COMMIT")
        with refused("changed_since", "someone edited app.db"):
            site.undo(change)


def locks_on(*paths):
    """This process's, as the kernel has them."""
    inodes = {str(path.stat().st_ino) for path in paths if path.exists()}
    rows = (line.split() for line in Path("/proc/locks").read_text().splitlines())
    return sorted(row[3:] for row in rows if row[4] == str(os.getpid()) and row[5].rpartition(":")[2] in inodes)


@pytest.mark.parametrize(
    "statements",
    [
        ["PRAGMA journal_mode=wal", "CREATE TABLE t (n)"],
        ["CREATE TABLE t (n)", "BEGIN IMMEDIATE"],
        ["BEGIN IMMEDIATE"],
    ],
    ids=["idle in WAL mode", "in a transaction", "still empty"],
)
def test_capturing_showing_and_undoing_leave_this_processs_own_locks(project, site, statements):
    work = project()
    files = [work.root / name for name in ("odd ?#%41.db", "odd ?#%41.db-shm")]
    with closing(sqlite3.connect(files[0], isolation_level=None)) as own:
        for statement in statements:
            own.execute(statement)
        assert (held := locks_on(*files))
        change = work.run("chmod 600 *.db")
        assert work.paths(change) == [files[0].name]
        site.undo(change)
        work.run("mv *.db moved")
        assert locks_on(work.root / "moved", files[1]) == held


def test_a_database_that_this_process_has_open_is_restored_under_it(project, site):
    work = project()
    with closing(sqlite3.connect(work.root / "app.db", isolation_level=None)) as own:
        own.executescript("PRAGMA journal_mode=wal; CREATE TABLE t (n); INSERT INTO t VALUES (1)")
        site.undo(change_by(work, "DELETE FROM t"))
        # A process that finds no lock takes itself for the last, and removes the log when it ends.
        with process(work, sys.executable, "-IS", "-c", SERVER + "connection.close()") as ask:
            ask("SELECT * FROM t")
        own.execute("INSERT INTO t VALUES (2)")
        with process(work, sys.executable, "-IS", "-c", SERVER) as ask:
            assert ask("SELECT n FROM t") == "[(1,), (2,)]"


def test_a_checkpoint_between_the_copies_of_a_database_and_its_log_loses_no_row(project, monkeypatch):
    work, copy = project(), databases.copy_in_child
    with server(work) as ask:
        meanwhile = ["INSERT INTO t VALUES (3)", "PRAGMA wal_checkpoint(TRUNCATE)"]

        def interrupted(*paths):
            copy(*paths)
            while meanwhile:
                ask(meanwhile.pop())

        work.workspace.wait_ready(60)
        monkeypatch.setattr(databases, "copy_in_child", interrupted)
        settled = databases.settled_copy(bytes(work.root / "app.db"))
        with settled as (file, _), closing(sqlite3.connect(file.name)) as copied:
            assert copied.execute("SELECT n FROM t").fetchall() == [(1,), (2,), (3,)]


@pytest.mark.parametrize("watch", [True, False])
def test_a_write_to_the_log_of_a_database_that_isnt_kept_is_named(project, site, watch):
    work = project(max_file_megabytes=0.001, watch=watch)
    with server(work):
        assert change_by(work, "SELECT * FROM t")["status"] == "unchanged"
        with refused("not_undoable", "no undo brings back app.db"):
            site.undo(change_by(work, "DELETE FROM t"))


LOGGER = "sh", "-c", "exec 3>> server.log; while read line; do echo $line >&3; echo done; done"


def test_what_an_older_process_appends_is_listed_but_not_undone(project, site):
    work = project()
    with process(work, *LOGGER) as log:
        log("before")
        time.sleep(0.02)  # A process's start is known to a hundredth of a second.
        change = work.begin()
        log("during")
        work.sh("echo 1 > a")
        work.finish(change)
        assert "appended to server.log" in site.show(change)["message"]
        site.undo(change)
        log("after")
    assert work.sh("ls; cat server.log") == "server.log\nbefore\nduring\nafter\n"


def test_the_log_of_a_server_that_the_call_started_is_left_in_place(project, site):
    work = project()
    change = work.begin()
    with process(work, *LOGGER) as log:
        log("during")
        work.finish(change)
        log("after")
        assert "leaves in place server.log" in site.undo(change)["message"]
        log("later")
    assert work.sh("cat server.log") == "during\nafter\nlater\n"
