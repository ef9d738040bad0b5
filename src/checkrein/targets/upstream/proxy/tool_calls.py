"""Passes on a call of an upstream's tool: a read directly, and a write through the gate."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from weakref import WeakKeyDictionary

from checkrein.changes.target import Call, Target
from checkrein.errors import CheckreinError
from checkrein.journal.records import Json
from checkrein.mcp.answers import ended_result, tool_error, tool_result
from checkrein.targets.upstream.connections.connection import UpstreamConnection
from checkrein.targets.upstream.connections.protocols import RpcError
from checkrein.targets.upstream.connections.tool_caller import AgentToolCaller
from checkrein.targets.upstream.proxy.catalog import own_name
from checkrein.targets.upstream.proxy.forwarding import Forwarding
from checkrein.targets.upstream.proxy.relay import Relay
from checkrein.targets.upstream.target import Upstream

MAX_WRITES_PER_UPSTREAM = 256


class ToolCalls:
    def __init__(self, forwarding: Forwarding) -> None:
        self._forwarding, self._catalog = forwarding, forwarding.catalog
        self._writers: dict[str, ThreadPoolExecutor] = {}
        """Apart for each upstream, so that writes queued on a slow one leave the others their threads."""
        self._approved: WeakKeyDictionary[UpstreamConnection, set[int]] = WeakKeyDictionary()
        """The held calls whose approvals each connection has taken up."""

    async def finish(self) -> None:
        """Wait until the writes that were cut off have been journaled."""
        for writers in self._writers.values():
            await asyncio.to_thread(writers.shutdown, cancel_futures=True)

    async def call(self, relay: Relay, sent: Json, otherwise: Callable[[], Awaitable[Json]]) -> Json:
        structured = False
        try:
            route = await self._catalog.route_to_tool(relay.client, sent["name"])
            if route is None or (name := own_name(route, sent["name"])) is None:
                return await otherwise()
            upstream, connection = route
            # Some clients check structured content against the output schema even in an error.
            structured = "outputSchema" not in connection.tools[name]
            call = Call(upstream.prefix + name, sent.get("arguments") or {})
            if not (tool := upstream.tool_for(connection.tools, call)).writes:
                return await self._forwarding.read(route, relay, sent | {"name": name}, call)
            caller = AgentToolCaller(self._forwarding.pool, connection, relay, sent)
            agent = self._forwarding.door.caller(relay.context)
            write = partial(self._forwarding.gate.write, agent, upstream.over(caller), tool, call.arguments)
            answer = await self._write(connection.name, caller, write)
            if answer.get("status") == "held":
                held = _Held(int(answer["change_id"]), connection, caller, self._approved.setdefault(connection, set()))
                if ended := await self._wait(held, relay):
                    return _as_answered(caller) or held.noting_where(ended, ended_result(ended, structured=structured))
            return _as_answered(caller) or tool_result(answer, is_error=True, structured=structured)
        except CheckreinError as error:
            return tool_error(error, structured=structured)

    async def _write(self, name: str, caller: AgentToolCaller, write: Callable[[], Json]) -> Json:
        if name not in self._writers:
            self._writers[name] = ThreadPoolExecutor(MAX_WRITES_PER_UPSTREAM, "checkrein-write")
        try:
            return await asyncio.get_running_loop().run_in_executor(self._writers[name], copy_context().run, write)
        except asyncio.CancelledError:
            caller.cancel()
            raise
        except CheckreinError:
            if caller.answer is None:
                raise
            return {}

    async def _wait(self, held: "_Held", relay: Relay) -> Json | None:
        door = self._forwarding.door
        try:
            await door.offer(held.change_id, held)
            return await door.after_waiting(door.caller(relay.context), str(held.change_id), relay.report_waiting)
        finally:
            held.caller.exchange = None


class _Held:
    def __init__(
        self, change_id: int, connection: UpstreamConnection, caller: AgentToolCaller, approved: set[int]
    ) -> None:
        self.change_id, self._approved = change_id, approved
        self._connection, self.caller, self._roots = connection, caller, list(caller.root_uris)
        caller.is_approved = True

    @property
    def is_open(self) -> bool:
        """With other roots, the same call would reach other files."""
        return not self._connection.is_closed and list(self.caller.root_uris) == self._roots

    def bound(self, target: Target) -> Target:
        assert isinstance(target, Upstream)
        self._approved.add(self.change_id)
        return target.over(self.caller)

    def noting_where(self, change: Json, result: Json) -> Json:
        """Sessions of one agent that send the same call share a change, and only one's server gets it."""
        if change["answer"] is None or self.change_id in self._approved:
            return result
        note = (
            f"Checkrein: this call ran once, on another connection to {self._connection.name}. "
            "If that server keeps state for each connection, such as an open page, yours is as it was."
        )
        return result | {"content": [*result.get("content", ()), {"type": "text", "text": note}]}

    def cancel(self) -> None:
        self.caller.cancel()


def _as_answered(caller: AgentToolCaller) -> Json | None:
    if isinstance(caller.answer, RpcError):
        raise caller.answer
    return caller.answer
