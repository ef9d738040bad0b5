"""What `upstreams import` recognises, asks, leaves out and edits."""

import json
import sys
import tomllib

import pytest

from tests.support.upstreams import SERVERS, Agent, configure, data, notes

NOTES = {"command": sys.executable, "args": [str(SERVERS / "notes.py")]}
TIME = {"command": "uvx", "args": ["mcp-server-time"]}

CODEX = """\
# My settings.
model = "gpt-5.5"

[mcp_servers.files]
command = "run"
args = ["$HOME"]
env = { PRICE = "$5 or ${MORE}" }
env_vars = ["REGION"]
disabled_tools = ["drop"]
tool_timeout_sec = 300

[mcp_servers.tracker]
url = "https://tracker.example/mcp"
bearer_token_env_var = "TRACKER_TOKEN"
env_http_headers = { X-Team = "TEAM" }

[mcp_servers.off]
command = "run"
enabled = false
"""


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return str(path)


def imported(site, file, *options):
    report = site.cli_json("upstreams", "import", file, "--no-connect", *options)
    return report | tomllib.loads(report["config"])


@pytest.mark.parametrize(
    ("server", "profile"),
    [
        ("uvx mcp-server-git --repository .", "git"),
        ("python -m mcp_server_git", "git"),
        ("uvx mcp-server-gitlab", None),
        ("uvx mcp-server-time --local-timezone=UTC", "time"),
        ("docker run -i --rm mcp/fetch", "fetch"),
        ("npx -y @modelcontextprotocol/server-filesystem@latest /srv/mcp-server-git", "filesystem"),
        ("npx -y @modelcontextprotocol/server-sequential-thinking", "sequential-thinking"),
        ("npx @playwright/mcp@latest", "playwright"),
        ("npx @executeautomation/playwright-mcp-server", None),
        ("docker run -i ghcr.io/github/github-mcp-server", "github"),
        ("https://api.githubcopilot.com/mcp/", "github"),
    ],
)
def test_a_common_server_is_recognised_however_it_is_started(sqlite_site, server, profile):
    described = {"url" if server.startswith("https") else "command": server}
    report = imported(sqlite_site, write(sqlite_site.folder / ".mcp.json", {"mcpServers": {"s": described}}))
    assert report["upstreams"]["s"].get("recipes") == profile
    assert any("untried" in note for note in report["notes"]) == (profile == "github")
    assert report["changes"] == {"approval_wait_seconds": 45}
    assert report["agents"] == {"*": {"changes_per_hour": 1000}}


@pytest.mark.parametrize(
    ("options", "typed", "reads"), [([], "y\n", ["echo"]), (["--yes"], "", ["echo"]), ([], "", None)]
)
def test_an_unknown_servers_read_only_tools_are_written_in_only_if_confirmed(sqlite_site, options, typed, reads):
    file, out = write(sqlite_site.folder / ".mcp.json", {"mcpServers": {"n": NOTES}}), sqlite_site.folder / "new.toml"
    result = sqlite_site.cli("upstreams", "import", file, "--out", str(out), *options, stdin=typed)
    assert "n says that these tools only read: echo" in result.stderr
    assert tomllib.loads(out.read_text())["upstreams"]["n"].get("reads") == reads
    assert tomllib.loads(out.read_text().replace("# reads", "reads"))["upstreams"]["n"]["reads"] == ["echo"]


def test_codexs_file_is_read_and_edited_with_its_comments(sqlite_site):
    path = sqlite_site.folder / ".codex" / "config.toml"
    report = imported(sqlite_site, write(path, CODEX), "--edit", "--out", str(sqlite_site.folder / "new.toml"))
    assert report["upstreams"] == {
        "files": {
            "command": ["run", "$HOME"],
            "cwd": str(sqlite_site.folder),
            "env": {"REGION": "${REGION:-}", "PRICE": "$$5 or $${MORE}"},
            "timeout_seconds": 300,
            "exclude_tools": ["drop"],
        },
        "tracker": {
            "url": "https://tracker.example/mcp",
            "headers": {"X-Team": "${TEAM}", "Authorization": "Bearer ${TRACKER_TOKEN}"},
        },
    }
    servers = tomllib.loads(path.read_text())["mcp_servers"]
    assert (list(servers), servers["checkrein"]["env_vars"]) == (
        ["off", "checkrein"],
        ["REGION", "TEAM", "TRACKER_TOKEN"],
    )
    assert path.read_text().startswith('# My settings.\nmodel = "gpt-5.5"\n')
    assert path.with_name("config.toml.before-checkrein").read_text() == CODEX


