import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from checkrein.errors import ResultUnknown, Unavailable
from tests.support.notes import Notes, raising
from tests.support.site import ADMIN, refused

LAPSE = "UPDATE changes SET lease_until = '2001-01-01T00:00:00.000000+00:00'"


class Crash(BaseException):
    """Nothing after it runs, as when the process is killed."""


@pytest.fixture
def notes(site):
    notes = Notes()
    site.configure("", [notes])
    return notes


def write(site, text="new", name="todo"):
    return site.call("write_note", name=name, text=text)


def newest(site):
    change = site.changes()[0]
    return change | {"change_id": change["id"]}


@contextmanager
def paused(notes, work):
    """Runs `work` up to its write, and lets it finish when the block ends."""
    reached, released = threading.Event(), threading.Event()
    notes.before_write = lambda: (reached.set(), released.wait(30))
    with ThreadPoolExecutor() as pool:
        future = pool.submit(work)
        assert reached.wait(30)
        try:
            yield
        finally:
            released.set()
        future.result()


def test_a_remote_change_is_undone_in_two_steps(site, notes):
    notes.texts["todo"] = "old"
    written = write(site)
    assert site.undo(written, dry_run=True)["status"] == "would_undo"
    assert notes.texts == {"todo": "new"}
    site.undo(written)
    assert notes.texts == {"todo": "old"}
    assert [event for event, _ in site.events()] == ["action_called", "action_done", "restore_started", "action_undone"]


def test_the_call_is_journaled_before_it_is_made_and_the_switch_reports_it(site, notes):
    with paused(notes, lambda: write(site)):
        running = newest(site)
        assert running["result"] == "running"
        assert site.app.switch.set(ADMIN, enabled=False)["running"] == [running["id"]]
        with refused("result_unknown", "still running"):
            site.undo(running)
    assert newest(site)["result"] == "done"


def test_a_slow_call_renews_its_lease(site, notes):
    site.configure("[changes]\nlease_seconds = 0.3", [notes])
    with paused(notes, lambda: write(site)):
        site.sql(LAPSE)
        for _ in range(3000):
            if site.changes(result="running"):
                break
            time.sleep(0.01)
        else:
            pytest.fail("The lease was never renewed.")


def test_a_late_outcome_is_still_recorded(site, notes):
    with paused(notes, lambda: write(site)):
        site.sql(LAPSE)
        assert newest(site)["result"] == "unknown"
    assert newest(site)["can_undo"] is True


def test_a_failed_call_has_no_undo(site, notes):
    notes.before_write = raising(Unavailable("The notes are down."))
    with refused("unavailable"):
        write(site)
    assert newest(site).items() >= {"result": "failed", "can_undo": False, "message": "The notes are down."}.items()
    with refused("failed"):
        site.undo(newest(site))


@pytest.mark.parametrize("error", [ResultUnknown("Timed out."), RuntimeError("bug")])
def test_a_call_that_may_have_applied_is_unknown(site, notes, error):
    notes.after_write = raising(error)
    with refused("result_unknown", "Don't repeat it"):
        write(site)
    assert [change["can_undo"] for change in site.changes(result="unknown")] == [False]
    with refused("result_unknown"):
        site.undo(newest(site))


@pytest.mark.parametrize(("moment", "result"), [("before_write", "failed"), ("after_write", "done")])
def test_a_crash_leaves_the_result_unknown_until_it_is_settled(site, notes, moment, result):
    setattr(notes, moment, raising(Crash()))
    with pytest.raises(Crash):
        write(site)
    site.sql(LAPSE)
    assert "result unknown" in site.cli("changes").stdout
    assert site.app.remote_calls.settle(ADMIN.actor) == [{"id": newest(site)["id"], "result": result}]
    assert newest(site)["can_undo"] is (result == "done")


def test_a_refused_remote_undo_can_be_tried_again(site, notes):
    written = write(site)
    notes.texts["todo"] = "someone's"
    with refused("changed_since", "text"):
        site.undo(written)
    notes.texts["todo"] = "new"
    assert site.undo(written)["status"] == "undone"


def test_a_second_click_during_a_remote_undo_is_refused(site, notes):
    written = write(site)
    with paused(notes, lambda: site.undo(written)), refused("already_undone", "right now"):
        site.undo(written)


@pytest.mark.parametrize("moment", ["before_write", "after_write"])
def test_an_interrupted_undo_is_shown_as_unknown_and_can_be_finished(site, notes, moment):
    written = write(site)
    setattr(notes, moment, raising(Crash()))
    with pytest.raises(Crash):
        site.undo(written)
    site.sql(LAPSE)
    assert newest(site)["undo_unknown"] is True
    setattr(notes, moment, lambda: None)
    assert site.undo(written)["status"] == "undone"
    assert notes.texts == {}


