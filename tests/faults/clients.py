"""Agents over MCP and people over HTTP, who keep an account of what they asked and what they were told."""

import asyncio
import itertools
import json
from collections import defaultdict
from dataclasses import dataclass, field

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

YES, NO, UNSURE = "yes", "no", "unsure"
PATIENCE_SECONDS = 100


@dataclass
class Write:
    """An agent's call. Its value is in no other."""

    target: str
    cell: int
    value: int
    agent: str
    arguments: dict
    told: str = UNSURE
    """Whether it was carried out or, for a watched agent, held."""
    after_switching_off: bool = False
    change_id: str | None = None
    decisions: dict = field(default_factory=lambda: defaultdict(list))
    """By verb, what each person who asked for it was told."""

    def __str__(self):
        return f"{self.value} to {self.target} cell {self.cell} (change {self.change_id})"


class Clients:
    def __init__(self, world):
        self._world, self._values = world, itertools.count(1)
        self.writes, self.edits = [], set()
        self.requests = 0
        self.surprises = []
        """Answers that no fault excuses."""

    def new_write(self, target, cell, agent):
        value = next(self._values)
        arguments = self._world.targets[target].call(cell, value)[1]
        self.writes.append(Write(target, cell, value, agent, arguments))
        return self.writes[-1]

    async def call(self, server, write):
        tool, arguments = self._world.targets[write.target].call(write.cell, write.value)
        mode = "legacy" if write.value % 4 == 0 else "2026-07-28"
        result = await self.call_tool(server, write.agent, tool, arguments, mode)
        if result is None:
            return
        text = result.content[0].text
        answer = json.loads(text) if text.startswith("{") else {"code": "result_unknown"}
        write.change_id = answer.get("change_id")
        write.told = YES if answer.get("status") == "held" or not result.is_error else _told_by(answer)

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

    async def decide(self, server, verb, write):
        told = write.decisions[verb]
        attempt = len(told)
        told.append(UNSURE)
        status, answer = await self._send(server, "PUT", f"agent-changes/{write.change_id}/{verb}")
        told[attempt] = YES if status == 200 else _told_by(answer)

    async def rewind(self, server, agent, since):
        attempts = [(write, len(write.decisions["undo"])) for write in self.writes if write.agent == agent]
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
            if write.agent == agent and all(write is not earlier for earlier, _ in attempts):
                write.decisions["undo"].append(UNSURE)

    async def edit(self, server, target, cell):
        self.edits.add(value := next(self._values))
        if target == "settings":
            tool, arguments = self._world.targets[target].call(cell, value)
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
        return response.status_code, response.json()

    def _http(self, server, name):
        self.requests += 1
        headers = {"Authorization": f"Bearer {self._world.tokens[name]}"}
        return httpx2.AsyncClient(headers=headers, trust_env=False, verify=False, timeout=PATIENCE_SECONDS)


def _told_by(error):
    """Any other error is a promise that nothing was changed."""
    return UNSURE if error.get("code") == "result_unknown" else NO