def test_geminis_settings_are_read_and_edited(sqlite_site):
    servers = {
        "tracker": {"httpUrl": "https://tracker.example/mcp", "headers": {"X-Team": "$TEAM"}, "includeTools": ["get"]},
        "excluded": TIME,
        "unlisted": TIME,
    }
    settings = {"theme": "dark", "mcp": {"allowed": ["tracker", "excluded"], "excluded": ["excluded"]}}
    path = sqlite_site.folder / ".gemini" / "settings.json"
    file = write(path, settings | {"mcpServers": servers})
    report = imported(sqlite_site, file, "--edit", "--out", str(sqlite_site.folder / "new.toml"))
    assert report["upstreams"] == {
        "tracker": {"url": "https://tracker.example/mcp", "headers": {"X-Team": "${TEAM}"}, "include_tools": ["get"]}
    }
    edited = json.loads(path.read_text())
    assert (edited["theme"], edited["mcp"]["allowed"][-1]) == ("dark", "checkrein")
    assert list(edited["mcpServers"]) == ["excluded", "unlisted", "checkrein"]
    assert edited["mcpServers"]["checkrein"]["env"] == {"TEAM": "${TEAM}"}


def test_what_claude_codes_settings_turn_off_stays_off(sqlite_site, home):
    project = sqlite_site.folder
    write(project / ".claude" / "settings.json", {"disabledMcpjsonServers": ["a"]})
    write(project / ".claude" / "settings.local.json", {"permissions": {"deny": ["mcp__b", "mcp__e__convert_time"]}})
    write(home / ".claude" / "settings.json", {"disabledMcpjsonServers": ["c"]})
    write(home / ".claude.json", {"projects": {str(project): {"disabledMcpjsonServers": ["d"]}}})
    file = write(project / ".mcp.json", {"mcpServers": dict.fromkeys("abcde", TIME)})
    report = imported(sqlite_site, file)
    assert (report["kept"], report["upstreams"]["e"]["exclude_tools"]) == (list("abcd"), ["convert_time"])
    write(project / ".claude" / "settings.json", "{")
    assert "settings.json may disable some" in sqlite_site.cli("upstreams", "import", file, status=2).stderr


def test_a_tool_that_is_excluded_is_out_of_an_agents_reach_but_not_of_an_undos(sqlite_site):
    configure(sqlite_site, n=notes(sqlite_site, exclude_tools=["remove"]))
    agent = Agent(sqlite_site)
    change = agent.change("n_put", name="a", text="x")
    assert "n_remove" not in {tool.name for tool in agent.list_tools().tools}
    assert data(agent.call("n_remove", name="a"))["code"] == "not_found"
    assert sqlite_site.undo(change)["status"] == "undone"


def test_an_edit_never_loses_a_backup_or_an_earlier_entry(sqlite_site):
    path, out = sqlite_site.folder / ".mcp.json", sqlite_site.folder / "new.toml"
    file = write(path, {"mcpServers": {"time": TIME}})
    assert "--edit needs --out" in sqlite_site.cli("upstreams", "import", file, "--edit", status=2).stderr
    write(path.with_name(".mcp.json.before-checkrein"), "older")
    assert imported(sqlite_site, file, "--edit", "--out", str(out))["backup"] == f"{file}.before-checkrein-2"
    edited = json.loads(path.read_text())
    write(path, {"mcpServers": edited["mcpServers"] | {"more": TIME}})
    before = path.read_text(), out.read_text()
    again = sqlite_site.cli("upstreams", "import", file, "--edit", "--out", str(out), "--force", status=2)
    assert "already has a server named checkrein" in again.stderr
    assert (path.read_text(), out.read_text()) == before
