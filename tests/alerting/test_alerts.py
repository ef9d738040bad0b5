import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa

from checkrein.store.engine import Transaction
from tests.support.site import ADMIN, Site, alert, refused


@pytest.mark.parametrize(
    ("mute", "labels", "muted"),
    [
        ({"metric_name": "diskFULL"}, {}, True),
        ({"metric_name": "Disk"}, {}, False),
        ({"metric_name": "Disk.ull"}, {}, False),
        ({"server_name": "DB1"}, {"server": "db1"}, True),
        ({"server_name": "db1"}, {"server": "db10"}, False),
        ({"server_name": "db1"}, {"instance": "DB1:9100"}, True),
        ({"server_name": "db1"}, {"instance": "db1"}, True),
        ({"server_name": "db1"}, {"instance": "https://db1:8443/health"}, True),
        ({"server_name": "db1"}, {"instance": "db1.example.com:9100"}, False),
        ({"server_name": "db1"}, {"server": "db2", "instance": "db1:9100"}, False),
        ({"server_name": "db1"}, {"server": "", "instance": "db1:9100"}, True),
        ({"server_name": "db1"}, {}, False),
        ({"server_name": "fe80::1"}, {"instance": "[fe80::1]:9100"}, True),
        ({"server_name": "fe80::1"}, {"instance": "fe80::1"}, True),
        ({"patterns": {"job": "Back"}}, {"job": "nightly-backup"}, True),
        ({"patterns": {"job": "back"}}, {"other": "backup"}, False),
        ({"patterns": {"job": "%"}}, {"job": "backup"}, False),
        ({"metric_name": "DiskFull", "patterns": {"job": "a", "env": "b"}}, {"job": "a", "env": "c"}, False),
        ({"metric_name": "DiskFull", "enabled": False}, {}, False),
        ({"metric_name": "DiskFull"}, {"severity": "Critical"}, False),
        ({"metric_name": "DiskFull"}, {"severity": "non-critical"}, True),
    ],
)
def test_a_mute_matches_when_all_its_fields_do(sqlite_site, mute, labels, muted):
    mute_id = sqlite_site.call("create_mute_rule", **mute)["mute_rule"]["id"]
    [answer] = sqlite_site.send_alerts(alert(**labels))["alerts"]
    assert (answer["muted"], answer["muted_by"]) == (muted, [mute_id] if muted else [])


def test_an_expired_mute_catches_nothing(sqlite_site, monkeypatch):
    sqlite_site.create_mute(expires_at_utc=(datetime.now(UTC) + timedelta(hours=1)).isoformat())
    monkeypatch.setattr(Transaction, "clock", lambda _: datetime.now(UTC) + timedelta(hours=2))
    assert sqlite_site.send_alerts(alert())["muted"] == 0


def test_an_alert_sent_again_is_still_one_alert(site):
    mute = site.create_mute()
    site.send_alerts(alert(), alert())
    site.send_alerts(
        alert(starts="2030-01-01T01:00:00+01:00") | {"status": "resolved", "endsAt": "2030-01-02T00:00:00Z"}
    )
    site.send_alerts(alert() | {"endsAt": "0001-01-01T00:00:00Z"})
    [known] = site.read("get_alerts")["alerts"]
    assert (known["status"], known["muted_by"]) == ("resolved", [mute["mute_rule"]["id"]])
    assert site.show(mute)["muted_alerts"] == 1
    site.send_alerts(alert(starts="2030-01-03T00:00:00.123456789Z"))
    assert site.show(mute)["muted_alerts"] == 2


def test_a_change_counts_what_its_mute_caught_after_it_and_before_its_undo(site):
    site.send_alerts(alert(server="before"))
    created = site.create_mute()
    site.send_alerts(alert(server="a"))
    updated = site.call("update_mute_rule", id=created["mute_rule"]["id"], reason="Still noisy.")
    site.send_alerts(alert(server="b"), alert("Other"))
    site.undo(updated)
    site.send_alerts(alert(server="c"))
    site.create_rule()
    assert [change["muted_alerts"] for change in site.changes()] == [None, 1, 3]
    assert [one["server_name"] for one in site.app.muted_alerts.page(ADMIN, updated["change_id"])["alerts"]] == ["b"]


def test_the_count_is_of_all_alerts_whatever_the_page(site):
    mute = site.create_mute()
    site.send_alerts(*(alert(server=f"db{number}") for number in range(1005)))
    assert site.changes(limit=1)[0]["muted_alerts"] == 1005
    first = site.app.muted_alerts.page(ADMIN, mute["change_id"], 1000)
    rest = site.app.muted_alerts.page(ADMIN, mute["change_id"], 1000, first["next_cursor"])
    assert (first["alerts_returned"], rest["alerts_returned"], rest["next_cursor"]) == (1000, 5, None)
    assert len({one["id"] for one in first["alerts"] + rest["alerts"]}) == 1005


