"""What `upstreams import` recognises, asks, leaves out and edits."""

import json
import subprocess
import sys
import tomllib

import pytest
import tomli_w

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
env_vars = [{ name = "REGION", source = "local" }]
disabled_tools = ["drop"]
tool_timeout_sec = 300
startup_timeout_sec = 60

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
            "startup_seconds": 60,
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
    assert servers["checkrein"]["tool_timeout_sec"] > 300 + 45
    assert servers["checkrein"]["startup_timeout_sec"] > 60
    assert path.read_text().startswith('# My settings.\nmodel = "gpt-5.5"\n')
    assert path.with_name("config.toml.before-checkrein").read_text() == CODEX


def test_geminis_settings_are_read_and_edited(sqlite_site):
    servers = {
        "tracker": {
            "httpUrl": "https://tracker.example/mcp",
            "headers": {"X-Team": "$TEAM"},
            "includeTools": ["get()"],
        },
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
    assert list(edited["mcpServers"]) == ["checkrein", "excluded", "unlisted"]
    assert edited["mcpServers"]["checkrein"]["env"] == {"TEAM": "${TEAM}"}


def test_a_filesystem_server_that_lives_by_its_clients_roots_still_has_a_folder(sqlite_site, home):
    project = sqlite_site.folder / "project"
    servers = {"mcpServers": {"f": {"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem"]}}}
    files = imported(sqlite_site, write(project / ".mcp.json", servers))["upstreams"]["f"]
    assert (files["command"][-1], files["workspace"], "roots" in files) == (str(project), str(project), False)
    files = imported(sqlite_site, write(home / ".cursor" / "mcp.json", servers))["upstreams"]["f"]
    assert (len(files["command"]), files["roots"]) == (3, True)


def test_a_registered_oauth_client_is_carried_over(sqlite_site):
    oauth = {"clientId": "ours", "clientSecret": "${SECRET}", "callbackPort": 8080}
    servers = {"My Tracker": {"url": "https://tracker.example/mcp", "oauth": oauth}}
    report = imported(sqlite_site, write(sqlite_site.folder / ".mcp.json", {"mcpServers": servers}))
    assert report["upstreams"]["My-Tracker"]["oauth"] == {
        "client_id": "ours",
        "client_secret": "${SECRET}",
        "port": 8080,
    }
    assert all(part in " ".join(report["notes"]) for part in ("login My-Tracker", "http://127.0.0.1:8080/callback"))


def test_import_makes_the_folder_and_says_what_a_terminal_needs_and_why_a_server_failed(sqlite_site):
    broken = {"command": sys.executable, "args": ["-c", "import absent"], "env": {"DATA": "${HOME}/data"}}
    file, out = write(sqlite_site.folder / ".mcp.json", {"mcpServers": {"b": broken}}), sqlite_site.folder / "a b" / "c"
    said = sqlite_site.cli("upstreams", "import", file, "--out", str(out)).stdout
    assert (out.exists(), f"export CHECKREIN_CONFIG='{out}'" in said) == (True, True)
    assert ("No module named 'absent'" in said, "variables too" in said) == (True, False)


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


@pytest.mark.parametrize("name", [".mcp.json", "config.toml"])
def test_a_second_import_adds_the_new_servers_and_keeps_what_a_person_wrote(sqlite_site, name):
    path, out, is_codex = sqlite_site.folder / name, sqlite_site.folder / "new.toml", name.endswith("toml")
    form, loads, dumps = (
        ("mcp_servers", tomllib.loads, tomli_w.dumps) if is_codex else ("mcpServers", json.loads, json.dumps)
    )

    def add(server, variable):
        needs = {"env_vars": [variable]} if is_codex else {"env": {variable: f"${{{variable}}}"}}
        had = loads(path.read_text())[form] if path.exists() else {}
        return write(path, dumps({form: had | {server: TIME | needs}}))

    imported(sqlite_site, add("first", "A"), "--edit", "--out", str(out), "--agent", "ada")
    out.write_text(mine := out.read_text() + '\n# Mine.\n[[policy]]\ndecision = "ask"\n')
    imported(sqlite_site, add("second", "B"), "--edit", "--out", str(out))
    assert out.read_text().startswith(mine)
    assert list(tomllib.loads(both := out.read_text())["upstreams"]) == ["first", "second"]
    [entry] = loads(path.read_text())[form].values()
    assert ("ada" in entry["args"], sorted(entry["env_vars" if is_codex else "env"])) == (True, ["A", "B"])
    again = sqlite_site.cli("upstreams", "import", add("first", "C"), "--edit", "--out", str(out), status=2)
    assert ("already has an upstream named first" in again.stderr, out.read_text()) == (True, both)


