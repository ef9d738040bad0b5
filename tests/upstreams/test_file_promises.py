"""With the filesystem server: what is approved is what runs, policy follows paths, and undo loses nothing."""

import json
import os

import pytest
from mcp import Client, StdioServerParameters

from tests.support.npm import program
from tests.support.site import refused
from tests.support.upstreams import ALLOW, Agent, configure, data, filesystem, text

pytestmark = pytest.mark.full


def serve(site, policy=()):
    configure(site, policy, files=filesystem(site))
    return Agent(site), site.folder / "docs"


def test_a_held_edit_shows_its_diff_and_is_refused_once_the_file_has_changed(sqlite_site):
    agent, docs = serve(sqlite_site, [{"decision": "ask"}])
    (docs / "a").write_text("one\ntwo\n")
    held = data(agent.call("files_edit_file", path="a", edits=[{"oldText": "two", "newText": "2"}]))
    assert "-two\n  +2" in sqlite_site.cli("show", held["change_id"]).stdout
    (docs / "a").write_text("theirs\ntwo\n")
    with refused("changed_since"):
        sqlite_site.approve(held)
    (docs / "a").write_text("one\ntwo\n")
    assert sqlite_site.approve(held)["result"] == "done"
    assert (docs / "a").read_text() == "one\n2\n"


def test_undo_restores_the_file_that_was_written_though_a_link_now_leads_elsewhere(sqlite_site):
    agent, docs = serve(sqlite_site)
    for version in ("v1", "v2"):
        (docs / version).mkdir()
    (docs / "v1" / "conf").write_text("old")
    (docs / "current").symlink_to("v1")
    change = agent.change("files_write_file", path="current/conf", content="new")
    (docs / "v2" / "conf").write_text("new")
    (docs / "current").unlink()
    (docs / "current").symlink_to("v2")
    sqlite_site.undo(change)
    assert [(docs / version / "conf").read_text() for version in ("v1", "v2")] == ["old", "new"]

    sqlite_site.redo(change)
    (docs / "v1").rename(docs / "retired")
    (docs / "v1").symlink_to("v2")
    with refused("changed_since", "has come to lead to"):
        sqlite_site.undo(change)


def test_undo_puts_back_the_owner_and_mode_and_mentions_lost_hard_links(sqlite_site):
    agent, docs = serve(sqlite_site)
    (docs / "a").write_text("old")
    (docs / "a").chmod(0o640)
    os.link(docs / "a", docs / "twin")
    owner = (4321, 4321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(docs / "a", *owner)
    answer = sqlite_site.undo(agent.change("files_write_file", path="a", content="new"))
    status = (docs / "a").stat()
    assert ((status.st_uid, status.st_gid), status.st_mode & 0o777, (docs / "a").read_text()) == (owner, 0o640, "old")
    assert "was one of 2 hard links" in json.dumps(answer)


@pytest.mark.parametrize("key", ["arguments", "records"])
def test_a_rule_on_a_path_matches_every_spelling_of_it(sqlite_site, key):
    docs = sqlite_site.folder / "docs"
    rules = [{"decision": verdict, key: {"path": f"{docs}/{folder}/*"}} for verdict, folder in RULES]
    agent, _ = serve(sqlite_site, [*rules, {"decision": "ask"}])
    for folder in ("prod", "scratch", "other"):
        (docs / folder).mkdir()
        (docs / folder / "a").write_text("kept")
    (docs / "link").symlink_to("prod")
    for path in ("prod/a", f"{docs}//prod/a", f"{docs}/scratch/../prod/a", f"{docs}/link/a"):
        assert data(agent.call("files_write_file", path=path, content="x"))["code"] == "not_allowed", path
    assert data(agent.call("files_write_file", path=f"{docs}/scratch/../other/a", content="x"))["status"] == "held"
    assert agent.change("files_write_file", path=f"{docs}/scratch/a", content="x")["result"] == "done"


RULES = [("allow", "scratch"), ("deny", "prod")]


def test_the_gates_own_files_are_out_of_reach_and_the_layout_is_warned_of(sqlite_site):
    folder = sqlite_site.folder
    configure(sqlite_site, ALLOW, files=filesystem(sqlite_site) | {"command": [program("mcp-server-filesystem"), ".."]})
    agent, key = Agent(sqlite_site), (folder / "key").read_text().strip()
    calls = [
        ("files_read_text_file", {"path": f"{folder.name}/key"}),
        ("files_read_multiple_files", {"paths": [str(folder / "store.db")]}),
        ("files_write_file", {"path": str(folder / "checkrein.toml"), "content": ""}),
        ("files_move_file", {"source": str(folder), "destination": f"{folder}.moved"}),
    ]
    for tool, arguments in calls:
        assert data(agent.call(tool, **arguments))["code"] == "not_allowed", tool
    (folder / "copy").write_text(key)
    assert key[:20] not in text(agent.call("files_read_text_file", path=str(folder / "copy")))
    [warning] = sqlite_site.cli_json("config", "check")["warnings"]
    assert all(str(folder / name) in warning for name in ("checkrein.toml", "key", "store.db"))


def test_explain_says_which_tools_are_always_held(sqlite_site):
    configure(sqlite_site, files=filesystem(sqlite_site))
    for tool, decision, words in [
        ("files_create_directory", "ask", "no way to delete"),
        ("files_unheard_of", "ask", "No recipe"),
        ("files_write_file", "allow", "undone"),
    ]:
        explained = sqlite_site.cli_json("policy", "explain", "triage", tool)
        assert (explained["decision"], words in explained["reason"]) == (decision, True), explained


def test_the_printed_entry_uses_the_store_and_key_of_the_import(sqlite_site):
    file, docs = sqlite_site.folder / ".mcp.json", sqlite_site.folder
    file.write_text(json.dumps({"mcpServers": {"files": {"command": program("mcp-server-filesystem"), "args": ["."]}}}))
    imported = sqlite_site.cli_json("upstreams", "import", str(file), "--out", str(docs / "new.toml"))
    assert any("holds Checkrein's own" in note and "new.toml" in note for note in imported["notes"])
    entry = imported["entry"]["mcpServers"]["checkrein"]
    sqlite_site.cli("switch", "off")
    elsewhere = {"HOME": str(docs / "home")}
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=elsewhere)
    agent = Agent(sqlite_site, "stdio", connection=Client(server))
    assert data(agent.call("files_write_file", path="a", content="x"))["code"] == "actions_off"
    assert not (docs / "home").exists()
