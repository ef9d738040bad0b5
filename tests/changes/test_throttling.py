"""An agent that is stuck in a loop."""

from datetime import timedelta
from unittest.mock import Mock

import pytest

from checkrein.changes.gate import throttling
from checkrein.changes.history.counts import tally
from checkrein.errors import Unavailable
from tests.support.notes import Notes
from tests.support.site import ADMIN, refused


@pytest.fixture(autouse=True)
def _long_interval(monkeypatch):
    """So that a slow machine doesn't end one."""
    monkeypatch.setattr(throttling, "INTERVAL", timedelta(hours=1))


def be_refused(site, times, agent="triage"):
    for _ in range(times):
        with refused("too_broad"):
            site.call("create_mute_rule", agent)


def end_the_interval(site):
    site.sql("UPDATE refusal_floods SET since = '2020-01-01T00:00:00.000000+00:00'")


def counts(site):
    return [refusal["calls"] for refusal in site.overview(limit=1000)["refusals"]]


def test_past_the_rate_refusals_are_one_count_for_each_interval_and_none_is_lost(site):
    be_refused(site, 130)
    be_refused(site, 1, "other")
    assert counts(site) == [1] * 61
    end_the_interval(site)
    be_refused(site, 5)
    site.app.tidy()
    assert counts(site) == [70] + [1] * 61
    end_the_interval(site)
    site.app.tidy()
    site.cli("reindex")
    assert counts(site) == [5, 70] + [1] * 61
    assert "Counted together: 5 refused" in site.overview()["refusals"][0]["message"]
    with site.app.store.read() as transaction:
        assert tally(transaction).refusals == {"too_broad": 136}
    assert (site.sql("SELECT * FROM refusal_floods"), site.create_mute()["status"], site.app.verify().problem) == (
        [],
        "created",
        None,
    )


def test_counted_refusals_still_switch_an_agent_off(sqlite_site):
    sqlite_site.configure("[agents.triage]\nswitch_off_after_refusals = 100")
    be_refused(sqlite_site, 120)
    end_the_interval(sqlite_site)
    be_refused(sqlite_site, 1)
    assert not sqlite_site.app.switch.state("triage")["enabled"]
    sqlite_site.app.switch.set(ADMIN, enabled=True, agent="triage")
    assert sqlite_site.create_mute()["status"] == "created"


def test_a_loop_of_one_call_that_changes_nothing_ends_in_refusals(sqlite_site):
    created = sqlite_site.create_mute()
    assert {sqlite_site.create_mute()["status"] for _ in range(60)} == {"already_exists"}
    with refused("over_budget", "changed nothing"):
        sqlite_site.create_mute()
    sqlite_site.undo(created)
    assert sqlite_site.create_mute()["status"] == "created"


def test_calls_that_fail_or_change_nothing_are_bounded_whatever_their_arguments(sqlite_site, monkeypatch):
    monkeypatch.setattr(throttling, "MOST_IDLE_IN_AN_HOUR", 5)
    site, notes = sqlite_site, Notes()
    notes.after_write = Mock(side_effect=Unavailable("It is down."))
    site.configure("", [notes])
    for number in range(5):
        site.create_mute(reason=f"Try {number}.")
    with refused("unavailable"):
        site.call("write_note", name="a", text="b")
    for tool, arguments in [
        ("write_note", {"name": "a", "text": "c"}),
        ("create_mute_rule", {"metric_name": "DiskFull"}),
    ]:
        with refused("over_budget", "within an hour"):
            site.call(tool, **arguments)
    assert (site.create_rule()["status"], site.create_mute(agent="other")["status"]) == ("created", "already_exists")


def test_refusals_while_switched_off_arent_counted_against_an_agent(sqlite_site):
    site = sqlite_site
    site.configure("[agents.triage]\nswitch_off_after_refusals = 20")
    site.app.switch.set(ADMIN, enabled=False)
    for _ in range(110):
        with refused("actions_off"):
            site.create_mute()
    site.app.switch.set(ADMIN, enabled=True)
    be_refused(site, 1)
    end_the_interval(site)
    be_refused(site, 1)
    assert site.app.switch.state("triage")["enabled"]
