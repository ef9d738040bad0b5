import pytest

from tests.support import racers
from tests.support.processes import race
from tests.support.site import refused

THRESHOLDS = "[alerting.thresholds.cpu]\ndefault = 80\nmin = 50\nmax = 95"


def test_a_write_answers_the_image_that_the_read_tool_lists(site):
    mute = site.create_mute(server_name="db1", patterns={"env": "stag"}, expires_at_utc="2999-01-01T01:00:00+01:00")
    assert site.mutes() == [mute["mute_rule"]]
    assert mute["mute_rule"] | {"id": "", "created_at_utc": ""} == {
        "id": "",
        "server_name": "db1",
        "metric_name": "DiskFull",
        "patterns": {"env": "stag"},
        "enabled": True,
        "expires_at_utc": "2999-01-01T00:00:00Z",
        "reason": None,
        "created_at_utc": "",
        "match_summary": 'alert is "DiskFull" and server is "db1" and env contains "stag"',
    }
    rule = site.create_rule(definition={"expr": "lag > 30", "for": "5m"})["custom_rule"]
    assert site.rules() == [rule]
    assert rule["definition"] == {"expr": "lag > 30", "for": "5m", "labels": {}, "annotations": {}}
    assert (rule["version"], rule["updated_by"], rule["enabled"]) == (1, "agent:triage", True)
    override = site.set_override(90.5)["threshold_override"]
    assert site.overrides() == [override] == [{"key": "cpu", "server": "db1", "database": None, "value": 90.5}]


def test_an_update_changes_only_the_given_fields_and_null_clears(site):
    mute = site.create_mute(server_name="db1", reason="Noisy.")["mute_rule"]
    updated = site.call("update_mute_rule", id=mute["id"], reason=None, enabled=False)
    assert (updated["status"], updated["mute_rule"]) == ("updated", mute | {"reason": None, "enabled": False})
    assert site.call("update_mute_rule", id=mute["id"], enabled=False)["status"] == "unchanged"


@pytest.mark.parametrize(
    "fields", [{}, {"reason": "All."}, {"server_name": " "}, {"patterns": {}}, {"patterns": {"job": ""}}]
)
def test_a_mute_that_would_match_everything_is_too_broad(site, fields):
    with refused("too_broad"):
        site.call("create_mute_rule", **fields)
    mute = site.create_mute()["mute_rule"]
    with refused("too_broad"):
        site.call("update_mute_rule", id=mute["id"], metric_name=None, **fields)


def test_a_blank_condition_is_not_dropped(sqlite_site):
    with refused("invalid", "server_name is blank"):
        sqlite_site.create_mute(server_name="")


def test_the_same_mute_again_already_exists(site):
    first = site.create_mute(patterns={"a": "x", "b": "y"})
    again = site.create_mute(metric_name="diskfull", patterns={"b": "Y", "a": "x"}, reason="Other words.")
    assert (again["status"], again["mute_rule"]) == ("already_exists", first["mute_rule"])
    site.call("update_mute_rule", id=first["mute_rule"]["id"], enabled=False)
    assert site.create_mute(patterns={"a": "x", "b": "y"})["status"] == "created"


def test_racing_creates_make_one_mute_and_one_rule(site):
    site.caller()
    mutes = race(site.locations, 4, racers.call, "create_mute_rule", {"server_name": "db1"})
    rules = race(
        site.locations, 4, racers.call, "create_custom_alert_rule", {"name": "A", "definition": {"expr": "up"}}
    )
    assert sorted(mutes) == ["already_exists"] * 3 + ["created"]
    assert sorted(rules) == ["created"] + ["name_taken"] * 3


def test_rule_names_are_unique(site):
    site.create_rule("Lag")
    other = site.create_rule("Other")["custom_rule"]
    with refused("name_taken"):
        site.create_rule("Lag")
    with refused("name_taken"):
        site.call("update_custom_alert_rule", id=other["id"], name="Lag")


@pytest.mark.parametrize("tool", ["update_mute_rule", "delete_mute_rule", "delete_custom_alert_rule"])
def test_an_unknown_id_says_where_to_find_one(sqlite_site, tool):
    with refused("not_found", "Call get_"):
        sqlite_site.call(tool, id="nope")


def test_overrides_are_per_key_server_and_database(site):
    statuses = [site.set_override(1), site.set_override(2, database="shop"), site.set_override(3), site.set_override(3)]
    statuses += [site.set_override(None), site.set_override(None)]
    assert [one["status"] for one in statuses] == ["created", "created", "updated", "unchanged", "deleted", "unchanged"]
    assert site.overrides() == [{"key": "cpu", "server": "db1", "database": "shop", "value": 2}]


@pytest.mark.parametrize("value", ["ninety", True, float("nan"), float("inf"), 10**400])
def test_a_threshold_is_a_finite_number(sqlite_site, value):
    with refused("invalid", "value"):
        sqlite_site.set_override(value)


def test_configured_thresholds_limit_keys_and_values_but_never_clearing(sqlite_site):
    sqlite_site.set_override(1, key="old")
    sqlite_site.configure(THRESHOLDS)
    with refused("invalid", "at least 50 and at most 95"):
        sqlite_site.set_override(96)
    with refused("invalid", "one of cpu"):
        sqlite_site.set_override(60, key="old")
    assert sqlite_site.set_override(None, key="old")["status"] == "deleted"
    assert sqlite_site.set_override(95)["status"] == "created"


def test_read_tools_page(site):
    made = [site.create_mute(server_name=str(number))["mute_rule"] for number in range(3)]
    first = site.read("get_mute_rules", limit=2)
    second = site.read("get_mute_rules", limit=2, cursor=first["next_cursor"])
    assert (first["mute_rules"] + second["mute_rules"], second["next_cursor"]) == (made, None)
    for bad in ({"limit": 1001}, {"cursor": "nonsense"}):
        with refused("invalid", *bad):
            site.read("get_mute_rules", **bad)
