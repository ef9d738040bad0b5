"""What an agent or a person is told when the store fails, or a process dies, between a call and its outcome."""

from contextlib import closing

import pytest

from checkrein.changes.approvals.handoff import Holder
from checkrein.changes.approvals.holds import Holds
from checkrein.changes.gate import outcomes
from checkrein.changes.history.my_changes import MyChanges
from checkrein.content.writer import Writer
from checkrein.errors import Unavailable
from tests.support.coding import Project
from tests.support.shops import SQLiteShop
from tests.support.site import ASK, eventually
from tests.support.upstreams import Agent, configure, data, notes

ASKING = [{"decision": "ask"}]


def store_is_down(*_, **__):
    raise Unavailable("The store is down.")


def test_a_waiting_agent_isnt_told_that_a_call_failed_which_is_still_held(sqlite_site, monkeypatch):
    configure(sqlite_site, ASKING, wait=60)
    monkeypatch.setattr(MyChanges, "one", store_is_down)
    told = data(Agent(sqlite_site).call("create_mute_rule", metric_name="DiskFull", evidence="It is noisy."))
    [held] = sqlite_site.changes(result="held")
    assert told["code"] == "result_unknown"
    assert f"Call {held['id']} " in told["message"]


def test_a_call_answers_held_though_the_store_fails_just_after_holding_it(sqlite_site, monkeypatch):
    configure(sqlite_site, ASKING, n=notes(sqlite_site))
    agent = Agent(sqlite_site)
    monkeypatch.setattr(Holder, "offer", store_is_down)
    monkeypatch.setattr(Holds, "stale", lambda *_: [1])
    monkeypatch.setattr("checkrein.changes.approvals.holds.find_change", store_is_down)
    held = data(agent.call("n_put", name="a", text="b"))
    assert (held["status"], sqlite_site.approve(held)["result"]) == ("held", "done")


def test_a_waiting_agent_is_told_of_a_call_that_ran_though_its_answer_was_lost(sqlite_site, monkeypatch):
    shop = SQLiteShop(sqlite_site)
    shop.create("CREATE TABLE a (id {id})", ["a"])
    shop.configure(f"{ASK}[changes]\napproval_wait_seconds = 60")
    monkeypatch.setattr(outcomes, "with_answer", lambda draft, _: draft)  # As when it is settled after a crash.
    call = Agent(sqlite_site).start("execute_sql", database="shop", sql="INSERT INTO a VALUES (1)", evidence="Asked.")
    sqlite_site.approve({"change_id": eventually(lambda: sqlite_site.changes(result="held"))[0]["id"]})
    assert (call.result().is_error, data(call.result())["status"]) == (False, "done")


@pytest.mark.parametrize("is_late", [False, True])
def test_a_call_that_was_captured_late_says_that_it_may_include_others_work(tmp_path, monkeypatch, is_late):
    with closing(Project(tmp_path, monkeypatch)) as project:
        project.install("claude-code")
        project.send("claude-code", "before", **(call := project.call("claude-code", "touch made")))
        project.sh("touch made")
        with monkeypatch.context() as meanwhile:
            if is_late:
                meanwhile.setattr(Writer, "commit", store_is_down)
            project.send("claude-code", "after", **call)
        project.sh("touch mine")
        project.send("claude-code", "end")
        [change] = project.changes()
    assert change["record_count"] == 1 + is_late
    assert ("may include what others did" in (change["message"] or "")) == is_late
