"""The MCP server, whichever transport carries it."""

import pkgutil
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from opentelemetry.trace import StatusCode

from checkrein.app.installation import Installation
from checkrein.app.plugins import plugin_classes
from checkrein.changes.gate.request import Caller
from checkrein.changes.target import Tool
from checkrein.errors import CheckreinError
from checkrein.journal.records import Json
from checkrein.mcp import instructions
from checkrein.mcp.instructions import GET_INSTRUCTIONS
from checkrein.mcp.own_tools import OwnTools
from checkrein.mcp.proxying import Context, Door, Handler, Introduction, McpProxy, connection_of
from checkrein.mcp.tool_names import LONGEST, listed_name
from checkrein.mcp.waiting import Waiting
from checkrein.telemetry.spans import call_span

# Revision 2026-07-28 needs these where earlier ones have none. The SDK drops those that a result can't have.
_DEFAULTS = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


class McpDoor:
    def __init__(self, app: Installation, identify: Callable[[Context], Caller]) -> None:
        self._app, self._identify = app, identify
        self._waiting = Waiting(app)
        self._own = OwnTools(app, self._waiting)
        self._offers_instructions = False
        """Some client got only part of them."""
        door = Door(identify, self._waiting.offer, self._own.after_waiting)
        self._proxies: list[McpProxy] = [
            pkgutil.resolve_name(plugin.mcp_proxy)(app.plugins[name], door)
            for name, plugin in plugin_classes()
            if plugin.mcp_proxy
        ]
        self.sessions: dict[str, str] = {}
        """The agent of each HTTP session that lives in this process."""
        # With no schemas, the SDK doesn't list all tools at each call to check headers that the gate never reads.
        self.server: Server[Any] = Server(
            "checkrein", version=version("checkrein"), get_tool_input_schema=lambda _: None
        )
        self.server.middleware[:] = [self._introduce]
        handlers: dict[str, Handler] = {
            **{method: handler for proxy in self._proxies for method, handler in proxy.handlers().items()},
            "tools/list": (types.PaginatedRequestParams, self._list_tools),
            "tools/call": (types.CallToolRequestParams, self._call_tool),
        }
        for method, (params, handler) in handlers.items():
            if method.startswith("notifications/"):
                self.server.add_notification_handler(method, params, handler)
            else:
                self.server.add_request_handler(method, params, _in_protocol_terms(handler))

    @property
    def needs_sessions(self) -> bool:
        return any(proxy.in_use for proxy in self._proxies)

    def is_own_tool(self, name: str) -> bool:
        """Rather than a proxied one."""
        return self._own.has(name)

    @asynccontextmanager
    async def open(self, *, eager: bool) -> AsyncIterator[None]:
        """Serve within this block. If `eager`, proxied servers are started before any client needs them."""
        async with AsyncExitStack() as serving:
            for proxy in self._proxies:
                await serving.enter_async_context(proxy.serving(eager=eager))
            await serving.enter_async_context(self._waiting.serving())
            yield

    async def _introduce(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """What the server can do depends on the servers behind it, and on the client that asks."""
        result = await call_next(ctx)
        if ctx.method not in ("initialize", "server/discover") or not isinstance(result, dict):
            return result
        connection = connection_of(ctx)
        if connection.session_id and connection.session_id not in self.sessions:
            self.sessions[connection.session_id] = self._identify(ctx).agent
            connection.exit_stack.callback(self.sessions.pop, connection.session_id)
        capabilities, texts, is_complete = await self._introduction(ctx)
        told = instructions.fitted(texts)
        self._offers_instructions |= not is_complete or told != instructions.whole(texts)
        capabilities = {"tools": {"listChanged": self.needs_sessions}} | capabilities
        return result | {"capabilities": capabilities, "instructions": told}

    async def _introduction(self, context: Context) -> Introduction:
        parts = [await proxy.introduce(context) for proxy in self._proxies]
        return Introduction(
            {name: offer for part in parts for name, offer in part.capabilities.items()},
            {heading: text for part in parts for heading, text in part.instructions.items()},
            all(part.is_complete for part in parts),
        )

    async def _list_tools(self, context: Context, _params: types.PaginatedRequestParams) -> Json:
        tools = {name: _describe(tool) for name, tool in self._own.tools().items()}
        for proxy in self._proxies:
            for tool in await proxy.tools(context):
                tools.setdefault(tool["name"], tool)
        if self._offers_instructions and (await self._introduction(context)).instructions:
            tools.setdefault(GET_INSTRUCTIONS.name, _describe(GET_INSTRUCTIONS))
        return {"tools": [tool | {"name": listed_name(name)} for name, tool in tools.items()]}

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> Json:
        name = params.name
        if len(name) == LONGEST:
            name = next((whole for whole in self._own.tools() if listed_name(whole) == name), name)

        def progress(step: float, message: str) -> Awaitable[None]:
            return context.session.report_progress(step, message=message)

        async def call_own() -> Json:
            if name == GET_INSTRUCTIONS.name and not self._own.has(name):
                texts = (await self._introduction(context)).instructions
                return {"content": [{"type": "text", "text": instructions.whole(texts)}]}
            return await self._own.call(self._identify(context), name, params.arguments or {}, progress)

        answer: Callable[[], Any] = call_own
        for proxy in () if self._own.has(name) else reversed(self._proxies):
            answer = partial(proxy.call_tool, context, answer)
        headers = context.request.headers if context.request else {}
        with call_span(self._identify(context).agent, params.name, context.meta or {}, headers) as span:
            result: Json = await answer()
            if result.get("isError"):
                span.set_status(StatusCode.ERROR)
        return result


def _in_protocol_terms(handler: Callable[[Context, Any], Any]) -> Callable[[Context, Any], Any]:
    async def handle(context: Context, params: Any) -> Any:
        try:
            result = await handler(context, params)
        except CheckreinError as error:
            raise MCPError(types.INTERNAL_ERROR, error.message) from None
        return _DEFAULTS | result if result and isinstance(result, dict) else result

    return handle


def _describe(tool: Tool) -> Json:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.input_schema,
        "annotations": {"readOnlyHint": not tool.writes},
    }
