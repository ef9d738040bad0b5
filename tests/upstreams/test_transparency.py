"""An agent gets through the gate what it would get from the server."""

import os
import socket
import subprocess
import sys

import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp_types import (
    CreateMessageResult,
    ElicitResult,
    PromptReference,
    ResourceTemplateReference,
    TextContent,
)

from tests.support.npm import program
from tests.support.site import eventually
from tests.support.upstreams import ALLOW, SERVERS, Agent, configure, data, events, filesystem, memory, notes, text

pytestmark = pytest.mark.filterwarnings("ignore::mcp.shared.exceptions.MCPDeprecationWarning")

CLIENTS = [("stdio", "legacy"), ("stdio", "auto"), ("http", "legacy"), ("http", "auto")]
OF_THE_REVISION = {"meta", "result_type", "ttl_ms", "cache_scope"}


def directly(site, upstream, **settings):
    program, *arguments = upstream["command"]
    parameters = StdioServerParameters(command=program, args=arguments, env=upstream.get("env"))
    return Agent(site, "stdio", connection=Client(parameters, mode="legacy", **settings))


def outcome(request, *arguments):
    try:
        return request(*arguments).model_dump(exclude=OF_THE_REVISION)
    except MCPError as error:
        return error.error


def answering(who):
    async def elicit(context, params):
        return ElicitResult(action="accept", content={"who": who})

    async def sample(context, params):
        return CreateMessageResult(role="assistant", model="m", content=TextContent(type="text", text=who))

    return {"elicitation_callback": elicit, "sampling_callback": sample}


def collecting(heard):
    async def collect(message):
        heard.append(message)

    return collect


@pytest.fixture
def everything_over_http():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def start():
        command = [program("mcp-server-everything"), "streamableHttp"]
        started.append(subprocess.Popen(command, env=os.environ | {"PORT": str(port)}, stdout=subprocess.DEVNULL))
        return started[-1]

    started = []
    yield f"http://127.0.0.1:{port}/mcp", start
    for process in started:
        process.kill()
        process.wait()


@pytest.mark.parametrize(("transport", "mode"), CLIENTS)
@pytest.mark.full
def test_the_everything_server_answers_alike(sqlite_site, transport, mode):
    upstream = {"command": [program("mcp-server-everything")], "trust_hints": True}
    configure(sqlite_site, ALLOW, e=upstream)
    gated, direct = (
        Agent(sqlite_site, transport, mode=mode, **answering("me")),
        directly(sqlite_site, upstream, **answering("me")),
    )
    calls = {
        "echo": {"message": "héllo 🙂"},
        "get-sum": {"a": "not a number"},
        "get-tiny-image": {},
        "get-annotated-message": {"messageType": "error", "includeImage": True},
        "get-resource-links": {"count": 2},
        "get-structured-content": {"location": "Chicago"},
        "trigger-sampling-request": {"prompt": "Hi"},
        "trigger-elicitation-request": {},
    }
    for name, arguments in calls.items():
        assert outcome(gated.call_tool, f"e_{name}", arguments) == outcome(direct.call_tool, name, arguments), name

    listed = {tool.name: tool for tool in gated.list_tools().tools}
    for tool in direct.list_tools().tools:
        if tool.execution.task_support == "required":
            assert f"e_{tool.name}" not in listed
        else:
            apart = {"name", "execution"}
            assert listed[f"e_{tool.name}"].model_dump(exclude=apart) == tool.model_dump(exclude=apart)

    for method in ("list_resources", "list_resource_templates"):
        assert outcome(getattr(gated, method)) == outcome(getattr(direct, method))
    for uri in (direct.list_resources().resources[0].uri, "demo://absent"):
        assert outcome(gated.read_resource, uri) == outcome(direct.read_resource, uri)
    assert [one.name for one in gated.list_prompts().prompts] == [
        f"e_{one.name}" for one in direct.list_prompts().prompts
    ]
    for given in ({"city": "Oslo"}, {}):
        assert outcome(gated.get_prompt, "e_args-prompt", given) == outcome(direct.get_prompt, "args-prompt", given)
    typed = {"name": "department", "value": "E"}
    for agent, name in [(gated, "e_completable-prompt"), (direct, "completable-prompt")]:
        assert agent.complete(PromptReference(name=name), typed).completion.values == ["Engineering"]
    template = ResourceTemplateReference(uri=direct.list_resource_templates().resource_templates[0].uri_template)
    typed = {"name": "resourceId", "value": "1"}
    assert outcome(gated.complete, template, typed) == outcome(direct.complete, template, typed)
    # On a busy machine the server may start too late for the handshake.
    told = text(gated.call("get_instructions")) if "get_instructions" in listed else gated.client.instructions
    assert direct.client.instructions in told
    assert gated.client.server_capabilities.tasks is None


