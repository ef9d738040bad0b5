"""What is approved is what runs, and a call may begin in one process and finish in another."""

import itertools
from contextlib import contextmanager

import pytest

import checkrein
from checkrein import Outcome, Plan, Refused, Shape
from tests.support.notes import NOTE, Notes, raising
from tests.support.site import ADMIN, ASK, refused

STAMPED = Shape("note", key=("name",), fields=("text", "at"))


class Templated(Notes):
    """A note's text depends on another record, and its stamp on the clock."""

    def __init__(self):
        super().__init__()
        self.suffix, self.clock, self.before_plan = "!", itertools.count(), lambda: None

    @contextmanager
    def plan(self, call, scope):
        self.before_plan()
        after = [call.arguments["text"] + self.suffix, next(self.clock)]
        yield Plan(call, "Wrote it", {STAMPED: [(("todo",), None, after)]})

    def read(self, keys, scope):
        return {STAMPED: {("todo",): None}}


@pytest.fixture
def notes(site):
    site.configure(ASK, [notes := Templated()])
    return notes


def write(site):
    return site.call("write_note", name="todo", text="a")


def test_an_approval_allows_only_for_what_is_made_up_afresh(site, notes):
    held = write(site)
    notes.suffix = "?"
    with refused("changed_since", "other values"):
        site.approve(held)
    assert notes.texts == {}
    notes.suffix = "!"
    assert site.approve(held)["result"] == "done"


def test_sending_a_stale_call_again_gives_a_fresh_one(site, notes):
    stale = write(site)
    assert write(site)["change_id"] == stale["change_id"]
    notes.suffix = "?"
    fresh = write(site)
    assert [(change["id"], change["result"]) for change in site.changes()] == [
        (fresh["change_id"], "held"),
        (stale["change_id"], "denied"),
    ]
    assert site.approve(fresh)["result"] == "done"


def test_a_busy_target_leaves_the_call_held_and_says_so(site, notes):
    held = write(site)
    notes.before_plan = raising(Refused("timed_out", "It is busy."))
    with refused("timed_out", "It is busy.", "still held"):
        site.approve(held)


def test_an_approval_in_process_obeys_the_file_as_it_is_now(site, notes):
    held, approvals = write(site), site.app.approvals
    site.locations.config.write_text(ASK.replace("ask", "deny"))
    with refused("not_allowed", "today's policy"):
        approvals.approve(ADMIN, held["change_id"])


@pytest.fixture
def clients(site):
    where = {"store": site.locations.store, "config": site.locations.config, "key_file": site.locations.key_file}
    notes = Notes()
    with checkrein.open(**where, targets=[notes]) as first, checkrein.open(**where, targets=[notes]) as second:
        yield notes, first, second


def test_a_caller_acts_between_begin_and_finish(clients):
    notes, first, second = clients
    begun = first.agent("triage").begin("write_note", {"name": "todo", "text": "a"}, evidence="Asked to.")
    operator = first.operator("operator")
    assert (begun.status, notes.texts, operator.switch_off().running) == ("running", {}, [begun.change_id])
    notes.texts["todo"] = "b"
    outcome = Outcome("done", "Wrote it", {NOTE: [(("todo",), None, ["b"])]})
    with refused("not_running"):
        second.agent("other").finish(begun.change_id, outcome)
    assert second.agent("triage").finish(begun.change_id, outcome).status == "done"
    with refused("not_running"):
        second.agent("triage").finish(begun.change_id, outcome)
    operator.undo(begun.change_id)
    assert notes.texts == {}


def test_a_caller_that_dies_leaves_an_unknown_result_that_a_late_finish_mends(site, clients):
    _, client, _ = clients
    agent = client.agent("triage")
    change = agent.begin("write_note", {"name": "todo", "text": "a"}, evidence="Asked to.").change_id
    site.sql("UPDATE changes SET lease_until = '2001-01-01T00:00:00.000000+00:00'")
    assert client.operator("operator").show(change).result == "unknown"
    assert agent.finish(change, checkrein.Unavailable("It was down.")).status == "failed"


def test_a_change_to_the_store_itself_cannot_be_left_to_the_caller(site, clients):
    with refused("invalid", "Use call"):
        clients[1].agent("triage").begin("create_mute_rule", {"server_name": "db1"}, evidence="Asked to.")
    assert site.changes() == []
