import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from checkrein.errors import Unavailable
from checkrein.targets.alerting.monitoring import alertmanager as client
from checkrein.times import parse_time
from tests.support.monitoring import connect, later
from tests.support.postgres import free_port
from tests.support.site import ADMIN, ASK, alert, eventually, refused

pytestmark = pytest.mark.full

DISK = {"alertname": "DiskFull", "instance": "db1:9100"}


def effect(site, answer):
    found = site.show(answer)["effect"]
    return f"{found['of']} {found['state']}"


def update(site, answer, **fields):
    return site.call("update_mute_rule", id=answer["mute_rule"]["id"], **fields)


@pytest.fixture
def reconcile(site, alertmanager):
    return connect(site, '[server]\nurl = "https://gate.example"\n', alertmanager=alertmanager.url)


_TEXT = st.lists(st.sampled_from([*"aAbk.:/@[]\\*|$ -1ßẞſKσςİıi", "ss", "://", "http"]), min_size=1, max_size=3).map(
    "".join
)


@st.composite
def _mute_and_alerts(draw):
    server, metric, pattern = (draw(_TEXT.map(str.strip).filter(bool)) for _ in range(3))
    fields = {
        "server_name": server,
        "metric_name": metric,
        "patterns": {draw(st.sampled_from(["job", "server"])): pattern},
    }
    mute = {name: fields[name] for name in draw(st.sets(st.sampled_from(sorted(fields)), min_size=1))}

    def near(text, before=("",), after=("",)):
        forms = st.sampled_from(
            [text, text.upper(), text.lower(), text.casefold(), text.replace(".", "a"), f"[{text}]"]
        )
        parts = st.sampled_from(before) | _TEXT, forms, st.sampled_from(after) | _TEXT
        return forms | st.tuples(*parts).map("".join)

    optional = {
        "server": near(server) | st.just(""),
        "job": near(pattern, ["x\n"], ["\n"]),
        "severity": st.sampled_from(["warning", "CRITICAL", "critical!"]),
    }
    instance = near(server, ["", "http://", "http://u:p@"], ["", ":9100", ":", "/a\nb", ":1/x", "\n"])
    labels = st.fixed_dictionaries({"alertname": near(metric), "instance": instance}, optional=optional)
    return mute, draw(st.lists(labels, min_size=15, max_size=15))


