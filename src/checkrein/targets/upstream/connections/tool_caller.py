"""A worker thread's way to an upstream's tools."""

import asyncio
from collections.abc import Mapping, Sequence
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING

from checkrein.errors import ResultUnknown, Unavailable
from checkrein.journal.records import Json
from checkrein.targets.upstream.connections.pool import ConnectionPool
from checkrein.targets.upstream.connections.protocols import ClientRequest, InvalidResponse, NoResponse, RpcError

if TYPE_CHECKING:
    from checkrein.targets.upstream.connections.connection import UpstreamConnection


def text_of(answer: Json) -> str:
    return "\n".join(block["text"] for block in answer.get("content", ()) if block.get("type") == "text")


class ToolCaller:
    """Over the shared connection. A JSON-RPC error comes back as a tool's error does, with `isError`."""

    has_roots = False
    is_approved = True
    """Its writes are those that a person has approved, rather than an agent's own."""

    def __init__(self, pool: ConnectionPool, name: str) -> None:
        self._pool, self._name = pool, name

    @property
    def root_uris(self) -> Sequence[str]:
        return ()

    def tools(self) -> Mapping[str, Json]:
        return self._pool.submit(self._tools()).result()

    def read(self, tool: str, arguments: Json) -> Json:
        try:
            return self._pool.submit(self._call({"name": tool, "arguments": arguments})).result()
        except InvalidResponse as error:
            return as_tool_error(error)

    def write(self, tool: str, arguments: Json) -> Json:
        try:
            return self._pool.submit(self._write({"name": tool, "arguments": arguments})).result()
        except NoResponse as error:
            raise ResultUnknown(error.message) from None
        except CancelledError:
            raise ResultUnknown(f"The call was cancelled before {self._name} answered.") from None

    def answer_with(self, answer: Json) -> None:
        """What an agent that is waiting gets, for a write that isn't sent."""

    def _connection(self) -> "UpstreamConnection":
        return self._pool.connection(self._name)

    async def _tools(self) -> Mapping[str, Json]:
        connection = self._connection()
        await connection.ready()
        return connection.tools

    async def _call(self, params: Json) -> Json:
        try:
            return await self._connection().request("tools/call", params)
        except RpcError as error:
            return as_tool_error(error)

    async def _write(self, params: Json) -> Json:
        return await self._call(params)


class AgentToolCaller(ToolCaller):
    """For one call of an agent, which hears the write's progress and questions, and may cancel it."""

    is_approved = False

    def __init__(
        self, pool: ConnectionPool, connection: "UpstreamConnection", exchange: ClientRequest, params: Json
    ) -> None:
        super().__init__(pool, connection.name)
        self._own_connection, self._client, self._params = connection, exchange.client, params
        self.exchange: ClientRequest | None = exchange
        """None once the agent has stopped waiting."""
        self._writing: asyncio.Task[object] | None = None
        self._cancelled = False
        self.has_roots = "roots" in connection.declared
        self.answer: Json | RpcError | None = None
        """What the upstream said to the write, for the agent."""

    @property
    def root_uris(self) -> Sequence[str]:
        return self._client.root_uris if self.has_roots else ()

    def tools(self) -> Mapping[str, Json]:
        """An approval that comes while the upstream is down is refused here, rather than used up."""
        return super().tools() if self.is_approved else self._own_connection.tools

    def answer_with(self, answer: Json) -> None:
        self.answer = answer

    def cancel(self) -> None:
        """On the loop."""
        self._cancelled = True
        if self._writing:
            self._writing.cancel()

    def _connection(self) -> "UpstreamConnection":
        return self._own_connection

    async def _write(self, params: Json) -> Json:
        if self._cancelled:
            raise Unavailable("The agent cancelled the call before it was sent.")
        self._writing = asyncio.current_task()
        try:
            answer = await self._own_connection.request("tools/call", self._params | params, self.exchange)
        except RpcError as error:
            self.answer = error
            return as_tool_error(error)
        self.answer = self._own_connection.credentials.hidden(answer)
        return answer


def as_tool_error(error: object) -> Json:
    return {"content": [{"type": "text", "text": str(error)}], "isError": True}