def test_the_backup_of_a_file_that_git_ignores_cant_be_committed(sqlite_site):
    project = sqlite_site.folder / "project"
    write(project / ".gitignore", ".mcp.json\n")
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    file = write(project / ".mcp.json", {"mcpServers": {"time": TIME}})
    imported(sqlite_site, file, "--edit", "--out", str(sqlite_site.folder / "new.toml"))
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=project, text=True) == "?? .gitignore\n"


def test_a_servers_long_timeout_is_kept_by_the_gate_and_by_its_client(sqlite_site):
    file = write(sqlite_site.folder / ".gemini" / "settings.json", {"mcpServers": {"t": TIME | {"timeout": 900_000}}})
    report = imported(sqlite_site, file)
    assert report["upstreams"]["t"]["timeout_seconds"] == 900
    assert report["entry"]["mcpServers"]["checkrein"]["timeout"] > (900 + 45) * 1000


SCATTERED = """\
notes = '''
[mcp_servers.a]
'''

[mcp_servers.a]
command = "run"
args = [
  "[x]",
]

# Trusted by hand.
[projects."/srv/app"]
trust_level = "trusted"

[mcp_servers."b.c"]
command = "run"

# Off until the key is renewed.
[mcp_servers.off]
command = "run"
enabled = false

[mcp_servers.a.env]
X = "1"
"""
OFF = '{ command = "run", enabled = false }'


@pytest.mark.parametrize(
    "text",
    [
        SCATTERED,
        'mcp_servers.a.command = "run"\n# Mine.\nmcp_servers.off = ' + OFF + '\nmodel = "m"',
        'mcp_servers = { a = { command = "run" }, off = ' + OFF + ' }\n# Mine.\n[tui]\ntheme = "dark"\n',
        '[mcp_servers]\na = { command = "run" }\noff = ' + OFF + "\n# Mine.\n[[skills]]\npath = 'a'\n",
    ],
    ids=["scattered", "dotted", "inline", "members"],
)
def test_an_edit_of_codexs_file_keeps_all_else_however_it_is_laid_out(sqlite_site, text):
    path = sqlite_site.folder / "config.toml"
    report = imported(sqlite_site, write(path, text), "--edit", "--out", str(sqlite_site.folder / "new.toml"))
    servers = {"off": {"command": "run", "enabled": False}} | report["entry"]["mcp_servers"]
    assert tomllib.loads(path.read_text()) == tomllib.loads(text) | {"mcp_servers": servers}
    assert {line for line in text.splitlines() if line.startswith("#")} <= set(path.read_text().splitlines())


def test_an_edit_of_a_json_file_keeps_its_comments_layout_and_line_ends(sqlite_site):
    head = '\ufeff// Mine.\r\n{\r\n\t"ratio": 1.50, // Exactly.\r\n\t"mcp": {"allowed": []},\r\n\t"mcpServers": {\r\n'
    old = '\t\t// No longer served.\r\n\t\t"old": {"url": "https://old.example/sse"}'
    tail = "\r\n\t}\r\n}\r\n"
    servers = f'\t\t"caf\\u00e9": {json.dumps(TIME)},\r\n{old},\r\n\t\t"time": {json.dumps(TIME)}'
    (path := sqlite_site.folder / "settings.json").write_bytes((head + servers + tail).encode())
    report = imported(sqlite_site, str(path), "--edit", "--out", str(sqlite_site.folder / "new.toml"))
    entry = json.dumps(report["entry"]["mcpServers"]["checkrein"], indent="\t").replace("\n", "\r\n\t\t")
    assert path.read_bytes().decode() == f'{head}\t\t"checkrein": {entry},\r\n{old}{tail}'


def test_what_a_running_client_writes_during_an_import_stays(sqlite_site):
    path, later, out = (sqlite_site.folder / name for name in (".mcp.json", "later.json", "new.toml"))
    command = ("upstreams", "import", str(path), "--out", str(out), "--edit")
    servers = {"writer": {"command": "mv", "args": [str(later), str(path)]}}  # Import starts it, to ask for its tools.
    write(path, {"mcpServers": servers})
    write(later, meanwhile := {"mcpServers": servers | {"new": TIME}})
    assert "have changed since" in sqlite_site.cli(*command, status=2).stderr
    assert (json.loads(path.read_text()), out.exists()) == (meanwhile, False)
    write(later, meanwhile | {"startups": 2})
    sqlite_site.cli(*command)
    assert json.loads(path.read_text())["startups"] == 2


