import json

import pytest
from click.testing import CliRunner

from checkrein.cli.main import main
from checkrein.errors import ResultUnknown
from tests.support.postgres import free_port
from tests.support.site import ASK


@pytest.fixture
def remote(sqlite_site, tmp_path):
    """Runs a command as someone who has a token, and no store."""
    tokens = {role: sqlite_site.app.tokens.add(f"the-{role}", role) for role in ("admin", "approver")}

    def run(*arguments, role="admin", status=0, stdin=None, **variables):
        env = {"CHECKREIN_SERVER": sqlite_site.url, "CHECKREIN_TOKEN": tokens[role], "NO_PROXY": "*"} | variables
        result = CliRunner().invoke(main, arguments, env=env, input=stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    yield run
    assert not (tmp_path / "data").exists()


def test_lists_read_the_same_as_from_the_store(sqlite_site, remote):
    change = sqlite_site.create_mute()["change_id"]
    lists = ["changes --since 1h --kind mute", "changes --agent other", "refusals", f"show {change}", "agents"]
    for command in (*lists, "switch", "switch --agent triage"):
        assert remote(*command.split()).stdout == sqlite_site.cli(*command.split()).stdout


def test_decisions_are_journaled_under_the_tokens_name(sqlite_site, remote):
    site = sqlite_site
    site.locations.config.write_text(ASK)
    first, second = (site.create_mute(server_name=name)["change_id"] for name in "ab")
    remote("approve", first, role="approver")
    remote("deny", second, "--reason", "No.", role="approver")
    assert "can't undo" in remote("undo", first, role="approver", status=1).stderr
    remote("undo", first, "--dry-run")
    remote("undo", first)
    remote("redo", first)
    remote("rewind", "--run", "run-1", stdin="y\n")
    remote("switch", "off", role="approver")
    approver, admin = "person:the-approver", "person:the-admin"
    assert [entry for entry in site.events() if entry[1] in (approver, admin)] == [
        ("action_approved", approver),
        ("action_denied", approver),
        ("action_undone", admin),
        ("action_redone", admin),
        ("action_undone", admin),
        ("switch_changed", approver),
    ]


def test_refusals_have_the_same_answer_and_status(sqlite_site, remote):
    site, mute = sqlite_site, sqlite_site.create_mute()
    site.edit("update_mute_rule", id=mute["mute_rule"]["id"], reason="Mine.")
    for command, status in (
        (f"undo {mute['change_id']}", 1),
        ("rewind --run run-1 --yes", 1),
        ("show switch", 2),
        ("show 99", 2),
    ):
        words = command.split()
        assert json.loads(remote(*words, "--json", status=status).stdout) == site.cli_json(*words, status=status)


def test_whatever_stands_in_the_way_is_named(sqlite_site, remote):
    assert "CHECKREIN_TOKEN" in remote("changes", status=2, CHECKREIN_TOKEN="").stderr
    assert "unknown" in remote("changes", status=1, CHECKREIN_TOKEN="ckr_wrong").stderr
    assert "no path" in remote("changes", "--server", "localhost:8470", status=2).stderr
    assert "Choose one" in remote("switch", "off", status=2, CHECKREIN_STORE=sqlite_site.locations.store).stderr
    assert "needs the store" in remote("tokens", "list", status=2).stderr
    nobody = f"http://127.0.0.1:{free_port()}"
    assert "can't be reached" in remote("--server", nobody, "switch", "off", status=4).stderr


def test_a_switch_whose_commit_the_server_lost_is_not_said_to_have_stayed(sqlite_site, remote, monkeypatch):
    def fail(*_, **__):
        raise ResultUnknown("The connection was lost.")

    monkeypatch.setattr(type(sqlite_site.app.switch), "set", fail)
    assert "may still be ON. The connection was lost." in remote("switch", "off", status=4).output
