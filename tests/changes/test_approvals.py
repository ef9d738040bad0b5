import json
import queue
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from checkrein.app.background import in_background
from checkrein.changes.approvals import holds
from checkrein.compat.first_release import Checkrein
from checkrein.errors import ResultUnknown
from tests.support import racers
from tests.support.notes import Notes, raising
from tests.support.processes import race
from tests.support.site import ADMIN, ASK, refused


@pytest.fixture
def site(site):
    site.configure(ASK)
    return site


def test_a_held_call_writes_nothing_and_keeps_its_id_through_approval_and_undo(site):
    secret = "postgres://app:hunter2@db1/shop"
    held = site.create_mute(reason=secret)
    assert (held["status"], site.mutes()) == ("held", [])
    shown = site.show(held)
    assert (shown["is_preview"], shown["cannot_undo"], shown["can_undo"]) == (True, None, False)
    assert shown["records"][0]["after"]["metric_name"] == "DiskFull"
    site.cli("approve", held["change_id"])
    assert [mute["reason"] for mute in site.mutes()] == [secret]
    [mine] = site.read("get_my_changes")["changes"]
    assert (mine["id"], mine["result"], mine["decided_by"]) == (held["change_id"], "done", "person:operator")
    site.undo(held)
    before = site.overview()
    site.app.reindex()
    assert (site.mutes(), site.overview(), site.app.verify().problem) == ([], before, None)
    assert "hunter2" not in site.dump()


def test_the_same_call_again_is_not_queued_twice(site):
    held = site.create_mute(server_name="db1")
    again = site.call("create_mute_rule", server_name="db1", metric_name="DiskFull", evidence="Still.", run="other")
    assert again["change_id"] == held["change_id"]
    assert site.create_mute(server_name="db1", agent="other")["change_id"] != held["change_id"]
    assert race(site.locations, 3, racers.call, "create_mute_rule", {"server_name": "db2"}) == ["held"] * 3
    assert site.overview()["held"] == 3


def test_the_agent_reads_why_it_was_denied(site):
    held = site.create_mute()
    site.cli("deny", held["change_id"], "--reason", "Too wide.")
    [mine] = site.read("get_my_changes")["changes"]
    assert (mine["result"], mine["message"]) == ("denied", "Too wide.")
    assert site.cli_json("approve", held["change_id"], status=1)["code"] == "already_decided"
    assert site.mutes() == []


def test_of_simultaneous_approvals_one_runs_the_call(site):
    held = site.create_mute()
    assert sorted(race(site.locations, 5, racers.approve, held["change_id"])) == ["already_decided"] * 4 + ["approved"]
    assert len(site.mutes()) == 1


def test_an_expired_call_cannot_be_approved_and_can_be_asked_again(site):
    held = site.create_mute()
    site.sql("UPDATE changes SET expires_at = '2001-01-01T00:00:00.000000+00:00'")
    with refused("expired"):
        site.approve(held)
    assert (site.changes(result="held"), len(site.changes(result="expired"))) == ([], 1)
    assert site.create_mute()["change_id"] != held["change_id"]


@pytest.mark.parametrize("agent", [None, "triage"])
def test_approval_waits_for_the_switch(site, agent):
    held = site.create_mute()
    site.app.switch.set(ADMIN, enabled=False, agent=agent)
    with refused("actions_off"):
        site.approve(held)
    site.app.switch.set(ADMIN, enabled=True, agent=agent)
    assert site.approve(held)["result"] == "done"


def test_a_stale_approval_never_erases_newer_work(site):
    ids = [site.edit("create_mute_rule", server_name=name)["mute_rule"]["id"] for name in "ab"]
    held = [site.call("delete_mute_rule", id=ids[0]), site.call("update_mute_rule", id=ids[1], enabled=False)]
    held += [site.set_override(90), site.create_rule(), site.create_mute()]
    site.edit("update_mute_rule", id=ids[0], reason="Mine.")
    site.edit("delete_mute_rule", id=ids[1])
    site.edit("set_alert_threshold_override", key="cpu", server="db1", value=75)
    site.edit("create_custom_alert_rule", name="Lag", definition={"expr": "up"})
    site.edit("create_mute_rule", metric_name="DiskFull")
    before = site.dump()
    for call in held:
        with refused("changed_since", "no longer matches its preview"):
            site.approve(call)
    assert site.dump() == before


