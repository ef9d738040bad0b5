"""The MCP server, whichever transport carries it."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio.to_thread
import mcp_types as types
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError

from checkrein.app.checkrein import Checkrein
from checkrein.changes.gate.request import Caller
from checkrein.changes.target import Tool
from checkrein.errors import CheckreinError
from checkrein.journal.records import Json
from checkrein.mcp.answers import tool_error, tool_result
from checkrein.mcp.catalog import LISTS
from checkrein.mcp.clients import Context
from checkrein.mcp.proxy import Proxy
from checkrein.targets.upstream.parties import ErrorAnswer

_CALLS_AT_ONCE = 40
_INSTRUCTIONS = (
    "Every change made with these tools is journaled, and a person can see it and undo it. Where a tool takes "
    "evidence, say what you saw that justifies the change. A call that is held waits for a person, and "
    "get_my_changes shows what is decided. A refusal says what to do instead; don't work around it."
)
# Revision 2026-07-28 needs these where earlier ones have none. The SDK drops those that a result can't have.
_DEFAULTS = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


class McpDoor:
    def __init__(self, app: Checkrein, identify: Callable[[Context], Caller]) -> None:
        self._app, self._identify = app, identify
        # Apart from the threads that serve people, so that slow calls can't keep anyone from the switch.
        self._agents_threads = anyio.CapacityLimiter(_CALLS_AT_ONCE)
        self.proxy = proxy = Proxy(app, identify)
        # With no schemas, the SDK doesn't list all tools at each call to check headers that the gate never reads.
        self.server: Server[Any] = Server(
            "checkrein", version=version("checkrein"), get_tool_input_schema=lambda _: None
        )
        self.server.middleware[:] = [self._introduce]
        handlers: dict[str, tuple[Any, Any]] = {
            "tools/list": (types.PaginatedRequestParams, self._list_tools),
            "tools/call": (types.CallToolRequestParams, self._call_tool),
            "prompts/get": (types.GetPromptRequestParams, proxy.get_prompt),
            "resources/read": (types.ReadResourceRequestParams, proxy.read_resource),
            "resources/subscribe": (types.SubscribeRequestParams, proxy.subscribe),
            "resources/unsubscribe": (types.UnsubscribeRequestParams, proxy.unsubscribe),
            "subscriptions/listen": (types.SubscriptionsListenRequestParams, proxy.listen),
            "completion/complete": (types.CompleteRequestParams, proxy.complete),
            "logging/setLevel": (types.SetLevelRequestParams, proxy.set_log_level),
        } | dict.fromkeys(LISTS, (types.PaginatedRequestParams, proxy.list_page))
        for method, (params, handler) in handlers.items():
            self.server.add_request_handler(method, params, _in_protocol_terms(handler))
        self.server.add_notification_handler(
            "notifications/roots/list_changed", types.NotificationParams, proxy.roots_changed
        )

    @asynccontextmanager
    async def open(self, *, eager: bool) -> AsyncIterator[None]:
        """Serve within this block. If `eager`, upstreams are started before any client needs them."""
        async with self._app.hub.serving(eager=eager):
            try:
                yield
            finally:
                with anyio.CancelScope(shield=True):
                    await self.proxy.finish()

    async def _introduce(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """What the server can do depends on its upstreams, and on the client that asks."""
        result = await call_next(ctx)
        if ctx.method not in ("initialize", "server/discover") or not isinstance(result, dict):
            return result
        greet = self.proxy.clients.admit if ctx.method == "initialize" else self.proxy.clients.of
        capabilities, instructions = await self.proxy.catalog.describe(greet(ctx, self._identify(ctx).agent))
        return result | {"capabilities": capabilities, "instructions": "\n\n".join([_INSTRUCTIONS, *instructions])}

    async def _list_tools(self, context: Context, _params: types.PaginatedRequestParams) -> Json:
        own = {tool.name: _describe(tool) for tool in self._app.gate.tools()}
        passed_on = await self.proxy.catalog.tools(self.proxy.client(context))
        return {"tools": [*own.values(), *(tool for name, tool in passed_on.items() if name not in own)]}

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> Json:
        async def call_own() -> Json:
            caller, arguments = self._identify(context), params.arguments or {}
            try:
                call = partial(self._app.gate.call, caller, params.name, arguments)
                return tool_result(await anyio.to_thread.run_sync(call, limiter=self._agents_threads))
            except CheckreinError as error:
                return tool_error(error)

        return await (call_own() if self._app.gate.has_tool(params.name) else self.proxy.call_tool(context, call_own))


def _in_protocol_terms(handler: Callable[[Context, Any], Any]) -> Callable[[Context, Any], Any]:
    async def handle(context: Context, params: Any) -> Any:
        try:
            result = await handler(context, params)
        except ErrorAnswer as answer:
            raise MCPError(**answer.error) from None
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
