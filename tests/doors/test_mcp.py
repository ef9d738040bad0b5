import json
from pathlib import Path

import pytest

from tests.support.clients import connected
from tests.support.served import MCP_HEADERS, tool_call

pytestmark = pytest.mark.anyio

MUTE = {"metric_name": "DiskFull", "evidence": "It fired 14 times."}


@pytest.mark.parametrize(("transport", "mode"), [("stdio", "auto"), ("http", "auto"), ("http", "legacy")])
async def test_an_agent_changes_and_a_person_undoes_and_switches_off(site, transport, mode):
    async with connected(site, transport, mode=mode) as client:
        created = await client.call_tool("create_mute_rule", MUTE)
        assert not created.is_error
        assert json.loads(created.content[0].text) == created.structured_content
        site.cli("undo", created.structured_content["change_id"])
        site.cli("switch", "off")
        refusal = await client.call_tool("create_mute_rule", MUTE)
        assert refusal.is_error
        assert refusal.structured_content | {"message": ""} == {
            "status": "refused",
            "code": "actions_off",
            "message": "",
        }
        assert (await client.call_tool("get_mute_rules")).structured_content == {"mute_rules": [], "next_cursor": None}


async def test_no_tool_undoes_approves_or_switches(sqlite_site):
    async with connected(sqlite_site, "http") as client:
        tools = (await client.list_tools()).tools
    assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == {
        *(f"{verb}_{noun}" for verb in ("create", "update", "delete") for noun in ("mute_rule", "custom_alert_rule")),
        "set_alert_threshold_override",
    }
    others = {tool.name for tool in tools if tool.annotations.read_only_hint and not tool.name.startswith("get_")}
    assert others == {"begin_run", "wait_for_change"}


async def test_a_stdio_connection_is_a_run_unless_one_is_named(sqlite_site):
    for options in ([], ["--run", "night"]):
        async with connected(sqlite_site, "stdio", *options, mode="legacy") as client:
            for extra in ({}, {}, {"run": "own"}):
                await client.call_tool("create_mute_rule", MUTE | extra)
    runs = [change["run"] for change in reversed(sqlite_site.changes())]
    assert runs == [runs[0], runs[0], "own", "night", "night", "own"]


async def test_an_agent_gets_a_sentence_when_the_store_is_gone(sqlite_site):
    async with connected(sqlite_site, "stdio") as client:
        Path(sqlite_site.app.store.location).unlink()
        answer = await client.call_tool("create_mute_rule", MUTE)
    assert answer.is_error
    assert "is gone" in answer.structured_content["message"]


def test_a_single_call_over_http_is_answered_as_the_sdk_would(sqlite_site):
    """A content type with a charset takes a request through the SDK's own transport."""
    client, read = sqlite_site.http("agent", "triage"), tool_call("get_mute_rules")
    requests = [
        (read, {}),
        (read | {"id": "a"}, {"Mcp-Protocol-Version": "2025-03-26"}),
        (read | {"id": None}, {}),
        (read | {"jsonrpc": "1.0"}, {}),
        (read | {"params": {"name": "get_mute_rules", "arguments": [1]}}, {}),
        ({name: value for name, value in read.items() if name != "id"}, {}),
        (tool_call("create_mute_rule", server_name="a"), {}),
        (read, {"Mcp-Protocol-Version": "1999-01-01"}),
        (read, {"Accept": "text/html"}),
        (read, {"Origin": "https://elsewhere.example"}),
        (read, {"Authorization": "Bearer wrong"}),
    ]
    statuses = []
    for body, headers in requests:
        short, long = (
            client.post("/mcp", content=json.dumps(body), headers=MCP_HEADERS | headers | {"Content-Type": kind})
            for kind in ("application/json", "application/json; charset=utf-8")
        )
        assert (short.status_code, short.content and short.json()) == (long.status_code, long.content and long.json())
        statuses.append(short.status_code)
    assert statuses == [200, 200, 400, 400, 200, 202, 200, 400, 406, 403, 401]
