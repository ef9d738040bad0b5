from datetime import UTC, datetime, timedelta

import pytest

from checkrein.changes.gate.request import Caller
from checkrein.store.engine import Transaction
from checkrein.times import parse_time
from tests.support import racers
from tests.support.notes import Notes
from tests.support.processes import race
from tests.support.site import ADMIN, ASK, refused

POLICY = """
[[policy]]
agent = "trusted-*"
decision = "allow"

[[policy]]
tool = "create_mute_*"
arguments = { server_name = "prod-*" }
decision = "deny"
reason = "Production is paged for a reason"

[[policy]]
arguments.patterns.env = "live"
decision = "ask"

[[policy]]
min_records = 2
decision = "ask"

[agents.observer]
read_only = true
"""


def test_the_first_matching_rule_decides(site):
    site.configure(POLICY)
    assert site.create_mute(agent="trusted-1", server_name="prod-1")["status"] == "created"
    for server in ("prod-2", " PROD-2"):
        with refused("not_allowed", "rule 2", "Production is paged for a reason"):
            site.create_mute(server_name=server, patterns={"env": "live"})
    assert site.create_mute(patterns={"env": "live"})["status"] == "held"
    assert site.create_mute(server_name="staging-1")["status"] == "created"


def test_a_read_only_agent_only_reads(sqlite_site):
    sqlite_site.configure(POLICY)
    with refused("not_allowed", "read-only"):
        sqlite_site.create_mute(agent="observer")
    assert sqlite_site.read("get_mute_rules", agent="observer")["mute_rules"] == []


def test_a_rule_counts_the_records_of_the_plan(sqlite_site):
    sqlite_site.configure('[[policy]]\nmin_records = 1\ndecision = "deny"')
    assert sqlite_site.set_override(None)["status"] == "unchanged"
    with refused("not_allowed"):
        sqlite_site.set_override(1)


def test_policy_can_allow_what_cannot_be_undone(sqlite_site):
    sqlite_site.configure('[[policy]]\ndecision = "allow"', [Notes()])
    assert sqlite_site.call("write_note", name="printer", text="x")["status"] == "done"


@pytest.mark.parametrize(
    ("arguments", "decision", "rule"),
    [
        (["triage", "create_mute_rule", '{"server_name": "prod-1"}'], "deny", 2),
        (["triage", "delete_mute_rule"], "allow", None),
        (["triage", "delete_mute_rule", "--records", "5"], "ask", 4),
        (["triage", "delete_mute_rule", "--not-undoable"], "ask", None),
        (["observer", "get_alerts"], "allow", None),
    ],
)
def test_explain_names_the_rule(sqlite_site, arguments, decision, rule):
    sqlite_site.configure(POLICY)
    ruling = sqlite_site.cli_json("policy", "explain", *arguments)
    assert (ruling["decision"], ruling["rule"]) == (decision, rule)


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ('agent = "a*"', 'agent = "ab*"', "rule 1 comes first"),
        ('tool = "*_rule"', 'tool = "delete_*"', "rule 1 comes first"),
        ("min_records = 5", "min_records = 9", "rule 1 comes first"),
        ('agent = "x"', 'tool = "delet_*"', "no write tool"),
        ('agent = "x"', 'arguments.sever = "a"', "argument 'sever'"),
        ('agent = "a?"', 'agent = "a*"', None),
        ('arguments.name = "a"', "", None),
        ("min_records = 9", "min_records = 5", None),
    ],
)
def test_config_check_warns_of_a_rule_that_can_never_match(sqlite_site, first, second, cause):
    sqlite_site.configure(f"{ASK}{first}\n{ASK}{second}")
    warnings = sqlite_site.cli_json("config", "check")["warnings"]
    assert [cause in warning and "rule 2" in warning for warning in warnings] == ([True] if cause else [])


