"""What real clients send, and what they can take."""

import json
import subprocess

import pytest

from checkrein.changes.coercion import coerced
from checkrein.mcp.answers import tool_result
from tests.support.site import COMMAND, refused
from tests.support.upstreams import Agent, configure, notes, text


def test_values_sent_as_json_text_and_nulls_for_what_is_left_out_are_read_as_meant(sqlite_site):
    sent = {"patterns": '{"job":"db"}', "enabled": None, "expires_at_utc": "2099-01-31 09:00", "reason": "true"}
    assert sqlite_site.create_mute(**sent, dry_run="true")["dry_run"] is True
    made = sqlite_site.create_mute(**sent)["mute_rule"]
    assert [made[name] for name in sent] == [{"job": "db"}, True, "2099-01-31T09:00:00Z", "true"]
    assert len(sqlite_site.read("get_mute_rules", limit="1", cursor=None)["mute_rules"]) == 1


def test_policy_sees_the_value_that_will_be_used(sqlite_site):
    configure(sqlite_site, [{"arguments": {"patterns.job": "db"}, "decision": "deny"}])
    with refused("not_allowed"):
        sqlite_site.create_mute(patterns='{"job": "db"}')
    sqlite_site.set_override("90")
    assert sqlite_site.overrides()[0]["value"] == 90


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": ["string", "number"]}, "90"),
        ({}, "90"),
        ({"type": "boolean"}, "yes"),
        ({"type": "boolean"}, "1"),
        ({"type": "integer"}, "1.5"),
        ({"type": "number"}, "NaN"),
        ({"anyOf": [{"type": "object"}, {"type": "null"}]}, "null"),
        ({"anyOf": [{"type": "object"}, {"type": "null"}]}, None),
        ({"type": "string"}, "2099-01-31"),
        ({"type": "string"}, "2099-01-31+02:00"),
        ({"type": "string"}, "2099-01-31T09:00+02:00"),
    ],
)
def test_what_is_in_doubt_or_already_fits_is_left_alone(schema, value):
    assert coerced({"at_utc": value}, {"properties": {"at_utc": schema}}) == {"at_utc": value}


def test_text_under_a_key_that_the_caller_chose_stays_text(sqlite_site):
    patterns = {"started_utc": "2099-01-31 09:00"}
    assert sqlite_site.create_mute(patterns=patterns)["mute_rule"]["patterns"] == patterns


def test_integers_that_javascript_would_round_are_given_as_text():
    result = tool_result({"rows": [[2**53 + 1, -(2**53), 2**53 - 1, True]]})
    assert result["structuredContent"] == {"rows": [["9007199254740993", "-9007199254740992", 2**53 - 1, True]]}
    assert '"9007199254740993"' in result["content"][0]["text"]


def test_a_long_name_is_listed_short_and_journaled_whole(sqlite_site):
    prefix = "p" * 40 + "_"
    long = "put_a_note_with_a_very_long_name"
    upstream = notes(sqlite_site, prefix=prefix, env={"ALIAS": long})
    configure(sqlite_site, [{"tool": prefix + long, "decision": "allow"}], n=upstream)
    agent = Agent(sqlite_site)
    names = [tool.name for tool in agent.list_tools().tools]
    [short] = [name for name in names if "very_long_name" in name]
    assert max(map(len, names)) == len(short) == 64
    for name in (short, prefix + long):
        assert text(agent.call(name, name="a", text=name)) == "Saved."
    assert [change["tool"] for change in sqlite_site.changes()] == [prefix + long] * 2


def test_each_server_gets_a_share_of_the_instructions_and_the_rest_can_be_read(sqlite_site):
    said = {"a": "Alpha. " + "é" * 3000, "b": "Beta. " + "b" * 3000 + " The end.", "c": "Gamma."}
    configure(sqlite_site, **{name: notes(sqlite_site, env={"INSTRUCTIONS": words}) for name, words in said.items()})
    agent = Agent(sqlite_site, mode="legacy")
    told = agent.client.instructions
    assert 2000 < len(told.encode()) <= 2048
    assert all(word in told for word in ("Alpha.", "Beta.", "Gamma.", "get_instructions"))
    assert "get_instructions" in {tool.name for tool in agent.list_tools().tools}
    assert all(words in text(agent.call("get_instructions")) for words in said.values())


def test_the_handshake_doesnt_wait_for_a_slow_upstream_as_long_as_the_list_does(sqlite_site, monkeypatch):
    monkeypatch.setattr("checkrein.targets.upstream.proxy.catalog.GREETING_SECONDS", 0)
    upstream = notes(sqlite_site, startup_seconds=60)
    upstream["command"] = ["sh", "-c", 'until [ -e go ]; do sleep 0.05; done; exec "$@"', "-", *upstream["command"]]
    configure(sqlite_site, n=upstream)
    agent = Agent(sqlite_site, mode="legacy")
    assert agent.client.server_capabilities.resources
    (sqlite_site.folder / "notes" / "go").touch()
    assert "n_put" in {tool.name for tool in agent.list_tools().tools}
    assert (len(agent.list_resources().resources), agent.list_prompts().prompts) == (4, [])


@pytest.mark.full
def test_a_client_that_gives_up_on_its_probe_can_still_shake_hands(sqlite_site):
    configure(sqlite_site, n=notes(sqlite_site))
    envelope = {"protocolVersion": "2026-07-28", "clientCapabilities": {"elicitation": {}}}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    requests = {
        "server/discover": {"_meta": {f"io.modelcontextprotocol/{name}": value for name, value in envelope.items()}},
        "initialize": hello,
    }
    command, pipes = [*COMMAND, "mcp", "--agent", "triage"], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=sqlite_site.environment, text=True, **pipes) as gate:
        for method, params in requests.items():
            print(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}), file=gate.stdin)
        gate.stdin.flush()
        answer = next(one for one in map(json.loads, gate.stdout) if one.get("id") == "initialize")
        gate.stdin.close()
        assert (answer["result"]["protocolVersion"], gate.wait()) == ("2025-11-25", 0)
