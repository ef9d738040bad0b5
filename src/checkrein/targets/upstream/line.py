"""A worker thread's way to an upstream's tools."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING

from checkrein.errors import ResultUnknown, Unavailable
from checkrein.journal.records import Json
from checkrein.targets.upstream.hub import Hub
from checkrein.targets.upstream.parties import ErrorAnswer, Exchange, NoAnswer

if TYPE_CHECKING:
    from checkrein.targets.upstream.link import Link


def text_of(answer: Json) -> str:
    return "\n".join(block["text"] for block in answer.get("content", ()) if block.get("type") == "text")


class Line:
    """Over the shared connection. A JSON-RPC error comes back as a tool's error does, with `isError`."""

    has_roots = False

    def __init__(self, hub: Hub, name: str) -> None:
        self._hub, self._name = hub, name

    def tools(self) -> Mapping[str, Json]:
        return self._hub.submit(self._tools()).result()

    def read(self, tool: str, arguments: Json) -> Json:
        return self._hub.submit(self._call({"name": tool, "arguments": arguments})).result()

    def write(self, tool: str, arguments: Json) -> Json:
        try:
            return self._hub.submit(self._write({"name": tool, "arguments": arguments})).result()
        except NoAnswer as error:
            raise ResultUnknown(error.message) from None
        except CancelledError:
            raise ResultUnknown(f"The call was cancelled before {self._name} answered.") from None

    def answer_with(self, answer: Json) -> None:
        """What an agent that is waiting gets, for a write that isn't sent."""

    def _link(self) -> "Link":
        return self._hub.link(self._name)

    async def _tools(self) -> Mapping[str, Json]:
        link = self._link()
        await link.ready()
        return link.tools

    async def _call(self, params: Json) -> Json:
        try:
            return await self._link().request("tools/call", params)
        except ErrorAnswer as error:
            return _as_tool_error(error)

    async def _write(self, params: Json) -> Json:
        return await self._call(params)


class ClientLine(Line):
    """For one call of an agent, which hears the write's progress and questions, and may cancel it."""

    def __init__(self, hub: Hub, link: "Link", exchange: Exchange, params: Json) -> None:
        super().__init__(hub, link.name)
        self._own_link, self._exchange, self._params = link, exchange, params
        self._writing: asyncio.Task[object] | None = None
        self._cancelled = False
        self.has_roots = "roots" in link.declared
        self.answer: Json | ErrorAnswer | None = None
        """What the upstream said to the write, for the agent."""

    def tools(self) -> Mapping[str, Json]:
        return self._own_link.tools

    def answer_with(self, answer: Json) -> None:
        self.answer = answer

    def cancel(self) -> None:
        """On the loop."""
        self._cancelled = True
        if self._writing:
            self._writing.cancel()

    def _link(self) -> "Link":
        return self._own_link

    async def _write(self, params: Json) -> Json:
        if self._cancelled:
            raise Unavailable("The agent cancelled the call before it was sent.")
        self._writing = asyncio.current_task()
        try:
            answer = await self._own_link.request("tools/call", self._params | params, self._exchange)
        except ErrorAnswer as error:
            self.answer = error
            return _as_tool_error(error)
        self.answer = self._own_link.credentials.hidden(answer)
        return answer


def _as_tool_error(error: ErrorAnswer) -> Json:
    return {"content": [{"type": "text", "text": str(error)}], "isError": True}