def test_a_projects_private_servers_dont_silently_replace_the_users(sqlite_site, home, monkeypatch):
    monkeypatch.chdir(sqlite_site.folder)
    projects = {str(sqlite_site.folder): {"mcpServers": {"s": NOTES}}}
    file = write(home / ".claude.json", {"mcpServers": {"s": TIME}, "projects": projects})
    options = ("--edit", "--out", str(sqlite_site.folder / "new.toml"))
    refusal = sqlite_site.cli("upstreams", "import", file, "--no-connect", *options, status=2)
    assert "two different servers named s" in refusal.stderr
    write(home / ".claude.json", {"mcpServers": {"time": TIME}, "projects": projects})
    assert any("s was for this project alone" in note for note in imported(sqlite_site, file, *options)["notes"])
    edited = json.loads((home / ".claude.json").read_text())
    assert (list(edited["mcpServers"]), list(edited["projects"].values())) == (["checkrein"], [{"mcpServers": {}}])


def test_what_geminis_other_settings_turn_off_stays_off(sqlite_site, home):
    write(home / ".gemini" / "settings.json", {"mcp": {"excluded": ["a"], "allowed": ["a", "Docs", "d"]}})
    write(home / ".gemini" / "mcp-server-enablement.json", {"docs": {"enabled": False}, "d": {"enabled": True}})
    servers = {"mcpServers": dict.fromkeys(["a", "Docs", "c", "d"], TIME)}
    report = imported(sqlite_site, write(sqlite_site.folder / ".gemini" / "settings.json", servers))
    assert report["kept"] == ["a", "Docs", "c"]
    assert any("See that checkrein is among them" in note for note in report["notes"])


@pytest.mark.parametrize(
    ("settings", "kept"),
    [
        ({"deniedMcpServers": [{"serverName": "my.time"}, {"serverUrl": "https://*.example/*"}]}, ["my.time", "web"]),
        ({"deniedMcpServers": [{"serverCommand": ["run", "it"]}]}, ["own"]),
        ({"allowedMcpServers": [{"serverName": "own"}]}, ["my.time", "web"]),
        ({"allowedMcpServers": [{"serverName": "web"}, {"serverCommand": ["run", "it"]}]}, ["my.time"]),
        ({"permissions": {"deny": ["mcp__my_time", "mcp__w*", "mcp__*__drop", "Bash"]}}, ["my.time", "web"]),
    ],
)
def test_what_an_administrator_has_turned_off_stays_off(sqlite_site, monkeypatch, settings, kept):
    write(managed := sqlite_site.folder / "managed-settings.json", settings)
    monkeypatch.setattr("checkrein.targets.upstream.importing.turned_off.MANAGED_BY_CLAUDE", [managed])
    servers = {"my.time": TIME, "own": {"command": "run", "args": ["it"]}, "web": {"url": "https://a.example/mcp"}}
    write(sqlite_site.folder / ".claude" / "settings.json", {"permissions": {"ask": ["mcp__own__send"]}})
    report = imported(sqlite_site, write(sqlite_site.folder / ".mcp.json", {"mcpServers": servers}))
    assert report["kept"] == kept
    assert any("ask before own's send" in note for note in report["notes"]) == ("own" not in kept)
    if "permissions" in settings:
        assert report["upstreams"]["own"]["exclude_tools"] == ["drop"]


def test_servers_that_give_one_variable_different_defaults_keep_their_own(sqlite_site):
    servers = {name: {"command": "run", "args": [f"${{DATA:-/srv/{name}}}"]} for name in "ab"}
    report = imported(sqlite_site, write(sqlite_site.folder / ".mcp.json", {"mcpServers": servers}))
    assert report["entry"]["mcpServers"]["checkrein"]["env"] == {"DATA": "${DATA:-}"}
    assert report["upstreams"]["a"]["command"] == ["run", "${DATA:-/srv/a}"]


def test_a_variable_that_only_a_servers_own_env_sets_is_left_for_its_command(sqlite_site):
    script = f'exec "{sys.executable}" "${{ITS_SCRIPT}}"'
    upstream = notes(sqlite_site, command=["sh", "-c", script], env={"ITS_SCRIPT": NOTES["args"][0]})
    configure(sqlite_site, n=upstream)
    assert sqlite_site.cli_json("upstreams", "check", "n")["tools"]