def test_a_call_altered_in_the_store_is_not_run(site):
    held = site.create_mute(server_name="db1")
    site.tamper("UPDATE journal_pages SET data = replace(data, 'db1', 'db2') WHERE position = -1")
    with refused("invalid", "altered"):
        site.approve(held)


def test_an_agent_cannot_flood_the_queue(site, monkeypatch):
    monkeypatch.setattr(holds, "MAX_HELD_PER_AGENT", 1)
    site.create_mute()
    with refused("over_budget", "waiting"):
        site.create_rule()


@pytest.mark.parametrize("config", [ASK.replace("ask", "deny"), "[agents.triage]\nread_only = true"])
def test_a_call_that_policy_has_since_forbidden_is_not_approved(site, config):
    held = site.create_mute()
    site.configure(config)
    with refused("not_allowed", "today's policy"):
        site.approve(held)
    assert site.mutes() == []


@contextmanager
def channel():
    heard, released = queue.Queue(), threading.Event()

    class Channel(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            released.wait(60) if self.path == "/stuck" else heard.put(body)
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Channel) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"json://127.0.0.1:{server.server_port}", heard, released
        finally:
            server.shutdown()


@pytest.mark.full
def test_each_channel_hears_once_and_a_stuck_one_delays_nothing(site):
    notes = Notes()
    notes.after_write = raising(ResultUnknown("Timed out."))
    notes.settle = lambda _: None  # Or the background could settle it before anyone was told.
    with channel() as (url, heard, released):
        urls = [f"{url}/stuck", f"{url}/team"]
        site.configure(
            f'{ASK}tool = "create_*"\n[notify]\nurls = {urls}\n[server]\nurl = "https://gate.example"', [notes]
        )
        with Checkrein(site.locations) as other, in_background(site.app), in_background(other):
            try:
                held = site.create_mute(evidence="<!channel> @all token=hunter2")
                first = heard.get(timeout=30)
                with refused("result_unknown"):
                    site.call("write_note", name="a", text="b")
                second = heard.get(timeout=30)
            finally:
                released.set()
    assert f"https://gate.example/changes/{held['change_id']}" in first["message"]
    assert not [active for active in ("<!channel>", "@all", "hunter2") if active in first["message"]]
    assert ("unknown result" in second["title"], heard.empty()) == (True, True)


def test_every_notice_is_sent_although_the_agent_hangs_up_at_once(sqlite_site):
    with channel() as (url, heard, _):
        sqlite_site.configure(f'{ASK}[notify]\nurls = ["{url}"]')
        with in_background(sqlite_site.app):
            for number in range(12):
                sqlite_site.create_mute(server_name=f"db{number}")
    assert heard.qsize() == 12


def test_a_notice_says_who_wants_what_and_why(sqlite_site):
    with channel() as (url, heard, _):
        rule = f'{ASK}reason = "Mutes hide outages"\napprovers = "sre"\n'
        sqlite_site.configure(f'{rule}[notify]\nurls = ["{url}"]\n[server]\nurl = "https://gate.example"')
        sqlite_site.app.tokens.add("triage", "agent", acts_for="ada")
        with in_background(sqlite_site.app):
            held = sqlite_site.create_mute()
    who, *rest = heard.get_nowait()["message"].splitlines()
    assert (who.startswith("triage, for ada: "), "DiskFull" in who) == (True, True)
    assert rest == [
        "Evidence: It was noisy.",
        "Held because: Policy rule 1 asks a person about this call: Mutes hide outages.",
        "It needs approval from sre.",
        f"https://gate.example/changes/{held['change_id']}",
    ]
