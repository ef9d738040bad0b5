"""The real filesystem and git servers, imported with nothing edited: their writes are a workspace's changes."""

import json
import os
import subprocess

import pytest

from checkrein.targets.upstream.recipes.coverage import Coverage
from tests.support.npm import installed_alone
from tests.support.site import refused
from tests.support.upstreams import Agent, configure, data, filesystem, notes, text

pytestmark = pytest.mark.full


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.run(["git", *identity, *words], cwd=folder, check=True, capture_output=True, text=True).stdout


def state(folder):
    files = (path for path in folder.rglob("*") if ".git" not in path.parts)
    tree = {path: path.readlink() if path.is_symlink() else path.is_dir() or path.read_bytes() for path in files}
    return tree, git(folder, "status", "--short", "--branch"), git(folder, "for-each-ref")


def import_servers(site, project, **commands):
    servers = {name: {"command": command[0], "args": command[1:]} for name, command in commands.items()}
    (project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    report = site.cli_json("upstreams", "import", str(project / ".mcp.json"))
    site.configure(report["config"].replace("approval_wait_seconds = 45", ""))
    return report


@pytest.fixture
def project(sqlite_site):
    folder = sqlite_site.folder / "project"
    (folder / "docs").mkdir(parents=True)
    (folder / "docs" / "a.txt").write_text("one\ntwo\nthree\nfour\nfive\n")
    (folder / "logo.png").write_bytes(b"\x89PNG\xff\0")
    (folder / "link").symlink_to("logo.png")
    git(folder, "init", "--initial-branch", "main")
    git(folder, "add", ".")
    git(folder, "commit", "--message", "First")
    return folder


def files_server():
    return [installed_alone("filesystem@2026.8.31", "mcp-server-filesystem"), "."]


def test_files_commits_and_branches_need_no_approval_and_are_rewound_together(sqlite_site, project):
    import_servers(sqlite_site, project, files=files_server(), git=[installed_alone("python", "mcp-server-git")])
    agent, before, repo = Agent(sqlite_site), state(project), {"repo_path": str(project)}
    calls = [
        ("git_git_create_branch", repo | {"branch_name": "work"}),
        ("git_git_checkout", repo | {"branch_name": "work"}),
        ("files_create_directory", {"path": "new/deep"}),
        ("files_write_file", {"path": "new/deep/b.txt", "content": "new"}),
        ("files_write_file", {"path": "logo.png", "content": "overwritten"}),
        ("files_move_file", {"source": "link", "destination": "moved"}),
        ("files_move_file", {"source": "new", "destination": "newer"}),
        ("files_edit_file", {"path": "docs/a.txt", "edits": [{"oldText": "two", "newText": "2"}]}),
        ("git_git_add", repo | {"files": ["."]}),
        ("git_git_commit", repo | {"message": "Second"}),
        ("git_git_checkout", repo | {"branch_name": "main"}),
        ("files_write_file", {"path": "docs/a.txt", "content": "on main"}),
    ]
    for tool, arguments in calls:
        change = agent.change(tool, **arguments)
        assert (change["result"], change["can_undo"]) == ("done", True), change
    assert "modified" in text(agent.call("git_git_status", **repo))
    assert "-two" in sqlite_site.cli("show", change["id"]).stdout
    assert sqlite_site.cli_json("rewind", "--run", change["run"], "--yes")["undone"] == len(calls)
    assert state(project) == before

    assert agent.change("git_git_add", **repo, files=["missing"])["result"] == "failed"
    for outside in (repo | {"files": ["../key.txt"]}, {"repo_path": str(project.parent), "files": ["."]}):
        assert "is outside its workspace" in data(agent.call("git_git_add", **outside))["cannot_undo"]
    git(project, "init", "node_modules/lib")
    for elsewhere, why in (("node_modules/lib", "doesn't keep"), ("$HOME/other", "a variable")):
        assert why in data(agent.call("git_git_reset", repo_path=elsewhere))["cannot_undo"]


def test_a_persons_later_edit_is_kept_or_merged(sqlite_site, project):
    import_servers(sqlite_site, project, files=files_server())
    file = project / "docs" / "a.txt"
    change = Agent(sqlite_site).change("files_edit_file", path=str(file), edits=[{"oldText": "one", "newText": "1"}])
    file.write_text(file.read_text().replace("five", "5"))
    with refused("changed_since"):
        sqlite_site.undo(change)
    sqlite_site.undo(change, merge=True)
    assert file.read_text() == "one\ntwo\nthree\nfour\n5\n"


def test_the_recipe_previews_a_held_call_and_stands_alone_for_what_the_workspace_doesnt_keep(sqlite_site):
    upstream, docs = filesystem(sqlite_site, workspace="docs"), sqlite_site.folder / "docs"
    configure(sqlite_site, [{"records": {"path": "*/asked"}, "decision": "ask"}], files=upstream)
    (docs / "app" / "node_modules").mkdir(parents=True)
    (docs / "app" / "node_modules" / "lib.js").write_text("old")
    (docs / "twin").write_text("old")
    os.link(docs / "twin", docs / "other")
    agent = Agent(sqlite_site)
    held = data(agent.call("files_write_file", path="asked", content="proposed"))
    assert ("cannot_undo" in held, sqlite_site.show(held)["records"][0]["after"]["text"]) == (False, "proposed")
    sqlite_site.approve(held)
    assert (
        "doesn't keep"
        in data(agent.call("files_write_file", path="app/node_modules/new.js", content=""))["cannot_undo"]
    )
    assert "hard links" in json.dumps(sqlite_site.undo(agent.change("files_write_file", path="twin", content="new")))
    agent.call("files_write_file", path="app/node_modules/lib.js", content="new")
    last = agent.change("files_move_file", source="app", destination="moved")
    assert sqlite_site.cli_json("rewind", "--run", last["run"], "--yes")["undone"] == 3
    assert sorted(path.name for path in docs.rglob("*")) == ["app", "lib.js", "node_modules", "other", "twin"]
    assert (docs / "app" / "node_modules" / "lib.js").read_text() == "old"


def test_a_home_folder_is_no_workspace(sqlite_site, project, home):
    report = import_servers(sqlite_site, project, files=[files_server()[0], str(home)])
    assert ("workspace" in report["config"], "a home or root folder" in report["notes"][0]) == (False, True)
    configure(sqlite_site, files=filesystem(sqlite_site, workspace="~"))
    assert "never a workspace" in sqlite_site.cli_json("config", "check")["warnings"][0]
    assert data(Agent(sqlite_site).call("files_write_file", path="new", content=""))["status"] == "held"


def test_a_person_lists_any_servers_confined_tools_and_a_crash_is_settled(site):
    upstream = notes(site, workspace="notes", workspace_tools=["put"])
    del upstream["recipes"]
    configure(site, n=upstream)
    agent = Agent(site)
    assert data(agent.call("n_remove", name="a"))["status"] == "held"
    assert "doesn't keep" in data(agent.call("n_put", name="a", text="", path="node_modules/a"))["cannot_undo"]
    assert site.cli_json("policy", "explain", "triage", "n_put")["decision"] == "allow"
    change = agent.change("n_put", name="a", text="crash")
    assert change["result"] == "unknown"
    site.cli("settle")
    site.undo(change, skip_conflicts=True)
    assert not (site.folder / "notes" / "a.note").exists()


def test_after_an_import_no_read_of_a_common_server_is_held(sqlite_site, project):
    python = {name: [installed_alone("python", f"mcp-server-{name}")] for name in ("git", "time", "fetch")}
    npm = {
        name: [installed_alone(f"{name}@2026.8.31", f"mcp-server-{name}")]
        for name in ("memory", "everything", "sequential-thinking")
    }
    playwright = [installed_alone("playwright", "playwright-mcp")]
    import_servers(sqlite_site, project, filesystem=files_server(), playwright=playwright, **python, **npm)
    table = {}
    for name in sqlite_site.app.config.upstreams:
        tools = sqlite_site.cli_json("upstreams", "check", name)["tools"]
        assert [tool["tool"] for tool in tools if tool["says_read_only"] and tool["treatment"] != "read"] == []
        table[name] = [sum(tool["treatment"] == one for tool in tools) for one in ("read", "undoable", "held")]
    assert table == {
        "filesystem": [10, 4, 0],
        "git": [7, 5, 0],
        "memory": [3, 6, 0],
        "time": [2, 0, 0],
        "fetch": [1, 0, 0],
        "sequential-thinking": [1, 0, 0],
        "everything": [9, 0, 3],
        "playwright": [8, 0, 17],
    }


def test_a_playwright_read_that_names_a_file_is_held(sqlite_site):
    command = [installed_alone("playwright", "playwright-mcp")]
    configure(sqlite_site, b={"command": command, "recipes": "playwright"})
    agent = Agent(sqlite_site)
    assert data(agent.call("b_browser_snapshot", filename="README.md"))["status"] == "held"
    assert data(agent.call("b_browser_tabs", action="close"))["status"] == "held"
    upstream = sqlite_site.app.config.upstreams["b"]
    assert Coverage(upstream, {"browser_snapshot": {}}).treatment("browser_snapshot", {}).verdict == "read"