@pytest.mark.full
def test_the_filesystem_and_memory_servers_answer_alike(sqlite_site):
    upstreams = {"f": filesystem(sqlite_site), "m": memory(sqlite_site)}
    configure(sqlite_site, **upstreams)
    gated, direct = Agent(sqlite_site), {name: directly(sqlite_site, one) for name, one in upstreams.items()}
    calls = [
        ("f", "read_text_file", {"path": "a"}),
        ("f", "read_media_file", {"path": "a"}),
        ("f", "read_text_file", {"path": "absent"}),
        ("f", "write_file", {"path": "a", "content": "b"}),
        ("f", "edit_file", {"path": "a", "edits": [{"oldText": "é", "newText": "e"}]}),
        ("m", "create_entities", {"entities": [{"name": "a", "entityType": "b", "observations": []}]}),
        ("m", "add_observations", {"observations": [{"entityName": "absent", "contents": []}]}),
    ]
    for upstream, tool, arguments in calls:
        answers = []
        for agent, name in [(gated, f"{upstream}_{tool}"), (direct[upstream], tool)]:
            (sqlite_site.folder / "docs" / "a").write_text("café\n")
            (sqlite_site.folder / "memory.jsonl").unlink(missing_ok=True)
            answers.append(outcome(agent.call_tool, name, arguments))
        assert answers[0] == answers[1], tool


@pytest.mark.full
def test_an_upstream_over_http_is_used_and_found_again_after_its_restart(sqlite_site, everything_over_http):
    url, start = everything_over_http
    configure(sqlite_site, e={"url": url, "reads": ["*"]})
    agent = Agent(sqlite_site, mode="legacy", **answering("me"))
    assert "can't be reached" in data(agent.call("e_echo", message="hi"))["message"]
    for _ in range(2):
        server = start()
        eventually(lambda: text(agent.call("e_echo", message="hi")) == "Echo: hi", 60)
        assert '"text": "me"' in text(agent.call("e_trigger-sampling-request", prompt="Hi"))
        server.kill()
        server.wait()


def test_headers_come_from_variables(sqlite_site, tmp_path, monkeypatch):
    with type(sqlite_site)(f"sqlite:///{tmp_path / 'inner.db'}", tmp_path / "inner") as inner:
        monkeypatch.setenv("INNER_TOKEN", inner.token("outer"))
        upstream = {"url": f"{inner.url}/mcp", "headers": {"Authorization": "Bearer ${INNER_TOKEN}"}}
        configure(sqlite_site, ALLOW, inner=upstream, stranger={"url": upstream["url"]})
        arguments = {"metric_name": "DiskFull", "evidence": "Passed on.", "run": "theirs"}
        change = Agent(sqlite_site).change("inner_create_mute_rule", **arguments)
        assert (change["evidence"], change["run"] == "theirs") == (None, False)
        assert [(one["agent"], one["evidence"], one["run"]) for one in inner.changes()] == [
            ("outer", "Passed on.", "theirs")
        ]
        assert "sign in" in sqlite_site.cli("upstreams", "check", "stranger", status=4).stderr
        sqlite_site.close()


@pytest.mark.parametrize("upstream_options", [[], ["--modern"]])
@pytest.mark.parametrize(("transport", "mode"), CLIENTS)
@pytest.mark.full
def test_progress_logs_questions_and_cancellation_pass_between_any_revisions(
    sqlite_site, transport, mode, upstream_options
):
    async def progressed(*step):
        steps.append(step)

    configure(sqlite_site, ALLOW, n=notes(sqlite_site, *upstream_options))
    steps, logs = [], []
    settings = {"logging_callback": collecting(logs), "log_level": "warning"} | answering("me")
    agent = Agent(sqlite_site, transport, mode=mode, **settings)
    agent.call_tool("n_count", {"to": 50}, progress_callback=progressed)
    assert steps == [(step, 50, "on") for step in range(1, 51)]
    if mode == "legacy":
        agent.set_logging_level("warning")
    agent.call("n_log")
    assert [log.data for log in eventually(lambda: logs)] == ["error"]

    assert data(agent.call("n_confirm"))["content"] == {"who": "me"}
    assert [change["result"] for change in sqlite_site.changes()] == ["done"]
    assert events(sqlite_site).count("confirm") == 1 + len(upstream_options)
    echoed = data(agent.call_tool("n_echo", {"nothing": None}, meta={"example.com/trace": "1"}))
    assert (echoed["arguments"], echoed["meta"]["example.com/trace"]) == ({"nothing": None}, "1")

    waiting = agent.start("n_wait")
    eventually(lambda: "waiting" in events(sqlite_site))
    waiting.cancel()
    eventually(lambda: "cancelled" in events(sqlite_site))


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_questions_go_only_to_the_client_that_caused_them(sqlite_site, mode):
    configure(sqlite_site, ALLOW, n=notes(sqlite_site))
    agents = {name: Agent(sqlite_site, mode=mode, agent=name, **answering(name)) for name in ("one", "two")}
    for tool, field in [("n_confirm", "who"), ("n_sample", "text")]:
        calls = {name: agent.start(tool) for name, agent in agents.items()}
        assert {name: data(call.result())["content"][field] for name, call in calls.items()} == {
            "one": "one",
            "two": "two",
        }
    mute = Agent(sqlite_site, mode=mode, agent="mute")
    assert data(mute.call("n_introspect"))["capabilities"] == {}
    assert "not supported" in data(mute.call("n_confirm"))["message"]