# Showing each change's effect takes three queries more. Only a server would ask that Alertmanager.
@pytest.mark.parametrize(("config", "most"), [("", 12), ('[alerting]\nalertmanager = "http://127.0.0.1:1"', 18)])
@pytest.mark.full
def test_the_list_costs_the_same_queries_for_one_row_as_for_a_thousand(site, config, most):
    site.configure(config)
    for number in range(1000):
        site.create_mute(server_name=str(number))
    site.app.indexer.wait()  # Its queries aren't the list's.
    queries = []
    sa.event.listen(site.app.store.engine, "before_cursor_execute", lambda *arguments: queries.append(arguments[2]))
    assert len(site.changes(limit=1)) == 1
    for_one = len(queries)
    assert len(site.changes(limit=1000)) == 1000
    assert len(queries) == 2 * for_one <= most


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        ({"labels": {"a": 1}}, "labels.a"),
        ({"startsAt": "2030-01-01T00:00:00"}, "time zone"),
        ({"status": "x"}, "status"),
    ],
)
def test_one_bad_alert_is_named_and_none_is_recorded(sqlite_site, bad, named):
    with refused("invalid", "alerts.1", named):
        sqlite_site.send_alerts(alert(), alert("Other") | bad)
    assert sqlite_site.read("get_alerts")["alerts"] == []


def test_disabling_a_mute_and_the_end_of_an_older_alert_count_for_nothing(site):
    site.send_alerts(alert(server="older"))
    mute_id = site.create_mute()["mute_rule"]["id"]
    for enabled in (False, True):
        site.call("update_mute_rule", id=mute_id, enabled=enabled)
    site.send_alerts(alert(server="newer"), alert(server="older") | {"status": "resolved"})
    assert [change["muted_alerts"] for change in site.changes()] == [1, 0, 1]


def test_the_databases_time_zone_does_not_matter(postgresql, tmp_path):
    with postgresql.database() as url:
        postgresql.execute(f"ALTER DATABASE {url.rpartition('/')[2]} SET timezone = 'America/New_York'")
        with Site(url, tmp_path) as site:
            site.send_alerts(alert(starts="0001-01-01T00:00:00Z"))
            assert site.read("get_alerts")["alerts"][0]["starts_at"] == "0001-01-01T00:00:00Z"


def counts(site):
    """Oldest first."""
    return [change["muted_alerts"] for change in reversed(site.changes())]


def test_a_mute_that_is_turned_back_on_counts_the_alerts_that_it_had_caught_before(site):
    mute_id, firing = site.create_mute()["mute_rule"]["id"], [alert(server=name) for name in "abc"]
    site.send_alerts(*firing)
    site.edit("update_mute_rule", id=mute_id, enabled=False)
    site.call("update_mute_rule", id=mute_id, enabled=True)
    site.send_alerts(*firing)
    assert counts(site) == [3, 3]


def test_what_a_renewed_mute_catches_counts_for_the_renewal_alone(sqlite_site, monkeypatch):
    site, now = sqlite_site, datetime.now(UTC)
    mute_id = site.create_mute(expires_at_utc=(now + timedelta(hours=1)).isoformat())["mute_rule"]["id"]
    site.send_alerts(alert(server="a"))
    monkeypatch.setattr(Transaction, "clock", lambda _: now + timedelta(hours=2))
    site.call("update_mute_rule", id=mute_id, expires_at_utc=(now + timedelta(hours=3)).isoformat())
    site.send_alerts(*(alert(server=name) for name in "abc"))
    assert counts(site) == [1, 3]


def test_a_change_isnt_charged_with_what_others_aimed_its_mute_at(site):
    mute_id = site.create_mute(server_name="a")["mute_rule"]["id"]
    site.edit("update_mute_rule", id=mute_id, reason="Agreed.")
    site.send_alerts(alert(server="a"))
    site.call("update_mute_rule", agent="other", id=mute_id, server_name="b")
    site.send_alerts(alert(server="b"))
    site.edit("update_mute_rule", id=mute_id, server_name=None)
    assert site.send_alerts(alert(server="c"), alert(server="b", job="new"))["muted"] == 2
    assert counts(site) == [1, 1]


def test_a_redone_change_doesnt_count_what_was_caught_while_it_was_undone(site):
    updated = site.call("update_mute_rule", id=site.create_mute()["mute_rule"]["id"], reason="Still noisy.")
    site.undo(updated)
    site.send_alerts(alert(server="a"))
    site.redo(updated)
    site.send_alerts(alert(server="b"))
    assert counts(site) == [2, 1]


def test_an_override_that_a_person_has_replaced_is_superseded(site):
    site.configure("[alerting.thresholds.cpu]\ndefault = 80")
    change = site.set_override(90)
    states = [site.show(change)["effect"]["state"]]
    for value in (70, 90, None):
        site.edit("set_alert_threshold_override", key="cpu", server="db1", value=value)
        states.append(site.show(change)["effect"]["state"])
    assert states == ["unconfirmed", "superseded", "unconfirmed", "ended"]


def test_the_counts_in_a_store_of_the_first_format_are_kept(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "released" / "format-0001", tmp_path, dirs_exist_ok=True)
    with closing(sqlite3.connect(tmp_path / "store.db")) as old:
        [(mute_id,), *_] = caught = old.execute("SELECT mute_id FROM muted_alerts").fetchall()
        [(change_id,)] = old.execute("SELECT min(id) FROM changes WHERE subject = ?", [mute_id])
    with Site(f"sqlite:///{tmp_path / 'store.db'}", tmp_path) as site:
        assert site.app.muted_alerts.page(ADMIN, str(change_id))["alerts_returned"] == caught.count((mute_id,))
        assert mute_id in site.read("get_alerts")["alerts"][0]["muted_by"]
