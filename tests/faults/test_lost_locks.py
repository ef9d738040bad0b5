"""What becomes of a writer that is overtaken, once PostgreSQL has dropped the connection that held its lock."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from checkrein.compat.first_release import Checkrein
from checkrein.errors import ResultUnknown, Unavailable
from checkrein.store.advisory_locks import AdvisoryLocks
from checkrein.store.exclusive import confirm_locks, still_locked
from checkrein.targets.upstream.connections.tool_caller import ToolCaller
from tests.support import upstreams
from tests.support.notes import Notes, raising
from tests.support.pulls import ADVISORY, NEW, OLD, OnGitHub
from tests.support.repository import Repository
from tests.support.site import ADMIN, Site, refused


@pytest.fixture
def site(own_postgresql, tmp_path):
    with own_postgresql.database() as url, Site(url, tmp_path) as site:
        yield site


def drop_locks(site):
    here = "database = (SELECT oid FROM pg_database WHERE datname = current_database())"
    holders = f"SELECT DISTINCT pid FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1 AND {here}"
    assert site.sql(f"SELECT pg_terminate_backend(pid, 60000) FROM ({holders}) AS holders") == [(True,)]


def test_a_lost_lock_stays_lost_when_another_is_taken_on_a_new_connection(site):
    store = site.app.store
    with store.exclusive(["first"], 1):
        confirm_locks()
        drop_locks(site)
        with store.exclusive(["second"], 1), refused("unavailable", "wasn't sent"):
            confirm_locks()
    with store.exclusive(["first", "second"], 1):
        assert still_locked()


def test_locks_taken_together_are_all_held_though_the_connection_drops_between_them(site, monkeypatch):
    take, taken = AdvisoryLocks._take, []

    def take_and_drop_once(locks, number):
        taken.append(take(locks, number))
        if len(taken) == 1:
            drop_locks(site)
        return taken[-1]

    monkeypatch.setattr(AdvisoryLocks, "_take", take_and_drop_once)
    with site.app.store.exclusive(["first", "second"], 1):
        assert still_locked()


@pytest.fixture
def overtake(site):
    """Undoes a note's change, and at `moment` loses lock and lease while another server does `work(undo, id)`."""
    notes = Notes()
    site.configure("", [notes])
    other = site.enter_context(Checkrein(site.locations, targets=[notes]))
    written = site.call("write_note", name="todo", text="new")

    def overtake(moment, work):
        def meanwhile():
            setattr(notes, moment, lambda: None)
            drop_locks(site)
            site.sql("UPDATE changes SET lease_until = NULL")
            with ThreadPoolExecutor() as elsewhere:
                elsewhere.submit(work, other.undo, written["change_id"]).result()

        setattr(notes, moment, meanwhile)
        site.undo(written)

    overtake.notes = notes
    return overtake


def test_an_undo_that_another_finished_is_journaled_once(site, overtake):
    with refused("already_undone", "another attempt"):
        overtake("after_write", lambda other, id_: other.undo(ADMIN, id_))
    assert [event for event, _ in site.events()].count("action_undone") == 1


@pytest.mark.parametrize(("moment", "texts"), [("before_write", {}), ("after_write", {"todo": "new"})])
def test_an_undo_that_was_overtaken_by_a_redo_shows_as_unknown(site, overtake, moment, texts):
    with refused("result_unknown"):
        overtake(moment, lambda other, id_: (other.undo(ADMIN, id_), other.redo(ADMIN, id_)))
    assert (overtake.notes.texts, site.changes()[0]["undo_unknown"]) == (texts, True)


def test_an_undo_that_fails_late_leaves_a_newer_one_unknown(site, overtake):
    def undo_with_no_answer(other, change_id):
        overtake.notes.after_write = raising(ResultUnknown("Timed out."))
        with refused("result_unknown"):
            other.undo(ADMIN, change_id)
        raise Unavailable("The notes are down.")

    with refused("unavailable"):
        overtake("before_write", undo_with_no_answer)
    assert (overtake.notes.texts, site.changes()[0]["undo_unknown"]) == ({}, True)


def test_another_writers_text_that_is_read_back_isnt_undone_as_ours(site, monkeypatch):
    upstreams.configure(site, upstreams.ALLOW, notes=upstreams.notes(site))
    agent, write, note = upstreams.Agent(site), ToolCaller.write, site.folder / "notes" / "todo.note"

    def write_and_be_overtaken(*arguments):
        answer = write(*arguments)
        drop_locks(site)
        note.write_text("theirs")
        return answer

    monkeypatch.setattr(ToolCaller, "write", write_and_be_overtaken)
    change = agent.change("notes_put", name="todo", text="ours")
    with refused("not_undoable"):
        site.undo(change)
    assert note.read_text() == "theirs"


def test_a_review_is_neither_posted_nor_withdrawn_without_its_lock(site, monkeypatch):
    monkeypatch.setattr("checkrein.targets.forges.github.GitHub.write_gap", 0)
    base = Repository(site.folder / "base")
    base.commit({"app.py": OLD})
    pull = site.enter_context(OnGitHub(site, Repository(site.folder / "checkout", clone=base), monkeypatch))
    pull.repository.commit({"app.py": NEW})
    pull.open()
    pull.act_as("bot")
    pull.offer_to_agents()

    def drop_once(asked, answer):
        pull.spoil = lambda asked, answer: answer(asked)
        drop_locks(site)
        return answer(asked)

    pull.spoil = drop_once
    with refused("unavailable", "wasn't sent"):
        pull.submit([ADVISORY])
    posted = pull.submit([ADVISORY])
    pull.spoil = drop_once
    with refused("unavailable", "wasn't sent"):
        site.undo(posted)
    assert (len(pull.writes), len(pull.comments())) == (1, 1)
