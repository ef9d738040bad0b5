from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from checkrein.changes.history.change_range import ChangeRange
from checkrein.changes.target import Outcome, Plan, Tool
from tests.support.notes import NOTE, Notes, raising
from tests.support.site import ADMIN, refused

LAPSE = "UPDATE changes SET lease_until = '2001-01-01T00:00:00.000000+00:00'"


class Notebook(Notes):
    """Writes several notes in one call. `a.1` depends on `a`, and texts merge by their words."""

    def tools(self):
        return [Tool("write_notes", "", {"type": "object"}, "note")]

    @contextmanager
    def plan(self, call, scope):
        rows = [((name,), self._image(name), [text]) for name, text in call.arguments.items()]
        yield Plan(call, "Wrote notes", {NOTE: rows})

    def apply(self, plan, scope):
        self.texts |= plan.call.arguments
        return Outcome("done", plan.summary)

    def also_skipped(self, skipped, expected, wanted, scope):
        return {NOTE: [key for key in expected[NOTE] if (key[0].partition(".")[0],) in skipped[NOTE]]}

    def merge_record(self, shape, key, sides, scope):
        words = list(zip(*(image[0].split() for image in sides), strict=True))
        if all(expected in (current, wanted) for expected, current, wanted in words):
            return [" ".join(wanted if current == expected else current for expected, current, wanted in words)]
        return None


@pytest.fixture
def notes(site):
    notes = Notebook()
    notes.texts = {"a": "old", "b": "old", "c": "old"}
    site.configure("", [notes])
    return notes


@pytest.fixture
def partly(site, notes):
    change = site.call("write_notes", a="new", b="new", c="new")
    notes.texts["b"] = "mine"
    site.undo(change, skip_conflicts=True)
    return change


def test_it_restores_the_rest_and_lists_what_it_left(site, notes):
    change = site.call("write_notes", a="new", b="new", c="new")
    notes.texts["b"] = "mine"
    with refused("changed_since", f"undo {change['change_id']} --skip-conflicts"):
        site.undo(change)
    assert site.undo(change, skip_conflicts=True, dry_run=True)["status"] == "would_partly_undo"
    assert notes.texts == {"a": "new", "b": "mine", "c": "new"}

    answer = site.undo(change, skip_conflicts=True)
    assert (answer["status"], answer["restored_count"], answer["left_count"]) == ("partly_undone", 2, 1)
    assert answer["left"] == ['someone changed text of note {"name":"b"}']
    assert notes.texts == {"a": "old", "b": "mine", "c": "old"}
    site.app.reindex()
    [listed] = site.changes()
    assert [listed[name] for name in ("partly_undone", "undone_by", "can_undo", "can_redo")] == [True, None, True, True]
    assert [one["key"] for one in site.app.oversight.net_effect(ADMIN, ChangeRange("run-1"))["records"]] == [
        {"name": "b"}
    ]


def test_it_can_be_finished_and_then_redone_whole(site, notes, partly):
    with refused("changed_since", '"b"'):
        site.undo(partly, skip_conflicts=True)
    notes.texts["b"] = "new"
    assert site.undo(partly)["status"] == "undone"
    assert (set(notes.texts.values()), site.changes()[0]["partly_undone"]) == ({"old"}, False)
    site.redo(partly)
    assert set(notes.texts.values()) == {"new"}


def test_finishing_leaves_alone_what_was_restored_and_edited_since(site, notes, partly):
    notes.texts |= {"a": "mine", "b": "new"}
    site.undo(partly)
    assert notes.texts == {"a": "mine", "b": "old", "c": "old"}


def test_a_redo_puts_back_only_what_was_restored(site, notes, partly):
    site.redo(partly)
    assert notes.texts == {"a": "new", "b": "mine", "c": "new"}
    with refused("not_undone"):
        site.redo(partly)
    notes.texts["b"] = "new"
    site.undo(partly)
    assert set(notes.texts.values()) == {"old"}


def test_a_rewind_finishes_it(site, notes, partly):
    notes.texts["b"] = "new"
    assert site.rewind()["undone"] == 1
    site.redo(partly)
    assert set(notes.texts.values()) == {"new"}


def test_records_that_depend_on_a_conflict_stay_with_it(site, notes):
    change = site.call("write_notes", **{"a": "new", "a.1": "new", "b": "new"})
    notes.texts["a"] = "mine"
    assert site.undo(change, skip_conflicts=True)["left_count"] == 2
    assert notes.texts == {"a": "mine", "a.1": "new", "b": "old", "c": "old"}