def test_a_changed_file_takes_effect_and_a_broken_one_leaves_the_last_good(sqlite_site):
    site = sqlite_site
    site.locations.config.write_text(ASK)
    assert site.create_mute(server_name="a")["status"] == "held"
    file = site.locations.config
    for spoil in (lambda: file.write_text(ASK.replace("ask", "maybe")), lambda: file.write_text(""), file.unlink):
        spoil()
        assert site.create_mute(server_name="b")["status"] == "held"
        assert "last good" in site.app.config_problem
    assert site.cli_json("switch", "off", "--agent", "triage")["enabled"] is False
    site.cli("deny", site.changes()[0]["id"])
    file.write_text("# No rules.")
    assert (site.create_mute(agent="other")["status"], site.app.config_problem) == ("created", None)


@pytest.mark.parametrize("budget", ["changes_per_hour", "records_per_hour", "changes_per_run", "records_per_run"])
@pytest.mark.full
def test_a_budget_holds_across_processes_whatever_runs_they_name(site, budget):
    site.configure(f'[agents."tri*"]\n{budget} = 2')
    site.caller()
    assert sorted(race(site.locations, 5, racers.create_one)) == ["created"] * 2 + ["over_budget"] * 3
    assert site.create_mute(agent="other")["status"] == "created"


def test_an_hourly_budget_says_when_it_lifts_and_then_does(sqlite_site, monkeypatch):
    site = sqlite_site
    first = site.create_mute(server_name="a")
    site.configure('[agents.triage]\nchanges_per_hour = 2\n[agents."*"]\nchanges_per_hour = 100')
    site.create_mute(server_name="b")
    site.undo(first)
    assert site.create_mute(server_name="b")["status"] == "already_exists"
    with refused("over_budget", "2 of its 2 changes per hour"):
        site.create_mute(server_name="c")
    lifts = parse_time(site.overview()["refusals"][0]["message"].partition("lifts at ")[2].split(". ")[0])
    assert timedelta(minutes=59) < lifts - datetime.now(UTC) < timedelta(minutes=61)
    monkeypatch.setattr(Transaction, "clock", lambda _: lifts)
    assert site.create_mute(server_name="c")["status"] == "created"


def test_a_runs_budget_lifts_with_a_new_connection_only(site):
    site.configure("[agents.triage]\nchanges_per_run = 1")
    site.create_mute()
    with refused("over_budget", "Naming another run doesn't"):
        site.create_mute(server_name="b", run="fresh")
    arguments = {"server_name": "b", "evidence": "Noisy."}
    assert site.app.gate.call(Caller("triage", "next-connection"), "create_mute_rule", arguments)["status"] == "created"


def test_repeated_refusals_switch_that_agent_off_and_switching_on_starts_afresh(site):
    site.configure('[agents."*"]\nswitch_off_after_refusals = 2')
    for code in ("too_broad", "too_broad", "actions_off"):
        with refused(code):
            site.call("create_mute_rule")
    assert site.create_mute(agent="other")["status"] == "created"
    site.app.switch.set(ADMIN, enabled=True, agent="triage")
    with refused("too_broad"):
        site.call("create_mute_rule")
    assert site.create_rule()["status"] == "created"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ('definition.exrp = "up*"', "has the argument 'definition.exrp'"),
        ('name.first = "x"', "has the argument 'name.first'"),
        ('enabled = "false"', "is never text"),
        ('evidence = "*"', "policy doesn't see it"),
        ('definition.labels.severity = "page"', None),
        ("enabled = false", None),
    ],
)
def test_config_check_knows_the_tools_arguments(sqlite_site, arguments, cause):
    sqlite_site.configure(f'{ASK}tool = "*_alert_rule"\narguments.{arguments}')
    warnings = sqlite_site.cli_json("config", "check")["warnings"]
    assert [cause in warning for warning in warnings] == ([True] if cause else [])


def test_explain_sees_the_arguments_that_the_gate_would(sqlite_site):
    sqlite_site.configure(f'{ASK}arguments.run = "*"')
    assert sqlite_site.cli_json("policy", "explain", "triage", "create_mute_rule", '{"run": "x"}')["rule"] is None
