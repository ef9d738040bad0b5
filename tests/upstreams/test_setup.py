"""Writing the configuration and recipes, by hand or from a client's file."""

import json
import tomllib

import pytest
from mcp import Client, StdioServerParameters

from tests.support.npm import program
from tests.support.site import refused
from tests.support.upstreams import NOTES_RECIPE, Agent, configure, filesystem, notes

VS_CODE = """\ufeff// Servers for this project.\r
{\r
  "inputs": [{"id": "hub-token", "type": "promptString", "password": true}],\r
  "servers": {\r
    /* a comment, with a "quote" */\r
    "My Files": {"command": "npx",\r
      "args": ["-y", "@modelcontextprotocol/server-filesystem", "${workspaceFolder}/docs"],},\r
    "hub": {"type": "http", "url": "https://hub.example/mcp//x",\r
      "headers": {"Authorization": "Bearer ${input:hub-token}"}},\r
    "My.Files": {"command": "run", "args": ["--port", 80],\r
      "env": {"A": "${env:A}", "PASSWORD": "pa$word", "ON": true}},\r
    "old": {"type": "sse", "url": "https://old.example/sse"},\r
  },\r
}"""


@pytest.mark.full
def test_check_lists_each_tool_with_its_reason(sqlite_site):
    configure(sqlite_site, files=filesystem(sqlite_site))
    tools = {tool["tool"]: tool for tool in sqlite_site.cli_json("upstreams", "check", "files")["tools"]}
    treatments = {name: tool["treatment"] for name, tool in tools.items() if tool["treatment"] != "read"}
    assert treatments == dict.fromkeys(["write_file", "edit_file", "move_file"], "undoable") | {
        "create_directory": "held"
    }
    assert "not a new file" in tools["write_file"]["reason"]
    assert "It has files" in sqlite_site.cli("upstreams", "check", "other", status=2).stderr


def test_a_recipe_covers_nothing_until_it_has_the_schemas_that_check_prints(sqlite_site):
    recipe = sqlite_site.folder / "mine.toml"
    recipe.write_text(NOTES_RECIPE.read_text().partition("[schemas]")[0])
    configure(sqlite_site, n=notes(sqlite_site, recipes="mine.toml"))
    assert '[schemas] lacks the line put = "' in sqlite_site.cli("upstreams", "check", "n").stdout
    recipe.write_text(recipe.read_text() + sqlite_site.cli("upstreams", "check", "n", "--schemas").stdout)
    assert "undoable" in sqlite_site.cli("upstreams", "check", "n").stdout


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ('"read.found.data"', '"read.found.("', "kinds.note.image: 'read.found.(' isn't an expression"),
        ('"read.found.data"', '"read.fuond.data"', "kinds.note: image uses read.fuond, but read has found"),
        ('"read.found.data"', '"read.found.data | nonesuch"', "kinds.note.image"),
        ('"args.text"', '"hello"', "tools.put.touches.0.after: hello isn't known here"),
        ('"read.found.data"', '"read.found.json"', "image uses read.*.json, but read.* has text, data, bytes"),
        ("image = ", "images = ", "read.found.arguments uses key, but with images"),
        ("after.text", "after.txt", "tools.put.touches.0.after names txt"),
        ('"delete", key.name', '"delete", key.nam', "tools.remove.touches.0.key must have name"),
        ('does = "delete"', 'does = "erase"', "tools.remove.touches.0.does"),
        ('kind = "note", does = "write"', 'kind = "memo", does = "write"', "tools.put.touches.0.kind"),
        ('reads = ["get"]', "", "kinds.note.read.found.tool: get must be listed in reads"),
        ("delete = [", "delte = [", "kinds.note.delte isn't a known field"),
        ('"No such note"', '"("', "kinds.note.read.found.absent"),
        ("[kinds.note]", "[kinds.note", "isn't valid TOML"),
    ],
)
def test_a_mistake_in_a_recipe_is_named_by_file_and_field(sqlite_site, old, new, named):
    (sqlite_site.folder / "mine.toml").write_text(NOTES_RECIPE.read_text().replace(old, new))
    with refused("invalid", "upstreams.n.recipes", "mine.toml", named):
        configure(sqlite_site, n=notes(sqlite_site, recipes="mine.toml"))


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("args.text", "args.txet", "tools.put.touches.0 uses args.txet"),
        ('text = "wanted', 'body = "wanted', "kinds.note.create.0 passes body"),
        ('"remove", arguments.name = "key.name"', '"remove"', "kinds.note.delete.0 lacks name"),
        ('"read.found.data"', '{ result = "read.found.text" }', "the image has no text, only result"),
    ],
)
def test_a_recipe_that_doesnt_fit_its_server_holds_the_call(sqlite_site, old, new, said):
    (sqlite_site.folder / "mine.toml").write_text(NOTES_RECIPE.read_text().replace(old, new))
    configure(sqlite_site, n=notes(sqlite_site, recipes="mine.toml"))
    (sqlite_site.folder / "notes" / "a.note").write_text("precious")
    change = Agent(sqlite_site).change("n_put", name="a", text="b")
    assert (change["result"], said in change["cannot_undo"]) == ("held", True)