def test_without_a_conflict_it_is_a_whole_undo(site, notes):
    assert site.undo(site.call("write_notes", a="new"), skip_conflicts=True)["status"] == "undone"


def test_an_attempt_with_no_result_must_be_repeated_before_going_the_other_way(site, notes, partly):
    notes.texts["b"], notes.after_write = "new", raising(OSError())
    with refused("result_unknown"):
        site.undo(partly)
    site.sql(LAPSE)
    with refused("result_unknown", "Run it again first"):
        site.redo(partly)
    notes.after_write = lambda: None
    site.undo(partly)
    site.redo(partly)
    assert set(notes.texts.values()) == {"new"}


def test_erasure_and_retention_cover_what_a_partial_undo_recorded(site, notes):
    notes.texts["a"] = "a private matter"
    change = site.call("write_notes", a="new", b="new")
    between = datetime.now(UTC)
    notes.texts["b"] = "mine"
    site.undo(change, skip_conflicts=True)
    assert site.app.retention.prune(ADMIN.actor, between)["stopped_at"] == change["change_id"]
    site.app.corrections.erase(ADMIN, change["change_id"])
    assert not any(entry.get("records") for entry in site.app.export())
    assert site.app.verify().problem is None


def test_a_target_merges_two_edits_to_one_field(site, notes):
    notes.texts |= {"a": "one two", "b": "one two"}
    change = site.call("write_notes", a="ONE two", b="ONE two")
    notes.texts |= {"a": "ONE mine", "b": "mine two"}
    answer = site.undo(change, merge=True, skip_conflicts=True)
    assert (answer["left_count"], notes.texts["a"], notes.texts["b"]) == (1, "one mine", "mine two")


def test_a_rewind_merges_only_where_it_must(site, notes):
    notes.texts["a"] = "one two"
    site.call("write_notes", a="ONE two")
    site.call("write_notes", b="new")
    notes.texts["a"] = "ONE mine"
    assert site.rewind()["status"] == "refused"
    assert [step.get("merge") for step in site.rewind(merge=True)["changes"]] == [None, True]
    assert (notes.texts["a"], notes.texts["b"]) == ("one mine", "old")


def test_a_rewind_from_a_change_takes_the_rest_of_its_run(site):
    _, second, _ = (site.create_mute(server_name=name) for name in "abc")
    site.create_mute(server_name="d", run="another")
    assert site.cli_json("rewind", "--from", second["change_id"], "--yes")["undone"] == 2
    assert sorted(mute["server_name"] for mute in site.mutes()) == ["a", "d"]
    assert "is in the run 'run-1'" in site.cli("rewind", "--from", second["change_id"], "--run", "x", status=2).stderr


def test_a_write_in_a_dry_run_is_noticed_though_the_target_tidies_it(site, notes):
    change = site.call("write_notes", a="new")
    restore = notes.restore
    notes.restore = lambda old, _, scope: restore(old, {NOTE: {("a",): ["Old."]}}, replace(scope, rehearsal=False))
    with refused("wrote_in_dry_run"):
        site.undo(change, dry_run=True)
    assert site.changes()[0]["undone_by"] == ADMIN.actor


def test_a_persons_edit_outside_the_store_is_not_undone_inside_its_transaction(site, notes):
    services = site.app.current()
    services.edits.write_outside(ADMIN, notes, notes.tools()[0], {"a": "new"})
    started = site.events().index(("person_edited", ADMIN.actor)) + 1
    with refused("not_undoable", "directly"):
        services.edit_undo.undo(ADMIN, str(started))
    assert notes.texts["a"] == "new"


@pytest.mark.parametrize("dry_run", [lambda site, one: site.undo(one, dry_run=True), lambda site, _: site.rewind()])
def test_a_target_that_writes_in_a_dry_run_is_noticed_and_journaled(site, notes, dry_run):
    change = site.call("write_notes", a="new")
    restore = notes.restore
    notes.restore = lambda expected, wanted, scope: restore(expected, wanted, replace(scope, rehearsal=False))
    with refused("wrote_in_dry_run", "scope.rehearsal"):
        dry_run(site, change)
    assert (notes.texts["a"], site.changes()[0]["undone_by"]) == ("old", ADMIN.actor)
    site.redo(change)
    assert notes.texts["a"] == "new"
