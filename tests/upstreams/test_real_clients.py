"""Real coding agents and a real agent framework as MCP clients, each driven by a scripted model."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
import tomli_w

from checkrein.app.locations import Locations
from checkrein.changes.history.listing import Selection
from checkrein.compat.first_release import Checkrein
from tests.support.agents import AGENTS
from tests.support.coding import Project
from tests.support.npm import installed_alone
from tests.support.scripted_model import Use
from tests.support.site import ADMIN
from tests.support.upstreams import configure, notes

pytestmark = pytest.mark.full

FILES = {"claude-code": "my project/.mcp.json", "codex": ".codex/config.toml", "gemini": ".gemini/settings.json"}
# On a busy machine, Claude Code would start without the tools.
PATIENCE = {"MCP_CONNECTION_NONBLOCKING": "false", "MCP_CONNECT_TIMEOUT_MS": "90000", "MCP_TIMEOUT": "90000"}
NO_PROMPTS = '-cmcp_servers.checkrein.default_tools_approval_mode="approve"'
ASK = '\n[[policy]]\nrecords.path = "*/asked.txt"\ndecision = "ask"\n'


def use(client, tool, **arguments):
    if client == "codex":
        return Use(tool, arguments, namespace="mcp__checkrein")
    return Use(f"mcp__checkrein__{tool}" if client == "claude-code" else f"mcp_checkrein_{tool}", arguments)


@contextmanager
def approving(app):
    """Someone approves each held call, while the agent waits for it."""

    def approve():
        while not done.wait(0.3):
            for held in app.listing.overview(ADMIN, Selection(result="held"))["changes"]:
                app.approvals.approve(ADMIN, held["id"])

    done = threading.Event()
    with ThreadPoolExecutor() as pool:
        approver = pool.submit(approve)
        try:
            yield
        finally:
            done.set()
            approver.result()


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
        file.write_text(file.read_text().replace("startup_timeout_sec = 30", "startup_timeout_sec = 90"))

        with Checkrein(Locations(config=config)) as app, approving(app):
            model = agent.run(
                "Tidy up",
                use(name, "begin_run", name="tidy"),
                agent.shell("ls"),
                use(name, "files_write_file", path="new.txt", content="new"),
                use(name, "files_write_file", path="asked.txt", content="approved"),
                use(name, "files_read_text_file", path="asked.txt"),
                agent.shell("ls"),
                arguments=[NO_PROMPTS] if name == "codex" else [],
                environment=PATIENCE,
            )

        assert "Successfully wrote to asked.txt" in model.results[3], model.results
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
    with approving(sqlite_site.app), ThreadPoolExecutor() as pool:
        run = pool.submit(Agent(FunctionModel(model), toolsets=[tools], retries=0).run_sync, "Take three notes")
        assert run.result().output == "Saved. Saved. Saved."


def test_a_pydantic_ai_agent_that_is_set_up_as_the_guide_says_outlasts_slow_approvers_and_denials(sqlite_site):
    from pydantic_ai import Agent
    from pydantic_ai.mcp import MCPToolset
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def model(messages, _info):
        results = [message.parts[0].content for message in messages[2::2]]
        if len(results) == 6:
            return ModelResponse([TextPart(" ".join(result["result"] for result in results[1::2]))])
        if len(results) % 2 == 0:
            return ModelResponse([ToolCallPart("n_put", {"name": str(len(results)), "text": "x"})])
        held, approvals = json.loads(results[-1])["change_id"], sqlite_site.app.approvals
        (approvals.deny if len(results) == 3 else approvals.approve)(ADMIN, held)
        return ModelResponse([ToolCallPart("wait_for_change", {"change_id": held})])

    configure(sqlite_site, [{"decision": "ask"}], wait=0.1, n=notes(sqlite_site))
    headers = {"Authorization": f"Bearer {sqlite_site.token('triage')}"}
    tools = MCPToolset(f"{sqlite_site.url}/mcp", headers=headers, tool_error_behavior="failed")
    with ThreadPoolExecutor() as pool:
        run = pool.submit(Agent(FunctionModel(model), toolsets=[tools], retries=0).run_sync, "Take three notes")
        assert run.result().output == "done denied done"
