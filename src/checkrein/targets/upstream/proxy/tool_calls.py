"""Passes on a call of an upstream's tool: a read directly, and a write through the gate."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from checkrein.changes.target import Call
from checkrein.errors import CheckreinError
from checkrein.journal.records import Json
from checkrein.mcp.answers import tool_error, tool_result
from checkrein.targets.upstream.connections.protocols import RpcError
from checkrein.targets.upstream.connections.tool_caller import AgentToolCaller
from checkrein.targets.upstream.proxy.forwarding import Forwarding
from checkrein.targets.upstream.proxy.relay import Relay

MAX_WRITES_PER_UPSTREAM = 256


class ToolCalls:
    def __init__(self, forwarding: Forwarding) -> None:
        self._forwarding, self._catalog = forwarding, forwarding.catalog
        self._writers: dict[str, ThreadPoolExecutor] = {}
        """Apart for each upstream, so that writes queued on a slow one leave the others their threads."""

    async def finish(self) -> None:
        """Wait until the writes that were cut off have been journaled."""
        for writers in self._writers.values():
            await asyncio.to_thread(writers.shutdown, cancel_futures=True)

    async def call(self, relay: Relay, sent: Json, otherwise: Callable[[], Awaitable[Json]]) -> Json:
        structured = False
        try:
            route = await self._catalog.route_to_tool(relay.client, sent["name"])
            if route is None:
                return await otherwise()
            upstream, connection = route
            name, arguments = sent["name"].removeprefix(upstream.prefix), sent.get("arguments") or {}
            # Some clients check structured content against the output schema even in an error.
            structured = "outputSchema" not in connection.tools[name]
            tool = upstream.tool_for(connection.tools, call := Call(sent["name"], arguments))
            if not tool.writes:
                return await self._forwarding.read(route, relay, sent | {"name": name}, call)
            caller = AgentToolCaller(self._forwarding.pool, connection, relay, sent)
            write = partial(
                self._forwarding.gate.write,
                self._forwarding.door.caller(relay.context),
                upstream.over(caller),
                tool,
                arguments,
            )
            return await self._write(connection.name, caller, write, structured=structured)
        except CheckreinError as error:
            return tool_error(error, structured=structured)

    async def _write(self, name: str, caller: AgentToolCaller, write: Callable[[], Json], *, structured: bool) -> Json:
        if name not in self._writers:
            self._writers[name] = ThreadPoolExecutor(MAX_WRITES_PER_UPSTREAM, "checkrein-write")
        try:
            answer = await asyncio.get_running_loop().run_in_executor(self._writers[name], write)
        except asyncio.CancelledError:
            caller.cancel()
            raise
        except CheckreinError:
            if caller.answer is None:
                raise
        if isinstance(caller.answer, RpcError):
            raise caller.answer
        return tool_result(answer, is_error=True, structured=structured) if caller.answer is None else caller.answer