def test_a_question_that_could_be_for_either_of_two_clients_is_refused(sqlite_site):
    configure(sqlite_site, ALLOW, n=notes(sqlite_site))
    one, two = (Agent(sqlite_site, **answering(name)) for name in ("one", "two"))
    waiting = one.start("n_wait")
    eventually(lambda: "waiting" in events(sqlite_site))
    assert "can't be told" in data(two.call("n_confirm"))["message"]
    waiting.cancel()


def test_pages_and_resources_of_several_upstreams(sqlite_site):
    configure(sqlite_site, a=notes(sqlite_site), b=notes(sqlite_site, env={"SCHEME": "memo"}))
    agent = Agent(sqlite_site)
    first = agent.list_resources()
    second = agent.list_resources(cursor=first.next_cursor)
    assert second.next_cursor is None
    expected = [f"{scheme}://{number}" for scheme in ("memo", "note") for number in range(6)]
    assert sorted(one.uri for one in first.resources + second.resources) == expected
    assert [agent.read_resource(f"{scheme}://9").contents[0].text for scheme in ("memo", "note")] == ["memo", "note"]
    assert outcome(agent.read_resource, "other://1").data == {"uri": "other://1"}
    assert {"a_get", "b_touch"} < {tool.name for tool in agent.list_tools().tools}
    assert agent.client.server_capabilities.prompts is None


@pytest.mark.parametrize("upstream_options", [[], ["--modern"]])
def test_list_changes_and_updates_reach_their_subscribers(sqlite_site, upstream_options):
    async def listen():
        async with modern.client.listen(tools_list_changed=True, resource_subscriptions=["note://0"]) as stream:
            await modern.client.call_tool("n_touch")
            updated = await anext(aiter(stream))
            await modern.client.call_tool("n_evolve")
            return updated.uri, type(await anext(aiter(stream))).__name__

    configure(sqlite_site, n=notes(sqlite_site, *upstream_options))
    heard, overheard = [], []
    legacy = Agent(sqlite_site, mode="legacy", message_handler=collecting(heard))
    Agent(sqlite_site, mode="legacy", agent="bystander", message_handler=collecting(overheard))
    modern = Agent(sqlite_site, agent="modern")
    legacy.subscribe_resource("note://0")
    assert modern.portal.call(listen) == ("note://0", "ToolsListChanged")
    changes = ["notifications/prompts/list_changed", "notifications/tools/list_changed"]
    eventually(lambda: [one.method for one in heard] == ["notifications/resources/updated", *changes])
    eventually(lambda: [one.method for one in overheard] == changes)
    assert "unsubscribed" not in events(sqlite_site)
    legacy.close()
    eventually(lambda: upstream_options or "unsubscribed" in events(sqlite_site))


def test_a_session_serves_only_its_agent_and_is_not_needed_to_call(sqlite_site):
    configure(sqlite_site, n=notes(sqlite_site))
    accept = {"Accept": "application/json, text/event-stream"}
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"sampling": {}},
        "clientInfo": {"name": "c", "version": "1"},
    }
    owner, stranger = sqlite_site.http("agent", "owner"), sqlite_site.http("agent", "stranger")
    opened = owner.post(
        "/mcp", headers=accept, json={"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}
    )
    session = accept | {"Mcp-Session-Id": opened.headers["mcp-session-id"]}
    call = {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "n_introspect"}}
    assert stranger.delete("/mcp", headers=session).status_code == 405
    for headers in (session, accept):
        assert (
            '"capabilities": {}'
            in stranger.post("/mcp", headers=headers, json=call).json()["result"]["content"][0]["text"]
        )
    assert "sampling" in owner.post("/mcp", headers=session, json=call).text


@pytest.mark.full
def test_the_official_conformance_suite_passes_through_the_gate(sqlite_site, monkeypatch):
    # The suite can't send a token.
    monkeypatch.setattr(
        "checkrein.web.mcp_route.mcp_sender", lambda request: sqlite_site.app.tokens.authenticate(token)
    )
    configure(sqlite_site, ALLOW, c={"command": [sys.executable, str(SERVERS / "conformance.py")], "prefix": ""})
    token = sqlite_site.token("suite")
    command = [program("conformance"), "server", "--url", f"{sqlite_site.url}/mcp", "--suite", "all"]
    run = subprocess.run(command, cwd=sqlite_site.folder, capture_output=True, text=True, timeout=200)
    summary = run.stdout.partition("=== SUMMARY ===")[2]
    assert (run.returncode, summary.count("✓")) == (0, 32), summary or run.stderr
