import dataclasses
import re
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest

from tests.support.site import COMMAND, Site


@pytest.fixture
def site(sqlite_site):
    return sqlite_site


@contextmanager
def started(site, *arguments):
    """Yields the command's output up to its sign-in link, and a browser that has followed the link."""
    environment = site.environment | {"TMPDIR": str(site.folder)}
    with subprocess.Popen([*COMMAND, *arguments], env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = next(found[0] for line in process.stdout if (found := re.search(r"http\S+/sign-in\S+", line)))
            origin = link.partition("/sign-in")[0]
            with httpx2.Client(base_url=origin, headers={"Origin": origin}, trust_env=False, timeout=30) as browser:
                assert browser.get(link, follow_redirects=True).status_code == 200
                yield process, browser
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_serve_prints_a_link_and_the_line_that_connects_an_agent(site):
    with started(site, "serve", "--port", "0", "--sign-in") as (process, browser):
        assert "mcp --agent my-agent" in next(line for line in process.stdout if "claude mcp add" in line)
        assert site.cli("login", "colleague").stdout.startswith(str(browser.base_url))


@pytest.mark.full
def test_the_demo_offers_a_first_undo_and_leaves_nothing(site):
    with started(site, "demo") as (_, browser):
        newest = browser.get("/api/agent-changes", params={"kind": "mute"}).json()["changes"][0]
        assert newest["muted_alerts"] == 7
        assert browser.put(f"/api/agent-changes/{newest['id']}/undo").status_code == 200
        [update] = browser.get("/api/agent-changes", params={"kind": "row"}).json()["changes"]
        assert update["summary"] == "orders: 1,204 updated"
        assert "<del>shipped</del> <ins>cancelled</ins>" in browser.get(f"/changes/{update['id']}").text
        assert browser.put(f"/api/agent-changes/{update['id']}/undo").status_code == 200
        [wreck] = browser.get("/api/agent-changes", params={"kind": "file"}).json()["changes"]
        assert browser.put(f"/api/agent-changes/{wreck['id']}/undo").status_code == 200
        [project] = site.folder.glob("checkrein-demo-*/project")
        assert (project / ".env").exists() and "discounts" in (project / "shop.py").read_text()
    assert (site.changes(), list(site.folder.glob("checkrein-demo-*"))) == ([], [])


def test_a_port_in_use_is_a_sentence(site):
    assert "already in use" in site.cli("serve", "--port", site.url.rpartition(":")[2], status=4).stderr


def test_undo_exits_with_0_then_1_and_2_for_an_unknown_id(site):
    change_id = site.create_mute()["change_id"]
    assert site.cli_json("undo", change_id, "--dry-run")["status"] == "would_undo"
    assert site.cli_json("undo", change_id)["status"] == "undone"
    refusal = site.cli_json("undo", change_id, status=1)
    assert (refusal["status"], refusal["code"]) == ("refused", "already_undone")
    assert "already undone by person:operator" in site.cli("undo", change_id, status=1).stderr
    assert site.cli_json("undo", "99", status=2)["code"] == "not_found"


def test_an_agents_text_stays_text_in_the_terminal(site):
    text = "[bold red]x[/] \x1b[2J\x9b31m\r\u202e"
    change_id = site.create_mute(reason=text, patterns={"job": text}, evidence=f"{text}\nResult    failed")["change_id"]
    for output in (site.cli("changes").stdout, site.cli("show", change_id).stdout):
        assert "[bold red]x[/]" in output
        assert not set(output) & set("\x1b\x9b\r\u202e")
        assert "\nResult    failed" not in output


def test_tokens_are_added_listed_and_revoked(site):
    token = site.cli_json("tokens", "add", "triage", "--role", "agent")["token"]
    assert site.app.tokens.authenticate(token).name == "triage"
    assert token not in site.cli("tokens", "list").stdout
    site.cli("tokens", "revoke", "triage")
    assert "revoked" in site.cli("tokens", "list").stdout


def test_verify_exits_with_1_and_names_the_entry(site):
    site.create_mute()
    head = site.cli_json("verify")["head"]
    assert head in site.cli("verify", "--head", head).stdout
    site.tamper("UPDATE journal_entries SET header = header || ' ' WHERE seq = 2")
    assert "Entry 2" in site.cli("verify", status=1).stdout


def test_a_person_edits_settings_under_their_own_name(site):
    assert "Created" in site.cli("settings", "create_mute_rule", '{"server_name": "db1"}').stdout
    assert site.cli_json("settings", "get_mute_rules")["mute_rules"] == site.mutes()
    assert (site.events(), site.changes()) == ([("person_edited", "person:operator")], [])


def test_the_store_option_works_before_and_after_the_command(site):
    other = f"sqlite:///{site.folder / 'other.db'}"
    site.cli("--store", other, "tokens", "list")
    site.cli("switch", "off", "--store", other)
    assert (site.cli_json("--store", other, "switch")["enabled"], site.cli_json("switch")["enabled"]) == (False, True)


@pytest.mark.parametrize("command", [["verify"], ["export"], ["undo", "1"], ["switch", "off"]])
def test_a_mistyped_store_is_not_made_anew(site, command):
    assert "mistyped.db" in site.cli(*command, "--store", f"sqlite:///{site.folder}/mistyped.db", status=4).stderr
    assert not Path(site.folder, "mistyped.db").exists()


def test_a_read_only_login_is_a_viewer(postgresql, tmp_path):
    with postgresql.database() as url, Site(url, tmp_path / "data") as site:
        change_id, reader = site.create_mute()["change_id"], url.rpartition("/")[2]
        site.sql(f"CREATE ROLE {reader} LOGIN", f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {reader}")
        site.locations = dataclasses.replace(site.locations, store=postgresql.url(reader, user=reader))
        assert site.cli_json("changes")["can_decide"] is False
        assert "list-only" in site.cli("undo", change_id, status=1).stderr


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b"[alerting]\ncolour = 1", "alerting.colour isn't a known field"),
        (b"[changes]\nundo_window_days = '7'", "changes.undo_window_days"),
        (b"[alerting.thresholds.cpu]\ndefault = 99\nmax = 95", "at most 95"),
        (b"[server]\nurl = 'gate.example'", "server.url"),
        (b"[changes\n", "line 1"),
        ("# caf\xe9".encode("cp1252"), "UTF-8"),
    ],
)
def test_config_check_names_the_mistake(site, content, named):
    site.locations.config.write_bytes(content)
    assert named in site.cli("config", "check", status=2).stderr


def test_a_configuration_saved_on_windows_is_read(site):
    site.locations.config.write_bytes(b"\xef\xbb\xbf[changes]\r\nundo_window_days = 7\r\n")
    assert site.cli_json("config", "check")["status"] == "ok"


def test_bad_usage_is_json_too(site):
    assert "--bogus" in site.cli_json("changes", "--bogus", status=2)["message"]
