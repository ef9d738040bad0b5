"""An agent waits for its approval, and the approved call runs on its own connection."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import pytest
from mcp import MCPError
from mcp_types import ElicitResult, ListRootsResult, Root

from checkrein.changes.approvals.handoff import Holder
from checkrein.errors import CheckreinError
from tests.support.site import ADMIN, eventually, refused
from tests.support.upstreams import Agent, configure, data, events, filesystem, notes, text

ASK = [{"decision": "ask"}]
MUTE = {"metric_name": "DiskFull", "evidence": "It fired 14 times."}


def held_call(site):
    return {"change_id": eventually(lambda: site.changes(result="held"))[0]["id"]}


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_an_own_tool_that_is_approved_in_time_answers_as_if_never_held_and_sends_progress(site, mode):
    async def note(step, total, message):
        heard.append(message)

    configure(site, ASK, wait=60)
    agent, heard = Agent(site, mode=mode), []
    call = agent.portal.start_task_soon(
        lambda: agent.client.call_tool("create_mute_rule", MUTE, progress_callback=note)
    )
    held = held_call(site)
    assert eventually(lambda: heard)[0] == f"Call {held['change_id']} is waiting for a person's decision."
    site.cli("approve", held["change_id"])
    assert data(call.result()) == {"status": "created", "mute_rule": site.mutes()[0]} | held


def test_a_denial_or_the_end_of_the_wait_is_answered(sqlite_site):
    configure(sqlite_site, ASK, wait=0.1)
    agent = Agent(sqlite_site)
    held = data(agent.call("create_mute_rule", **MUTE))
    still = agent.call("wait_for_change", change_id=int(held["change_id"]), seconds="0.1")
    assert (held["status"], still.is_error, data(still)["result"]) == ("held", False, "held")
    assert (
        data(Agent(sqlite_site, agent="other").call("wait_for_change", change_id=held["change_id"]))["code"]
        == "not_found"
    )
    assert data(agent.call("wait_for_change", change_id=held["change_id"], seconds=-1))["code"] == "invalid"
    sqlite_site.locations.config.write_text(sqlite_site.locations.config.read_text().replace("0.1", "60"))
    eventually(lambda: sqlite_site.app.config.changes.approval_wait_seconds == 60)
    sqlite_site.app.approvals.deny(ADMIN, held["change_id"])
    again = agent.start("create_mute_rule", **MUTE)
    sqlite_site.app.approvals.deny(ADMIN, held_call(sqlite_site)["change_id"], "Not today")
    assert again.result().is_error
    assert data(again.result())["message"].startswith("person:operator denied it: Not today. Don't")


def test_an_approval_that_comes_while_the_upstream_is_down_isnt_used_up(sqlite_site):
    def state():
        return sqlite_site.http().get("/healthz").json()["upstreams"]["n"]

    upstream, broken = notes(sqlite_site, reads=["introspect"]), sqlite_site.folder / "notes" / "broken"
    upstream["command"] = ["sh", "-c", '[ ! -e broken ] && exec "$@"', "-", *upstream["command"]]
    configure(sqlite_site, ASK, wait=60, n=upstream)
    agent = Agent(sqlite_site)
    picture = {"isError": False, "content": [{"type": "image", "mimeType": "image/png", "data": "AAAA"}]}
    call, held = agent.start("n_touch", answer=picture), held_call(sqlite_site)
    broken.touch()
    os.kill(data(agent.call("n_introspect"))["pid"], signal.SIGKILL)
    eventually(lambda: state() == "down")
    with pytest.raises(CheckreinError, match="n is down"):
        sqlite_site.approve(held)
    broken.unlink()
    eventually(lambda: state() == "up")
    assert sqlite_site.approve(held)["message"] == "n answered: (image)"
    assert call.result().content[0].data == "AAAA"


@pytest.mark.full
def test_an_approval_in_another_process_runs_once_on_the_agents_own_server(site):
    configure(site, ASK, wait=60, n=notes(site, reads=["echo"]))
    agent = Agent(site, "stdio")
    call = agent.start("n_introspect")
    held = held_call(site)
    with ThreadPoolExecutor() as pool:
        approvals = [pool.submit(site.approve, held) for _ in range(3)]
    assert sorted(getattr(one.exception(), "code", "") for one in approvals) == ["", *["already_decided"] * 2]
    assert not call.result().is_error
    os.kill(data(call.result())["pid"], 0)
    assert events(site) == ["started"]
    assert [event for event, _ in site.events()].count("action_called") == 1


def test_the_progress_of_a_wait_gives_way_to_that_of_the_approved_call(sqlite_site, monkeypatch):
    async def note(step, total, message):
        steps.append(step)

    monkeypatch.setattr("checkrein.mcp.waiting.PROGRESS_SECONDS", 0.02)
    configure(sqlite_site, wait=60, n=notes(sqlite_site, reads=[]))
    agent, steps = Agent(sqlite_site, mode="legacy"), []
    call = agent.portal.start_task_soon(
        lambda: agent.client.call_tool("n_count", {"to": 2, "pause": 0.1}, progress_callback=note)
    )
    sqlite_site.approve(held_call(sqlite_site))
    assert text(call.result()) == "Counted."
    assert (steps[0] < 1, steps[-2:]) == (True, [1, 2])


def test_of_two_sessions_that_send_one_call_the_one_whose_server_didnt_get_it_is_told(sqlite_site):
    async def never_asked(context, params):
        raise AssertionError

    async def note(step, total, message):
        waiting.add(agent)

    configure(sqlite_site, wait=60, n=notes(sqlite_site, reads=[]))
    calls, waiting = [], set()
    for _ in range(2):  # A client that can be asked gets a server of its own.
        agent = Agent(sqlite_site, mode="legacy", elicitation_callback=never_asked)
        calls.append(agent.portal.start_task_soon(partial(agent.client.call_tool, "n_echo", progress_callback=note)))
        eventually(lambda agent=agent: agent in waiting)
    sqlite_site.approve(held_call(sqlite_site))
    first, second = (call.result().content for call in calls)
    assert first[:-1] == second
    assert "ran once, on another connection to n" in first[-1].text


def test_the_approved_call_can_ask_its_client_and_its_errors_arrive_whole(sqlite_site):
    async def agree(context, params):
        return ElicitResult(action="accept", content={"who": "Ada"})

    configure(sqlite_site, ASK, wait=60, n=notes(sqlite_site))
    agent = Agent(sqlite_site, mode="legacy", elicitation_callback=agree)
    call = agent.start("n_confirm")
    sqlite_site.approve(held_call(sqlite_site))
    assert data(call.result())["content"] == {"who": "Ada"}
    call = agent.start("n_put", name="a", text="fault")
    with refused("failed", "It went wrong"):
        sqlite_site.approve(held_call(sqlite_site))
    with pytest.raises(MCPError, match="It went wrong"):
        call.result()


def test_the_whole_answer_waits_for_an_agent_that_reconnects_and_goes_when_the_change_is_erased(sqlite_site):
    configure(sqlite_site, n=notes(sqlite_site, reads=[]))
    long = "x" * 50_000
    first = Agent(sqlite_site, mode="legacy")
    held = data(first.call("n_echo", long=long, password="hunter2-hunter2"))
    first.close()
    second = Agent(sqlite_site)
    waiting = second.start("wait_for_change", change_id=held["change_id"])
    sqlite_site.approve(held)
    for answer in (waiting.result(), second.call("wait_for_change", change_id=held["change_id"], seconds=0)):
        assert data(answer)["result"] == "done"
        assert long in data(answer)["answer"]["content"][0]["text"]
    assert "hunter2" not in sqlite_site.dump()
    sqlite_site.app.corrections.erase(ADMIN, held["change_id"])
    assert data(second.call("wait_for_change", change_id=held["change_id"]))["answer"] is None
    assert long not in sqlite_site.dump()
    sqlite_site.cli("verify")


def test_waiting_takes_no_thread(sqlite_site):
    configure(sqlite_site, ASK)
    agent = Agent(sqlite_site)
    held = data(agent.call("create_mute_rule", **MUTE))
    waiting = [agent.start("wait_for_change", change_id=held["change_id"], seconds=60) for _ in range(60)]
    assert not agent.call("get_mute_rules").is_error
    assert not any(one.done() for one in waiting)
    sqlite_site.approve(held)
    assert {data(one.result())["answer"]["status"] for one in waiting} == {"created"}


def test_an_approval_goes_ahead_without_a_process_that_has_died(sqlite_site, monkeypatch):
    monkeypatch.setattr("checkrein.changes.approvals.handoff.PICK_UP", timedelta(seconds=0.1))
    configure(sqlite_site, ASK)
    held = sqlite_site.create_mute()
    Holder(sqlite_site.app.store).offer(int(held["change_id"]))
    assert sqlite_site.approve(held)["result"] == "done"


def test_an_approval_that_ran_in_a_process_that_then_died_isnt_answered_as_refused(sqlite_site, monkeypatch):
    monkeypatch.setattr("checkrein.changes.approvals.handoff.LEASE", timedelta(seconds=0.5))
    configure(sqlite_site, ASK)
    change_id, approvals = sqlite_site.create_mute()["change_id"], sqlite_site.app.approvals
    (holder := Holder(sqlite_site.app.store)).offer(int(change_id))
    with ThreadPoolExecutor() as pool:
        approving = pool.submit(approvals.approve, ADMIN, change_id)
        eventually(lambda: sqlite_site.sql("SELECT * FROM handoffs WHERE approver IS NOT NULL"))
        approvals.approve(ADMIN, change_id, through=lambda target: target)
        holder.take_requests()
        assert approving.exception().code == "result_unknown"
    assert len(sqlite_site.mutes()) == 1


def test_an_approval_that_was_passed_on_has_an_unknown_result_if_the_store_then_fails(sqlite_site):
    configure(sqlite_site, ASK)
    change_id = sqlite_site.create_mute()["change_id"]
    Holder(sqlite_site.app.store).offer(int(change_id))
    with ThreadPoolExecutor() as pool:
        approving = pool.submit(sqlite_site.app.approvals.approve, ADMIN, change_id)
        eventually(lambda: sqlite_site.sql("SELECT * FROM handoffs WHERE approver IS NOT NULL"))
        sqlite_site.sql("DROP TABLE handoffs")
        assert approving.exception().code == "result_unknown"


@pytest.mark.full
def test_a_call_within_a_clients_roots_runs_only_while_that_client_is_connected(sqlite_site):
    async def list_roots(context):
        return ListRootsResult(roots=[Root(uri=private.as_uri())])

    private = sqlite_site.folder / "private"
    private.mkdir()
    configure(sqlite_site, files=filesystem(sqlite_site, roots=True))
    agent = Agent(sqlite_site, mode="legacy", list_roots_callback=list_roots)
    eventually(lambda: "private" in text(agent.call("files_list_allowed_directories")))
    first, second = (data(agent.call("files_write_file", path=name, content="x")) for name in "ab")
    sqlite_site.approve(first)
    agent.close()
    eventually(lambda: not sqlite_site.sql("SELECT * FROM handoffs"))
    with refused("connection_closed", "other files"):
        sqlite_site.approve(second)
    assert [path.name for folder in (private, private.with_name("docs")) for path in folder.iterdir()] == ["a"]
    assert (private / "a").exists()