def test_a_users_own_file_is_imported_for_the_current_project(sqlite_site, monkeypatch):
    home, project = sqlite_site.folder, sqlite_site.folder / "project"
    project.mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setenv("HOME", str(home))
    servers = {
        "files": {"command": 'node "/opt/my server/index.js" ${workspaceFolder}'},
        "keyed": {"command": "run", "args": ["--api-key", "abcdef123456789"]},
        "off": {"command": "run"},
    }
    (home / ".cursor").mkdir()
    for file in (home / ".cursor" / "mcp.json", home / ".claude.json"):
        file.write_text(
            json.dumps({"mcpServers": servers, "projects": {str(project): {"disabledMcpServers": ["off"]}}})
        )
        adoption = sqlite_site.cli_json("upstreams", "import", str(file), "--no-connect")
        files = tomllib.loads(adoption["config"])["upstreams"]["files"]
        assert files == {"command": ["node", "/opt/my server/index.js", str(project)], "cwd": str(project)}
        assert adoption["kept"] == ["off"]
        assert any("keyed has a credential written out" in note for note in adoption["notes"])


@pytest.mark.parametrize("expression", ["args.name.absent", "args.name.__class__", "[args.name]"])
def test_an_expression_that_fails_holds_the_call(sqlite_site, expression):
    (sqlite_site.folder / "mine.toml").write_text(NOTES_RECIPE.read_text().replace("args.name", expression))
    configure(sqlite_site, n=notes(sqlite_site, recipes="mine.toml"))
    change = Agent(sqlite_site).change("n_put", name="a", text="b")
    assert change["result"] == "held"
    assert change["cannot_undo"].startswith("The recipe can't follow this call")


@pytest.mark.parametrize(
    ("upstream", "named"),
    [
        ({}, "one of command and url"),
        ({"command": "npx server"}, "upstreams.n.command"),
        ({"url": "localhost:80"}, "must start with http"),
        ({"command": ["a"], "headers": {"A": "b"}}, "headers are for a url"),
        ({"command": ["a"], "recipes": "filesytem"}, "one of everything, fetch, filesystem"),
    ],
)
def test_a_mistake_in_an_upstream_is_named(sqlite_site, upstream, named):
    with refused("invalid", named):
        configure(sqlite_site, n=upstream)


def test_policy_is_checked_and_explained_without_connecting(sqlite_site):
    tools = ["files_write_*", "file_write", "files_read_file", "files_write_file"]
    policy = [{"tool": tool, "decision": "ask"} for tool in tools]
    configure(sqlite_site, policy, files={"command": ["never-run"], "recipes": "filesystem"})
    warnings = sqlite_site.cli_json("config", "check")["warnings"]
    assert [warning.split()[2] for warning in warnings] == ["2", "3", "4"]
    assert sqlite_site.cli_json("policy", "explain", "triage", "files_write_file")["rule"] == 1


def test_a_vs_code_file_is_translated_with_its_comments_and_variables(sqlite_site):
    file = sqlite_site.folder / ".vscode" / "mcp.json"
    file.parent.mkdir()
    file.write_text(VS_CODE, newline="")
    adoption, cwd = sqlite_site.cli_json("upstreams", "import", str(file), "--no-connect"), str(sqlite_site.folder)
    assert tomllib.loads(adoption["config"])["upstreams"] == {
        "My-Files": {
            "command": ["npx", "-y", "@modelcontextprotocol/server-filesystem", f"{cwd}/docs"],
            "cwd": cwd,
            "recipes": "filesystem",
        },
        "hub": {"url": "https://hub.example/mcp//x", "headers": {"Authorization": "Bearer ${INPUT_HUB_TOKEN}"}},
        "My-Files-2": {
            "command": ["run", "--port", "80"],
            "cwd": cwd,
            "env": {"A": "${A}", "PASSWORD": "pa$$word", "ON": "true"},
        },
    }
    assert adoption["entry"]["servers"]["checkrein"]["env"] == {
        "INPUT_HUB_TOKEN": "${input:hub-token}",
        "A": "${env:A}",
    }
    assert adoption["kept"] == ["old"]
    assert any("credential written out in PASSWORD" in note for note in adoption["notes"])


@pytest.mark.full
def test_the_printed_entry_runs_the_imported_servers_and_nothing_is_overwritten(sqlite_site):
    file, out = sqlite_site.folder / ".mcp.json", sqlite_site.folder / "new.toml"
    original = json.dumps({"mcpServers": {"files": {"command": program("mcp-server-filesystem"), "args": ["."]}}})
    file.write_text(original)
    entry = sqlite_site.cli_json("upstreams", "import", str(file), "--out", str(out))["entry"]["mcpServers"][
        "checkrein"
    ]
    parameters = StdioServerParameters(command=entry["command"], args=entry["args"], env=sqlite_site.environment)
    agent = Agent(sqlite_site, "stdio", connection=Client(parameters))
    assert agent.call("files_read_text_file", path=".mcp.json").content[0].text == original
    assert out.stat().st_mode & 0o077 == 0
    out.write_text("# mine")
    assert "exists" in sqlite_site.cli("upstreams", "import", str(file), "--out", str(out), status=2).stderr
    sqlite_site.cli("upstreams", "import", str(file), "--out", str(file), "--force", status=2)
    assert (out.read_text(), file.read_text()) == ("# mine", original)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        (b'{"mcpServers": {', "isn't valid JSON: line 1"),
        (b"[]", 'no "mcpServers" or "servers"'),
        (b'{"servers": {}}', "names no server"),
        (b'{"servers": {"a": {"args": []}}}', "servers.a: it has neither"),
        (b'{"servers": {"a": {"command": "x", "args": "y"}}}', "servers.a: args"),
        (b'{"servers": {"a": {"command": "x"}, "a": {"command": "y"}}}', "two different entries named 'a'"),
        ("{}".encode("utf-16"), "isn't UTF-8"),
    ],
)
def test_a_file_that_cant_be_imported_says_why(sqlite_site, content, named):
    (sqlite_site.folder / "mcp.json").write_bytes(content)
    assert named in sqlite_site.cli("upstreams", "import", str(sqlite_site.folder / "mcp.json"), status=2).stderr