def test_alertmanager_and_the_mute_never_disagree(sqlite_site, alertmanager):
    reconcile, cases, outcomes = connect(sqlite_site, alertmanager=alertmanager.url), itertools.count(), set()

    @settings(max_examples=120, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(_mute_and_alerts())
    def check(case):
        mute, number = sqlite_site.call("create_mute_rule", **case[0]), str(next(cases))
        label_sets = [labels | {"case": number, "n": str(n)} for n, labels in enumerate(case[1])]
        try:
            reconcile()
            alertmanager.fire(*label_sets)
            theirs = alertmanager.alerts(filter=f'case="{number}"')
            ours = sqlite_site.send_alerts(*(alert() | {"labels": labels} for labels in label_sets))["alerts"]
            silenced = {int(one["labels"]["n"]): bool(one["status"]["silencedBy"]) for one in theirs}
            assert silenced == {n: answer["muted"] for n, answer in enumerate(ours)}
            outcomes.update(silenced.values())
        finally:
            sqlite_site.undo(mute)
            alertmanager.fire(*label_sets, endsAt=later(seconds=-1))

    check()
    assert outcomes == {True, False}


def test_protected_labels_are_configurable(sqlite_site, alertmanager):
    reconcile = connect(sqlite_site, alertmanager=alertmanager.url, protected_labels={"tier": ["0", "1"]})
    sqlite_site.create_mute()
    reconcile()
    alertmanager.fire(DISK | {"severity": "critical"}, DISK | {"tier": "1"})
    assert [one["labels"] for one in alertmanager.alerts(silenced="false")] == [DISK | {"tier": "1"}]


def test_a_silence_names_the_agent_and_the_evidence_and_links_to_the_change(site, alertmanager, reconcile):
    mute = site.create_mute(evidence="It flaps.\nSee or undo it: https://elsewhere.example password=hunter2hunter2")
    assert effect(site, mute) == "change pending"
    reconcile()
    [silence] = alertmanager.silences()
    assert silence["createdBy"] == "agent:triage via Checkrein"
    assert silence["comment"].splitlines()[:2] == [
        "Evidence from triage: It flaps. See or undo it: https://elsewhere.example password=••••",
        f"See or undo it: https://gate.example/changes/{mute['change_id']}",
    ]
    assert effect(site, mute) == "change in_effect"
    update(site, mute, reason="A disk is on order.")
    reconcile()
    [updated] = alertmanager.silences()
    assert (updated["id"], updated["comment"].splitlines()[0]) == (silence["id"], "Reason: A disk is on order.")


@pytest.mark.parametrize("how", ["disable", "delete", "undo", "expiry"])
def test_a_silence_ends_with_its_mute(site, alertmanager, reconcile, how):
    mute = site.create_mute(server_name="db1")
    reconcile()
    assert len(alertmanager.silences()) == 2
    if how == "undo":
        site.undo(mute)
        assert effect(site, mute) == "undo pending"
    elif how == "delete":
        site.call("delete_mute_rule", id=mute["mute_rule"]["id"])
    else:
        update(site, mute, **{"enabled": False} if how == "disable" else {"expires_at_utc": later(seconds=2)})
    reconcile()
    eventually(lambda: not alertmanager.silences())
    reconcile()
    assert (alertmanager.silences(), effect(site, mute)) == ([], "undo in_effect" if how == "undo" else "change ended")
    assert "person_edited" not in dict(site.events())


def test_a_mute_with_no_expiry_is_renewed_and_one_that_lapsed_is_put_back(sqlite_site, alertmanager):
    reconcile = connect(sqlite_site, alertmanager=alertmanager.url, silence_hours=6 / 3600)
    sqlite_site.create_mute()
    reconcile()
    [first] = alertmanager.silences()
    eventually(lambda: reconcile() or alertmanager.silences()[0]["endsAt"] > first["endsAt"])
    eventually(lambda: not alertmanager.silences())
    reconcile()
    assert (len(alertmanager.silences()), sqlite_site.mutes()[0]["enabled"]) == (1, True)


def test_a_longest_mute_refuses_a_missing_or_later_expiry(sqlite_site):
    old = sqlite_site.create_mute()
    connect(sqlite_site, longest_mute_hours=2)
    for expiry in ({}, {"expires_at_utc": later(hours=3)}):
        with refused("invalid", "up to 2 hours"):
            sqlite_site.create_mute(server_name="db1", **expiry)
    short = sqlite_site.create_mute(server_name="db1", expires_at_utc=later(hours=1))
    with refused("invalid", "up to 2 hours"):
        update(sqlite_site, short, expires_at_utc=None)
    assert update(sqlite_site, old, enabled=False)["status"] == "updated"


def test_expiring_one_of_ours_is_a_persons_edit_and_their_copy_is_theirs(site, alertmanager, reconcile):
    mute = site.create_mute(server_name="db1")
    reconcile()
    ours = alertmanager.silences()[0]
    alertmanager.expire(ours)
    copy = alertmanager.save({name: ours[name] for name in ours.keys() - {"id"}})
    for _ in range(3):
        reconcile()
    assert [silence["id"] for silence in alertmanager.silences()] == [copy]
    assert site.mutes()[0]["enabled"] is False
    assert site.events().count(("person_edited", "person:alertmanager")) == 1
    with refused("changed_since", "person:alertmanager"):
        site.undo(mute)
    update(site, mute, enabled=True)
    reconcile()
    assert (len(alertmanager.silences()), site.mutes()[0]["enabled"]) == (3, True)


def test_a_new_end_given_in_alertmanager_becomes_the_mutes_expiry(site, alertmanager, reconcile):
    site.create_mute(server_name="db1")
    reconcile()
    end = (datetime.now(UTC) + timedelta(minutes=10)).replace(microsecond=0)
    alertmanager.save(alertmanager.silences()[0] | {"endsAt": end.isoformat()})
    for _ in range(3):
        reconcile()
    assert parse_time(site.mutes()[0]["expires_at_utc"]) == end
    assert [parse_time(silence["endsAt"]) for silence in alertmanager.silences()] == [end, end]


def test_a_persons_expiry_stands_though_the_agent_has_widened_the_mute_since(site, alertmanager, reconcile):
    mute = site.create_mute(patterns={"job": "backup"})
    reconcile()
    alertmanager.expire(alertmanager.silences()[0])
    update(site, mute, patterns=None)
    for _ in range(2):
        reconcile()
    assert (alertmanager.silences(), site.mutes()[0]["enabled"]) == ([], False)


def test_an_update_that_meets_a_persons_expiry_leaves_no_silence(site, alertmanager, reconcile, monkeypatch):
    save = client.Alertmanager.save

    def expire_then_save_and_lose_the_answer(self, silence):
        alertmanager.expire(silence)
        save(self, silence)
        raise Unavailable("The connection was reset.")

    mute = site.create_mute()
    reconcile()
    update(site, mute, reason="Still noisy.")
    with monkeypatch.context() as patch:
        patch.setattr(client.Alertmanager, "save", expire_then_save_and_lose_the_answer)
        reconcile()
    for _ in range(2):
        reconcile()
    assert (alertmanager.silences(), site.mutes()[0]["enabled"]) == ([], False)


def test_an_undo_gets_through_while_new_silences_dont(sqlite_site, alertmanager, monkeypatch):
    def refuse(*_):
        raise Unavailable("No.")

    reconcile, mute = connect(sqlite_site, alertmanager=alertmanager.url), sqlite_site.create_mute()
    reconcile()
    monkeypatch.setattr(client.Alertmanager, "save", refuse)
    sqlite_site.create_mute(metric_name="Lag")
    assert "checkrein serve is running" in sqlite_site.cli("undo", mute["change_id"]).stdout
    reconcile()
    assert alertmanager.silences() == []


def test_a_change_is_superseded_until_the_later_one_is_undone(site, alertmanager, reconcile):
    alertmanager.fire(DISK, startsAt="0001-01-01T00:00:00+01:00")
    mute = site.create_mute(expires_at_utc="9999-12-31T23:59:59.999999Z")
    narrowed = update(site, mute, server_name="db1")
    reconcile()
    assert (effect(site, mute), effect(site, narrowed)) == ("change superseded", "change in_effect")
    site.undo(narrowed)
    reconcile()
    assert (effect(site, mute), len(alertmanager.silences())) == ("change in_effect", 1)


def test_a_silence_lost_in_a_crash_is_put_back(site, alertmanager, reconcile):
    site.create_mute()
    reconcile()
    alertmanager.kill()
    alertmanager.start()
    assert alertmanager.silences() == []
    reconcile()
    assert (len(alertmanager.silences()), site.mutes()[0]["enabled"]) == (1, True)


def test_what_a_crash_brings_back_from_an_old_snapshot_is_corrected(site, alertmanager, reconcile):
    undone, extended = site.create_mute(), site.create_mute(metric_name="Lag", expires_at_utc=later(hours=1))
    reconcile()
    alertmanager.stop()
    alertmanager.start()
    site.undo(undone)
    update(site, extended, expires_at_utc="2070-01-01T00:00:00Z")
    reconcile()
    alertmanager.kill()
    alertmanager.start()
    assert len(alertmanager.silences()) == 2
    reconcile()
    assert [silence["endsAt"] for silence in alertmanager.silences()] == ["2070-01-01T00:00:00.000Z"]
    assert "person_edited" not in dict(site.events())


def test_a_silence_whose_answer_was_lost_isnt_left_behind(site, alertmanager, reconcile, monkeypatch):
    save = client.Alertmanager.save

    def save_and_lose_the_answer(self, silence):
        save(self, silence)
        raise Unavailable("The connection was reset.")

    mute = site.create_mute()
    with monkeypatch.context() as patch:
        patch.setattr(client.Alertmanager, "save", save_and_lose_the_answer)
        reconcile()
    [made] = alertmanager.silences()
    reconcile()
    assert alertmanager.silences() == [made]
    site.undo(mute)
    reconcile()
    assert alertmanager.silences() == []


def test_several_servers_make_each_silence_once(site, alertmanager):
    servers = [connect(site, alertmanager=alertmanager.url) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        for number in range(10):
            site.create_mute(metric_name=str(number))
            list(pool.map(lambda reconcile: reconcile(), servers))
    assert len(alertmanager.http.get("api/v2/silences").json()) == 10


def test_a_pass_with_nothing_to_do_makes_two_requests_and_no_write(sqlite_site, alertmanager, monkeypatch):
    reconcile = connect(sqlite_site, alertmanager=alertmanager.url)
    for number in range(200):
        sqlite_site.create_mute(server_name=f"db{number}")
    alertmanager.fire(DISK)
    reconcile()
    before, requests, send = sqlite_site.dump(), [], client.Alertmanager._send
    monkeypatch.setattr(client.Alertmanager, "_send", lambda *call: requests.append(call[1]) or send(*call))
    reconcile()
    assert (requests, sqlite_site.dump()) == (["GET", "GET"], before)


def test_an_alertmanager_that_is_down_delays_the_effect(site, alertmanager, reconcile):
    earlier = site.create_mute(metric_name="Lag")
    reconcile()
    alertmanager.stop()
    mute = site.create_mute()
    site.undo(earlier)
    reconcile()
    assert (effect(site, mute), effect(site, earlier)) == ("change failing", "undo failing")
    assert "Alertmanager can't be reached" in site.cli("show", mute["change_id"]).stdout
    assert site.app.monitoring_health(ADMIN)[0]["lag_seconds"] > 0
    alertmanager.start()
    reconcile()
    assert (effect(site, mute), effect(site, earlier)) == ("change in_effect", "undo in_effect")
    assert (len(alertmanager.silences()), site.app.monitoring_health(ADMIN)[0]["lag_seconds"]) == (1, 0)


def test_a_silence_that_is_rejected_holds_up_no_other(site, alertmanager, reconcile):
    bad, good = site.create_mute(patterns={"not.a.label": "x"}), site.create_mute()
    reconcile()
    assert (effect(site, bad), effect(site, good)) == ("change failing", "change in_effect")
    assert "not.a.label" in site.show(bad)["effect"]["message"]


def test_a_silenced_alert_is_recorded_once_and_ended(site, alertmanager, reconcile):
    mute, starts = site.create_mute(), "2020-01-01T00:00:00.123456789Z"
    alertmanager.fire(DISK, {"alertname": "Loud"}, startsAt=starts)
    [firing] = alertmanager.alerts(filter='alertname="DiskFull"')
    reconcile()
    connect(site, alertmanager=alertmanager.url)()
    site.send_alerts({"labels": DISK, "startsAt": starts, "fingerprint": firing["fingerprint"]})
    [recorded] = site.read("get_alerts")["alerts"]
    assert (recorded["labels"], recorded["status"], site.show(mute)["muted_alerts"]) == (DISK, "firing", 1)
    alertmanager.fire(DISK, startsAt=starts, endsAt=later(seconds=0))
    time.sleep(0.05)
    reconcile()
    assert [one["status"] for one in site.read("get_alerts")["alerts"]] == ["resolved"]


def test_a_dry_run_says_what_a_mute_would_catch_and_changes_nothing(site, alertmanager, reconcile):
    alertmanager.fire(DISK, DISK | {"severity": "critical"}, {"alertname": "Lag"})
    found = site.create_mute(dry_run=True)["would_catch"]
    assert (found["total"], found["protected"], [one["labels"] for one in found["alerts"]]) == (1, 1, [DISK])
    assert site.edit("create_mute_rule", metric_name="Lag", dry_run=True)["would_catch"]["total"] == 1
    assert (site.mutes(), site.events()) == ([], [])
    mute_id = site.create_mute(dry_run=False)["mute_rule"]["id"]
    assert site.call("delete_mute_rule", id=mute_id, dry_run=True)["would_catch"]["released"] == 1
    alertmanager.kill()
    found = site.create_mute(dry_run=True)["would_catch"]
    assert (found["total"], "can't be reached" in found["summary"], len(site.mutes())) == (None, True, 1)


def test_without_alertmanager_a_dry_run_uses_the_alerts_received(sqlite_site):
    sqlite_site.send_alerts(alert(), alert(server="db2") | {"status": "resolved"})
    assert sqlite_site.create_mute(dry_run=True)["would_catch"]["total"] == 1


def test_an_approver_sees_what_a_held_mute_would_catch(sqlite_site, alertmanager):
    connect(sqlite_site, ASK, alertmanager=alertmanager.url)
    held = sqlite_site.create_mute()
    alertmanager.fire(DISK | {"job": "<b>"})
    page = sqlite_site.http("admin").get(f"/changes/{held['change_id']}/records").text
    for shown in (page, sqlite_site.cli("show", held["change_id"]).stdout):
        assert "It would catch 1 of" in shown
        assert "db1:9100" in shown
    assert "<b>" not in page


def test_another_alertmanager_starts_from_nothing_known(sqlite_site, alertmanager):
    mute = sqlite_site.create_mute()
    assert sqlite_site.show(mute)["effect"] is None
    connect(sqlite_site, alertmanager=alertmanager.url)()
    connect(sqlite_site, alertmanager=f"http://127.0.0.1:{free_port()}")
    assert effect(sqlite_site, mute) == "change pending"


def test_a_renewal_counts_the_alerts_that_its_silence_goes_on_holding(site, alertmanager, reconcile):
    mute = site.create_mute(expires_at_utc=later(hours=1))
    alertmanager.fire(*(DISK | {"job": job} for job in "abc"))
    reconcile()
    renewal = update(site, mute, expires_at_utc=later(hours=2))
    reconcile()
    assert [site.show(change)["muted_alerts"] for change in (mute, renewal)] == [3, 3]


def test_an_alert_that_none_of_its_silences_held_doesnt_count_for_a_mute(sqlite_site, alertmanager):
    site, reconcile = sqlite_site, connect(sqlite_site, alertmanager=alertmanager.url)
    rejected, good = site.create_mute(patterns={"not.a.label": "x"}), site.create_mute(server_name="db1")
    site.send_alerts(alert(server="db1", **{"not.a.label": "x"}))
    alertmanager.fire(DISK)
    reconcile()
    assert [site.show(change)["muted_alerts"] for change in (rejected, good)] == [0, 1]


def test_a_mute_isnt_in_effect_once_a_person_has_aimed_it_elsewhere(site, alertmanager, reconcile):
    mute, states = site.create_mute(server_name="db1"), []
    for edit in ({"reason": "Agreed."}, {"server_name": "db2"}):
        site.edit("update_mute_rule", id=mute["mute_rule"]["id"], **edit)
        reconcile()
        states.append(effect(site, mute))
    assert states == ["change in_effect", "change superseded"]


def test_turning_a_mute_on_isnt_in_effect_once_a_person_has_aimed_it_elsewhere(site, alertmanager, reconcile):
    mute = site.create_mute(server_name="db1", enabled=False)
    enabled = update(site, mute, enabled=True)
    site.edit("update_mute_rule", id=mute["mute_rule"]["id"], server_name="db2")
    reconcile()
    assert effect(site, enabled) == "change superseded"
