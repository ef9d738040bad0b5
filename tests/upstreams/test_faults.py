"""Upstreams that fail, stall, flood, change or talk too much."""

import json
import os
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import tomli_w
from mcp import MCPError

from tests.support.site import COMMAND, eventually, refused
from tests.support.upstreams import ALLOW, Agent, configure, data, events, notes, text


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return state and not state.startswith("Z")


@pytest.fixture
def folder(sqlite_site):
    configure(sqlite_site, n=notes(sqlite_site))
    return sqlite_site.folder / "notes"


@pytest.fixture
def agent(sqlite_site, folder):
    return Agent(sqlite_site, mode="legacy")


def test_a_users_own_recipe_undoes_creates_updates_and_deletes(sqlite_site, folder, agent):
    changes = [agent.change("n_put", name="a", text=text) for text in ("one", "two")] + [
        agent.change("n_remove", name="a")
    ]
    for change, left in zip(reversed(changes), [["two"], ["one"], []], strict=True):
        sqlite_site.undo(change)
        assert [path.read_text() for path in folder.glob("*.note")] == left


def test_an_error_answer_is_a_failure_only_if_a_read_shows_no_change(sqlite_site, agent):
    assert text(agent.call("n_put", name="a", text="refuse")) == "Refused."
    with pytest.raises(MCPError) as caught:
        agent.call("n_put", name="a", text="fault")
    assert (caught.value.code, caught.value.message, caught.value.data) == (-32050, "It went wrong.", {"why": None})
    assert text(agent.call("n_put", name="a", text="half")) == "Half done."
    assert [change["result"] for change in sqlite_site.changes()] == ["done", "failed", "failed"]
    half_done = sqlite_site.changes()[0]
    assert half_done["message"] == "n answered with an error: Half done. It made this change all the same."
    sqlite_site.undo({"change_id": half_done["id"]})
    assert agent.call("n_get", name="a").is_error


def test_without_a_recipe_an_error_answer_is_closed_though_it_may_have_had_an_effect(sqlite_site):
    upstream = notes(sqlite_site)
    del upstream["recipes"]
    configure(sqlite_site, ALLOW, n=upstream)
    change = Agent(sqlite_site).change("n_put", name="a", text="half")
    assert (change["result"], change["can_undo"]) == ("error", False)
    assert change["message"] == "n answered with an error: Half done. It may have had an effect before that."
    assert sqlite_site.changes(result="unknown") == []
    rewound = sqlite_site.cli_json("rewind", "--run", change["run"], "--yes")
    assert rewound["notes"] == [f"1 call ended in an error, and may have had an effect that stays: {change['id']}."]
    sqlite_site.app.retention.prune("person:operator", datetime.now(UTC) + timedelta(seconds=1))
    assert sqlite_site.changes() == []


def test_a_crash_in_a_write_is_unknown_and_never_retried(sqlite_site, folder, agent):
    (folder / "a.note").write_text("precious")
    assert data(agent.call("n_put", name="a", text="crash"))["code"] == "result_unknown"
    assert data(agent.call("n_get", name="a")) == {"text": "crash"}
    assert events(sqlite_site) == ["started", "put a", "started"]
    [change] = sqlite_site.changes()
    [record] = sqlite_site.show({"change_id": change["id"]})["records"]
    assert (change["result"], record["before"]) == ("unknown", {"text": "precious"})
    with refused("result_unknown"):
        sqlite_site.undo({"change_id": change["id"]})


@pytest.mark.full
def test_a_timeout_is_unknown_and_progress_puts_it_off(sqlite_site):
    async def ignore(*step):
        pass

    configure(sqlite_site, n=notes(sqlite_site, timeout_seconds=2))
    agent = Agent(sqlite_site)
    (sqlite_site.folder / "notes" / "a.stall").touch()
    change = agent.change("n_put", name="a", text="x")
    assert (change["result"], change["message"]) == ("unknown", "n didn't answer within 2 seconds.")
    assert text(agent.call_tool("n_count", {"to": 12, "pause": 0.25}, progress_callback=ignore)) == "Counted."
    assert events(sqlite_site).count("put a") == 1


