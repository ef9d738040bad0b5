"""Real coding agents and a real agent framework as MCP clients, each driven by a scripted model."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import tomli_w

from checkrein.app.locations import Locations
from checkrein.changes.history.listing import Selection
from checkrein.compat.first_release import Checkrein
from tests.support.agents import AGENTS
from tests.support.coding import Project
from tests.support.npm import installed_alone
from tests.support.scripted_model import Use
from tests.support.site import ADMIN, eventually
from tests.support.upstreams import configure, notes

pytestmark = pytest.mark.full

FILES = {"claude-code": "my project/.mcp.json", "codex": ".codex/config.toml", "gemini": ".gemini/settings.json"}
ASK = '\n[[policy]]\nrecords.path = "*/asked.txt"\ndecision = "ask"\n'


def use(client, tool, **arguments):
    if client == "codex":
        return Use(tool, arguments, namespace="mcp__checkrein")
    return Use(f"mcp__checkrein__{tool}" if client == "claude-code" else f"mcp_checkrein_{tool}", arguments)


def approve_held(app, count=1):
    for _ in range(count):
        [held] = eventually(lambda: app.listing.overview(ADMIN, Selection(result="held"))["changes"], 150)
        app.approvals.approve(ADMIN, held["id"])


@pytest.mark.parametrize("kind", AGENTS, ids=lambda kind: kind.name)
def test_an_imported_server_works_waits_and_is_journaled_once_beside_the_hooks(tmp_path, monkeypatch, kind):
    with closing(Project(tmp_path, monkeypatch)) as project:
        agent, name = kind(project.home, project.root), kind.name
        agent.allowed_tools = ("Bash", "mcp__checkrein")
        servers = {
            "files": {"command": installed_alone("filesystem@2026.8.31", "mcp-server-filesystem"), "args": ["."]}
        }
        file, config = project.home / FILES[name], project.home / "checkrein.toml"
        file.parent.mkdir(exist_ok=True)
        file.write_text(
            tomli_w.dumps({"mcp_servers": servers}) if name == "codex" else json.dumps({"mcpServers": servers})
        )
        project.cli("upstreams", "import", file, "--out", config, "--edit", "--agent", name)
        config.write_text(config.read_text() + ASK)
        project.install(name)

        with Checkrein(Locations(config=config)) as app, ThreadPoolExecutor() as pool:
            approving = pool.submit(approve_held, app)
            model = agent.run(
                "Tidy up",
                use(name, "begin_run", name="tidy"),
                agent.shell("ls"),
                use(name, "files_write_file", path="new.txt", content="new"),
                use(name, "files_write_file", path="asked.txt", content="approved"),
                use(name, "files_read_text_file", path="asked.txt"),
                agent.shell("ls"),
            )
            approving.result()

        assert "Successfully wrote to asked.txt" in model.results[3]
        assert "approved" in model.results[4]
        done = [(one["tool"], one["run"]) for one in project.cli("--config", config, "changes", "--json")["changes"]]
        assert done == [("files_write_file", "tidy")] * 2
        project.cli("--config", config, "rewind", "--run", "tidy", "--yes")
        assert list(project.root.glob("*.txt")) == []


def test_a_pydantic_ai_agent_gets_through_several_held_calls_with_no_retry(sqlite_site):
    from pydantic_ai import Agent
    from pydantic_ai.mcp import MCPToolset
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def model(messages, _info):
        if len(results := [message.parts[0].content for message in messages[2::2]]) < 3:
            return ModelResponse([ToolCallPart("n_put", {"name": str(len(results)), "text": "x"})])
        return ModelResponse([TextPart(" ".join(results))])

    configure(sqlite_site, [{"decision": "ask"}], wait=60, n=notes(sqlite_site))
    tools = MCPToolset(f"{sqlite_site.url}/mcp", headers={"Authorization": f"Bearer {sqlite_site.token('triage')}"})
    with ThreadPoolExecutor() as pool:
        approving = pool.submit(approve_held, sqlite_site.app, 3)
        run = pool.submit(Agent(FunctionModel(model), toolsets=[tools], retries=0).run_sync, "Take three notes")
        assert run.result().output == "Saved. Saved. Saved."
        approving.result()
