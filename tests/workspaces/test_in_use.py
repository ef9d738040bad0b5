import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest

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