def test_a_cancelled_write_is_unknown_and_one_that_was_only_waiting_is_never_sent(sqlite_site, folder, agent):
    (folder / "a.stall").touch()
    first = agent.start("n_put", name="a", text="first")
    eventually(lambda: "put a" in events(sqlite_site))
    second = agent.start("n_put", name="a", text="second")
    agent.call("n_put", name="b", text="meanwhile")
    for call in (second, first):
        call.cancel()
        agent.call("n_echo")
    eventually(lambda: [change["result"] for change in sqlite_site.changes()] == ["failed", "done", "unknown"])
    eventually(lambda: "cancelled a" in events(sqlite_site))
    assert events(sqlite_site).count("put a") == 1


@pytest.mark.full
def test_a_slow_write_delays_only_those_that_share_its_lock(site):
    configure(site, n=notes(site))
    agent, elsewhere = Agent(site), Agent(site, "stdio", agent="elsewhere")
    earlier = agent.change("n_put", name="slow", text="earlier")
    (site.folder / "notes" / "slow.stall").touch()
    slow = agent.start("n_put", name="slow", text="first")
    eventually(lambda: events(site).count("put slow") == 2)
    queued = elsewhere.start("n_put", name="slow", text="second")
    undo = subprocess.Popen([*COMMAND, "undo", earlier["id"]], env=site.environment, stderr=subprocess.PIPE, text=True)
    others = [agent.start("n_put", name=str(n), text="x") if n % 2 else agent.start("n_echo") for n in range(50)]
    assert not any(call.result().is_error for call in others)
    eventually(lambda: ("restore_started", "person:operator") in site.events())
    assert (slow.done(), queued.done(), events(site).count("put slow")) == (False, False, 2)
    (site.folder / "notes" / "slow.stall").unlink()
    assert text(slow.result()) == text(queued.result()) == "Saved."
    assert "changed_since" in undo.communicate()[1]
    assert (site.folder / "notes" / "slow.note").read_text() == "second"


def test_undo_reads_back_what_it_wrote(sqlite_site, folder, agent):
    (folder / "a.note").write_text("refuse")
    refusing = agent.change("n_put", name="a", text="new")
    with refused("failed", "Refused", "Nothing was changed"):
        sqlite_site.undo(refusing)
    (folder / "b.note").write_text("quiet")
    altered = agent.change("n_put", name="b", text="new")
    (folder / "shout").touch()
    with refused("result_unknown", "aren't as they were written"):
        sqlite_site.undo(altered)
    assert sqlite_site.show(altered)["undone_by"] is None


def test_a_new_or_changed_tool_isnt_covered_by_the_old_recipe(sqlite_site, agent):
    change = agent.change("n_put", name="a", text="one")
    agent.call("n_evolve")
    for tool, reason in {
        "n_put": "schema of put has changed",
        "n_get": "schema of get",
        "n_fresh": "No recipe",
    }.items():
        held = agent.call(tool, name="a")
        assert held.is_error
        assert reason in sqlite_site.show(held.structured_content)["cannot_undo"]
    with refused("schema_changed"):
        sqlite_site.undo(change)


@pytest.mark.parametrize(("trusted", "changes"), [(False, ["held"]), (True, [])])
def test_a_servers_own_hint_counts_only_when_trusted(sqlite_site, trusted, changes):
    configure(sqlite_site, n=notes(sqlite_site, reads=[], trust_hints=trusted))
    assert Agent(sqlite_site).call("n_echo").is_error != trusted
    assert [change["result"] for change in sqlite_site.changes()] == changes


