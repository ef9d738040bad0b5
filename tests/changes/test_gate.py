import jsonschema
import pytest

from checkrein.auth.tokens import Principal
from checkrein.changes.gate.request import Caller
from tests.support import racers
from tests.support.processes import race
from tests.support.site import ADMIN, VIEWER, refused


def test_a_change_is_journaled_as_a_call_and_its_outcome(site):
    answer = site.create_mute(evidence="It fired 14 times.")
    assert site.events() == [("action_called", "agent:triage"), ("action_done", "agent:triage")]
    [change] = site.changes()
    expected = {
        "id": answer["change_id"],
        "agent": "triage",
        "run": "run-1",
        "tool": "create_mute_rule",
        "kind": "mute",
    }
    expected |= {"evidence": "It fired 14 times.", "result": "done", "undone_by": None, "can_undo": True}
    assert change.items() >= expected.items()


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({"evidence": None}, "evidence"),
        ({"evidence": " \n"}, "evidence"),
        ({"evidence": 7}, "evidence"),
        ({"evidence": "x" * 10_001}, "10,000"),
        ({"run": 7}, "run"),
        ({"run": "two\nlines"}, "run"),
        ({"colour": "red"}, "colour"),
        ({"enabled": "yes"}, "enabled"),
        ({"patterns": {"job": "a", "job ": "b"}}, "space"),
        ({"patterns": {"job": 1}}, "patterns.job"),
        ({"expires_at_utc": "2999-01-01"}, "no time zone"),
        ({"expires_at_utc": "2001-01-01T00:00:00Z"}, "in the past"),
        ({"reason": "\ud800"}, "Unicode"),
        ({"reason": "x" * 1_000_001}, "limit"),
    ],
)
def test_bad_input_is_named_journaled_and_changes_nothing(site, arguments, named):
    with refused("invalid", named):
        site.create_mute(**arguments)
    listed = site.overview()
    assert (site.mutes(), listed["changes"]) == ([], [])
    assert [(one["agent"], one["tool"], one["code"]) for one in listed["refusals"]] == [
        ("triage", "create_mute_rule", "invalid")
    ]


def test_an_unknown_tool_is_refused_and_journaled(site):
    with refused("not_found", "undo_change"):
        site.call("undo_change\0")
    assert site.events() == [("refused", "agent:triage")]


def test_any_text_survives_both_stores(site):
    text = "nul \0, emoji 🧯, עברית, '; DROP TABLE changes; -- %s :name"
    created = site.create_mute(reason=text, evidence=text)
    assert site.mutes()[0]["reason"] == text
    assert site.show(created)["evidence"] == text.replace("\0", "\ufffd")


def test_the_switch_comes_before_validation_and_reads_go_on(site):
    created = site.create_mute()
    site.app.switch.set(ADMIN, enabled=False)
    with refused("actions_off", "tell a person"):
        site.create_mute(colour="red")
    assert len(site.mutes()) == 1
    assert site.overview()["enabled"] is False
    site.undo(created)
    site.edit("create_mute_rule", server_name="db1")
    site.app.switch.set(ADMIN, enabled=True)
    assert site.create_mute()["status"] == "created"


def test_no_change_in_any_process_follows_switching_off(site):
    assert race(site.locations, 4, racers.write_until_switched_off) == ["actions_off"] * 4
    events = [event for event, _ in site.events()]
    assert events[events.index("switch_changed") + 1 :] == ["refused"] * 4


def test_one_agent_can_be_switched_off(site):
    site.caller("triage")
    site.app.switch.set(ADMIN, enabled=False, agent="triage")
    with refused("actions_off", "triage"):
        site.create_mute()
    assert site.create_mute(agent="other")["status"] == "created"
    assert site.overview()["enabled"] is True
    with refused("not_found"):
        site.app.switch.set(ADMIN, enabled=False, agent="mistyped")


@pytest.mark.parametrize("principal", [VIEWER, Principal("triage", "agent"), Principal("pager", "source")])
def test_only_an_administrator_decides(sqlite_site, principal):
    app, created = sqlite_site.app, sqlite_site.create_mute()
    with refused("forbidden"):
        app.undo.undo(principal, created["change_id"])
    with refused("forbidden"):
        app.switch.set(principal, enabled=False)
    with refused("forbidden"):
        app.edits.write(principal, "create_mute_rule", {"server_name": "db1"})


def test_a_revoked_agent_is_shut_out_in_the_middle_of_its_connection(site):
    site.create_mute()
    site.app.tokens.revoke("triage")
    with refused("not_allowed", "revoked"):
        site.create_mute(server_name="db2")
    with refused("not_allowed"):
        site.mutes()


def test_a_call_without_a_connection_shares_a_run_until_an_idle_gap(site):
    def run_of(agent, server, **arguments):
        site.caller(agent)
        given = {"server_name": server, "evidence": "Noisy."} | arguments
        return site.show(site.app.gate.call(Caller(agent), "create_mute_rule", given))["run"]

    first = run_of("triage", "a")
    assert run_of("triage", "b", run="named") == "named"
    assert run_of("triage", "c") == first
    assert run_of("other", "d") != first
    site.sql("UPDATE open_runs SET last_call_at = '2001-01-01T00:00:00.000000+00:00'")
    assert run_of("triage", "e") != first


def test_every_write_tool_requires_evidence_and_every_schema_is_valid(sqlite_site):
    for tool in sqlite_site.app.gate.tools():
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
        assert ("evidence" in tool.input_schema.get("required", ())) == tool.writes


def test_an_agent_reads_only_its_own_changes(site):
    mine = site.create_mute()
    site.create_mute(agent="other", server_name="db2")
    site.undo(mine)
    [change] = site.read("get_my_changes")["changes"]
    assert (change["id"], change["undone_by"]) == (mine["change_id"], "person:operator")
