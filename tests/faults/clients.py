"""Agents over MCP and people over HTTP, who keep an account of what they asked and what they were told."""

import asyncio
import json

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.faults.coding import CLIENT_OF, CodingAgent
from tests.faults.writes import FIRST_VALUE, NO, PATIENCE_SECONDS, UNSURE, YES, Write


class Clients:
    def __init__(self, world):
        self._world, self._coding_agent = world, CodingAgent(world, self)
        self.next_value, self.writes, self.edits = FIRST_VALUE, [], set()
        self.requests = self.denials = 0
        self.surprises = []
        """Answers that no fault excuses."""

    @property
    def made_by_coding_agent(self):
        return {write.change_id for write in self.writes if write.target == "workspace" and write.heard_done}

    def new_write(self, target, cell, agent, **more):
        self.writes.append(Write(target, cell, self._new_value(), agent, **more))
        return self.writes[-1]

    def _new_value(self):
        self.next_value += 1
        return self.next_value - 1

    async def call(self, server, write):
        if write.target == "workspace":
            await self._coding_agent.call(write)
            return
        tool, arguments = self._world.targets[write.target].call(write)
        mode = "legacy" if write.value % 4 == 0 else "2026-07-28"
        result = await self.call_tool(server, write.agent, tool, arguments, mode)
        if result is None:
            return
        answer = _answer_in(result)
        write.change_id = answer.get("change_id") or write.change_id
        is_held = answer.get("status") == "held"
        write.told = YES if is_held or not result.is_error else _told_by(answer)
        write.heard_done = not (is_held or result.is_error)
        self.denials += answer.get("code") == "not_allowed"

    async def wait_for(self, server, write, seconds):
        asked = {"change_id": write.change_id, "seconds": seconds}
        if (result := await self.call_tool(server, write.agent, "wait_for_change", asked)) and not result.is_error:
            heard = _answer_in(result)["result"]
            write.heard_done |= heard == "done"
            write.told = NO if heard in ("denied", "failed", "unchanged") else write.told

    async def call_tool(self, server, agent, tool, arguments, mode="2026-07-28"):
        """None if no answer came."""
        result = None
        try:
            async with (
                asyncio.timeout(PATIENCE_SECONDS) as patience,
                self._http(server, agent) as http,
                Client(streamable_http_client(f"{server.url}/mcp", http_client=http), mode=mode) as client,
            ):
                result = await client.call_tool(tool, arguments)
        except Exception:
            if patience.expired():
                self.surprises.append(f"{tool} was never answered")
        return result

    async def decide(self, server, verb, write, **options):
        told = write.decisions[verb]
        attempt = len(told)
        told.append(UNSURE)
        status, answer = await self._send(server, "PUT", f"agent-changes/{write.change_id}/{verb}", options)
        told[attempt] = YES if status == 200 else _told_by(answer)
        if (verb, write.target) == ("approve", "workspace") and told[attempt] != NO:
            await self._use_approval(write)

    async def _use_approval(self, write):
        """It must let through neither another call to the same file, nor the same call twice."""
        await self._coding_agent.call(self.new_write(write.target, write.cell, write.agent, has_twin=write.has_twin))
        if await self._coding_agent.call(write):
            await self._coding_agent.call(write)

    async def clean_up(self, server):
        await self._send(server, "PUT", "clean-up")

    async def rewind(self, server, contested, since):
        agent = _agent_of(contested)
        attempts = [(write, len(write.decisions["undo"])) for write in self.writes if _agent_of(write) == agent]
        for write, _ in attempts:
            write.decisions["undo"].append(UNSURE)
        body = {"agent": agent, "since": since, "skip_conflicts": True}
        _, answer = await self._send(server, "PUT", "agent-changes/rewind", body)
        if "changes" in answer or _told_by(answer) == NO:
            outcomes = {step["id"]: step["outcome"] for step in answer.get("changes", ())}
            for write, attempt in attempts:
                outcome = outcomes.get(write.change_id) if write.change_id else "unknown"
                write.decisions["undo"][attempt] = {"undone": YES, "unknown": UNSURE}.get(outcome, NO)
        # A call that is made meanwhile may be taken back too.
        for write in self.writes:
            if _agent_of(write) == agent and all(write is not earlier for earlier, _ in attempts):
                write.decisions["undo"].append(UNSURE)

    async def edit(self, server, target, cell):
        self.edits.add(value := self._new_value())
        if target == "settings":
            tool, arguments = self._world.targets[target].call(Write(target, cell, value, "nobody"))
            del arguments["evidence"]
            await self._send(server, "POST", f"settings/{tool}", arguments)
        else:
            await asyncio.to_thread(self._world.targets[target].edit, cell, value)

    async def switch(self, server, *, enabled):
        status, _ = await self._send(server, "PUT", "agent-changes/switch", {"enabled": enabled})
        return status == 200

    async def _send(self, server, method, path, body=None):
        try:
            async with self._http(server, "operator") as http:
                response = await http.request(method, f"{server.url}/api/{path}", json=body)
        except httpx2.TransportError as error:
            if isinstance(error, httpx2.TimeoutException):
                self.surprises.append(f"{path} was never answered")
            return None, {"code": "result_unknown"}
        if response.status_code == 500:
            self.surprises.append(f"{path} was answered with 500")
            return None, {"code": "result_unknown"}
        if "checkrein verify" in response.text:
            self.surprises.append(f"{path} met damage: {response.text}")
        return response.status_code, response.json()

    def _http(self, server, name):
        self.requests += 1
        headers = {"Authorization": f"Bearer {self._world.tokens[name]}"}
        return httpx2.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=PATIENCE_SECONDS)


def _agent_of(write):
    return CLIENT_OF[write.agent] if write.target == "workspace" else write.agent


def _answer_in(result):
    text = result.content[0].text
    return json.loads(text) if text.startswith("{") else {"code": "result_unknown"}


def _told_by(error):
    """Any other error is a promise that nothing was changed."""
    return UNSURE if error.get("code") == "result_unknown" else NO