@pytest.mark.full
def test_dead_mute_and_noisy_upstreams_leave_the_others_alone(sqlite_site):
    configure(
        sqlite_site,
        absent={"command": ["no-such-program"]},
        unset={"command": ["cat"], "env": {"TOKEN": "${NO_SUCH_VARIABLE}"}},
        mute={"command": ["sleep", "600"], "startup_seconds": 1},
        noisy=notes(sqlite_site, folder="noisy"),
        n=notes(sqlite_site),
    )
    flood = Agent(sqlite_site, agent="other").start("noisy_flood")
    eventually(lambda: "flooding" in events(sqlite_site, "noisy"))
    agent = Agent(sqlite_site)
    assert [text(agent.call("n_put", name="a", text=str(n))) for n in range(10)] == ["Saved."] * 10
    assert "NO_SUCH_VARIABLE" in data(agent.call("unset_anything"))["message"]
    assert "n_put" in {tool.name for tool in agent.list_tools().tools}

    viewer = sqlite_site.http("viewer")
    states = {"absent": "down", "unset": "down", "mute": "starting", "noisy": "up", "n": "up"}
    assert sqlite_site.http().get("/healthz").json()["upstreams"] == states
    assert 1 <= viewer.get("/api/upstreams").json()["upstreams"][0]["restarts"] < 10
    assert "no-such-program can&#39;t be run" in viewer.get("/agents").text
    assert sqlite_site.http("agent").get("/api/upstreams").status_code == 403
    flood.cancel()


@pytest.mark.full
def test_a_killed_upstream_is_restarted_with_its_subscriptions(sqlite_site, agent):
    with pytest.warns(match="subscribe"):
        agent.subscribe_resource("note://0")
    server, child = data(agent.call("n_spawn"))
    os.kill(server, signal.SIGKILL)
    eventually(lambda: events(sqlite_site) == ["started", "subscribed"] * 2)
    assert data(agent.call("n_introspect"))["pid"] != server
    assert not is_running(child)


@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
@pytest.mark.full
def test_no_child_outlives_the_gate(sqlite_site, ending):
    configure(sqlite_site, n=notes(sqlite_site, "--linger"))
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "c", "version": "1"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([*COMMAND, "mcp", "--agent", "a"], env=sqlite_site.environment, **pipes) as gate:
        for number, (method, params) in enumerate([("initialize", hello), ("tools/call", {"name": "n_spawn"})]):
            print(json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}), file=gate.stdin)
            answer = json.loads(gate.stdout.readline())
        pids = json.loads(answer["result"]["content"][0]["text"])
        assert all(map(is_running, pids))
        if ending:
            gate.send_signal(ending)
    eventually(lambda: not any(map(is_running, pids)))


@pytest.mark.full
def test_a_clients_own_process_ends_with_its_session(sqlite_site, folder):
    agent = Agent(sqlite_site, mode="legacy", elicitation_callback=lambda *_: None)
    pid = data(agent.call("n_introspect"))["pid"]
    agent.close()
    eventually(lambda: not is_running(pid))


def test_credentials_reach_neither_the_agent_nor_the_journal(sqlite_site, monkeypatch):
    async def logged(params):
        logs.append(params.data)

    secret, logs = 'plain"looking words', []
    for name, value in {"VAULT": secret, "REGION": "eu-north-1", "PLACE": "/srv/notes", "UNRELATED": "other"}.items():
        monkeypatch.setenv(name, value)
    env = {"A": "${VAULT}", "B": "$REGION", "C": "$PLACE", "API_KEY": "written-out", "DSN": "db://me:hunter22@host/x"}
    configure(sqlite_site, ALLOW, n=notes(sqlite_site, env=env, not_secret=["REGION"]))
    agent = Agent(sqlite_site, mode="legacy", logging_callback=logged)
    for seen in (data(agent.call("n_environment")), eventually(lambda: logs)[0]):
        expected = {"A": "••••", "B": "eu-north-1", "C": "/srv/notes", "API_KEY": "••••", "DSN": "db://me:••••@host/x"}
        assert {name: seen[name] for name in env} == expected
        assert not {"UNRELATED", "VAULT", "CHECKREIN_STORE"} & seen.keys()
    (sqlite_site.folder / "notes" / "a.note").write_text(f"It is {secret}.")
    for arguments in ({"name": "a", "text": "gone"}, {"name": secret, "text": secret}):
        change = agent.change("n_put", **arguments)
        assert "credentials" in change["cannot_undo"]
        assert "looking words" not in json.dumps(sqlite_site.show(change))
    assert "looking words" not in sqlite_site.dump()