def test_a_call_that_cannot_be_taken_back_waits_for_a_person(site, notes):
    held = write(site, name="printer")
    assert (held["status"], notes.texts) == ("held", {})
    assert site.show(held)["cannot_undo"] == "It is sent to a printer."
    site.approve(held)
    assert notes.texts == {"printer": "new"}
    with refused("not_undoable", "printer"):
        site.undo(held)


def test_a_remote_approval_is_refused_once_its_preview_is_stale(site, notes):
    held = write(site, name="printer")
    notes.texts["printer"] = "someone's"
    with refused("changed_since"):
        site.approve(held)
    assert notes.texts == {"printer": "someone's"}


def test_a_remote_change_is_redone(site, notes):
    written = write(site)
    site.undo(written)
    site.redo(written)
    assert (notes.texts, newest(site)["can_undo"]) == ({"todo": "new"}, True)


def test_a_rewind_across_targets_checks_everything_first(site, notes):
    write(site, name="first")
    site.create_mute()
    write(site, "one")
    write(site, "two")
    notes.texts["first"] = "someone's"
    assert site.rewind()["status"] == "refused"
    assert (notes.texts["todo"], len(site.mutes())) == ("two", 1)
    assert site.rewind(skip_conflicts=True)["undone"] == 3
    assert (notes.texts, site.mutes()) == ({"first": "someone's"}, [])


def test_a_rewind_stops_at_the_first_failure_and_can_be_run_again(site, notes):
    site.create_rule()
    write(site)
    site.create_mute()
    notes.before_write = raising(Unavailable("The notes are down."))
    stopped = site.rewind()
    assert (stopped["status"], "1 of 3 undone" in stopped["message"]) == ("stopped", True)
    assert [step["outcome"] for step in stopped["changes"]] == ["undone", "conflict", "not_reached"]
    notes.before_write = lambda: None
    assert site.rewind()["undone"] == 2
    assert (notes.texts, site.mutes(), site.rules()) == ({}, [], [])


def test_an_unknown_result_is_a_conflict_for_a_rewind(site, notes):
    site.create_mute()
    notes.after_write = raising(ResultUnknown("Timed out."))
    with refused("result_unknown"):
        write(site)
    assert (site.rewind()["code"], len(site.mutes())) == ("result_unknown", 1)


def test_a_change_whose_target_is_gone_says_so(site, notes):
    written = write(site)
    site.configure("")
    shown = site.show(written)
    assert (shown["can_undo"], "now" in shown["records"][0]) == (False, False)
    with refused("not_undoable", "isn't configured", "--config"):
        site.undo(written)


def test_a_rewind_that_stopped_on_an_unknown_undo_can_be_run_again(site, notes):
    write(site, "one")
    write(site, "two")
    notes.after_write = raising(ResultUnknown("Timed out."))
    assert site.rewind()["code"] == "result_unknown"
    site.sql(LAPSE)
    notes.after_write = lambda: None
    assert (site.rewind()["undone"], notes.texts) == (2, {})


def test_a_failed_retry_leaves_an_earlier_unknown_undo_unknown(site, notes):
    written = write(site)
    notes.after_write = raising(ResultUnknown("Timed out."))
    with refused("result_unknown"):
        site.undo(written)
    site.sql(LAPSE)
    notes.read = lambda *_: raising(Unavailable("The notes are down."))()
    with refused("unavailable"):
        site.undo(written)
    assert newest(site)["undo_unknown"]
    del notes.read
    assert site.undo(written)["status"] == "undone"


def test_a_target_that_is_down_is_not_skipped_as_a_conflict(site, notes):
    write(site)
    site.create_mute()
    notes.read = lambda *_: raising(Unavailable("The notes are down."))()
    with refused("unavailable"):
        site.rewind(skip_conflicts=True)
    assert len(site.mutes()) == 1


def test_changes_beneath_an_unknown_result_stay(site, notes):
    site.create_mute()
    write(site, "one")
    notes.before_write = raising(ResultUnknown("Timed out."))
    with refused("result_unknown"):
        write(site, "two")
    notes.before_write = lambda: None
    outcomes = [step["outcome"] for step in site.rewind(skip_conflicts=True)["changes"]]
    assert (outcomes, notes.texts) == (["conflict", "conflict", "undone"], {"todo": "one"})