def test_a_command_gets_the_gates_proxy_certificates_and_registry_whose_logins_are_hidden(sqlite_site, monkeypatch):
    given = {
        "https_proxy": "http://ada:plain%20words@127.0.0.1:1",
        "UV_DEFAULT_INDEX": "https://plainwords@127.0.0.1:1/simple",
        "NODE_EXTRA_CA_CERTS": "/etc/company@2030/ca.pem",
        "npm_config_registry": "http://127.0.0.1:1",
    }
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    configure(sqlite_site, n=notes(sqlite_site, env={"npm_config_registry": "its own"}))
    seen = data(Agent(sqlite_site).call("n_environment"))
    assert [seen[name] for name in given] == [
        "http://ada:••••@127.0.0.1:1",
        "https://••••@127.0.0.1:1/simple",
        "/etc/company@2030/ca.pem",
        "its own",
    ]


def test_a_failing_commands_output_is_shown_without_its_credentials(sqlite_site, monkeypatch):
    monkeypatch.setenv("VAULT", "plain looking words")
    command = [sys.executable, "-c", "import os, sys; sys.exit('Bad login: ' + os.environ['A'])"]
    configure(sqlite_site, n={"command": command, "env": {"A": "$VAULT"}})
    assert "Bad login: ••••\n  It exited with status 1." in sqlite_site.cli("upstreams", "check", "n", status=4).stderr


@pytest.mark.full
def test_a_changed_configuration_takes_effect_and_a_revoked_agent_reads_no_more(sqlite_site, folder):
    agent = Agent(sqlite_site, "stdio", mode="legacy")
    pid, config = data(agent.call("n_introspect"))["pid"], Path(sqlite_site.locations.config)
    config.write_text(config.read_text().replace("[upstreams.n]", "[alerting]\nenabled = false\n[upstreams.renamed]"))
    assert {tool.name.partition("_")[0] for tool in agent.list_tools().tools} == {"get", "wait", "begin", "renamed"}
    assert "get_mute_rules" not in {tool.name for tool in agent.list_tools().tools}
    assert data(agent.call("create_mute_rule", metric_name="a", evidence="b"))["code"] == "not_found"
    eventually(lambda: not is_running(pid))
    sqlite_site.cli("tokens", "revoke", "triage")
    assert data(agent.call("renamed_echo"))["code"] == "not_allowed"


def test_masking_spares_tool_names_and_ordinary_variables_and_the_mask_isnt_written_back(sqlite_site, monkeypatch):
    for name, value in {"MODE": "environment", "USER": "somebody", "TEAM": "platform"}.items():
        monkeypatch.setenv(name, value)
    configure(sqlite_site, ALLOW, n=notes(sqlite_site, env={"A": "$MODE", "B": "$USER", "C": "/srv/${TEAM}/docs"}))
    agent = Agent(sqlite_site)
    seen = data(agent.call("n_environment"))
    assert [seen[name] for name in "ABC"] == ["••••", "somebody", "/srv/platform/docs"]
    assert agent.change("n_put", name="a", text="mode=••••")["result"] == "held"


@pytest.mark.full
def test_an_upstream_that_never_starts_doesnt_hold_up_one_with_a_longer_name(sqlite_site):
    configure(sqlite_site, n={"command": ["sleep", "600"], "timeout_seconds": 600}, n_docs=notes(sqlite_site))
    assert data(Agent(sqlite_site).call("n_docs_echo", a=1))["arguments"] == {"a": 1}


def test_a_log_message_that_could_be_another_agents_is_dropped(sqlite_site, folder, agent):
    async def logged(params):
        logs.append(params.data)

    logs = []
    other = Agent(sqlite_site, mode="legacy", agent="other", logging_callback=logged)
    waiting = other.start("n_wait")
    eventually(lambda: "waiting" in events(sqlite_site))
    agent.call("n_log")
    other.call("n_echo")
    waiting.cancel()
    assert logs == []


def test_an_upstream_that_is_added_to_a_running_server_is_connected(sqlite_site):
    site, web = sqlite_site, sqlite_site.http()
    assert web.get("/healthz").is_success
    site.locations.config.write_text(tomli_w.dumps({"upstreams": {"notes": notes(site)}}))
    assert eventually(lambda: web.get("/healthz").json().get("upstreams") == {"notes": "up"}, 120)
