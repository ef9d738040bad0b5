"""The MCP server, whichever transport carries it."""

import pkgutil
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

import anyio.to_thread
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
from checkrein.mcp.answers import tool_error, tool_result
from checkrein.mcp.proxying import Context, Door, Handler, McpProxy, connection_of
from checkrein.telemetry.spans import call_span

_CALLS_AT_ONCE = 40
_INSTRUCTIONS = (
    "Every change made with these tools is journaled, and a person can see it and undo it. Where a tool takes "
    "evidence, say what you saw that justifies the change. A call that is held waits for a person, and "
    "get_my_changes shows what is decided. A refusal says what to do instead; don't work around it."
)
# Revision 2026-07-28 needs these where earlier ones have none. The SDK drops those that a result can't have.
_DEFAULTS = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


class McpDoor:
    def __init__(self, app: Installation, identify: Callable[[Context], Caller]) -> None:
        self._app, self._identify = app, identify
        # Apart from the threads that serve people, so that slow calls can't keep anyone from the switch.
        self._agents_threads = anyio.CapacityLimiter(_CALLS_AT_ONCE)
        self._proxies: list[McpProxy] = [
            pkgutil.resolve_name(plugin.mcp_proxy)(app.plugins[name], Door(identify))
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

    @asynccontextmanager
    async def open(self, *, eager: bool) -> AsyncIterator[None]:
        """Serve within this block. If `eager`, proxied servers are started before any client needs them."""
        async with AsyncExitStack() as serving:
            for proxy in self._proxies:
                await serving.enter_async_context(proxy.serving(eager=eager))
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
        capabilities: Json = {"tools": {"listChanged": self.needs_sessions}}
        instructions = [_INSTRUCTIONS]
        for proxy in self._proxies:
            introduction = await proxy.introduce(ctx)
            capabilities |= introduction.capabilities
            instructions += [f"{heading}:\n\n{text}" for heading, text in introduction.instructions.items()]
        return result | {"capabilities": capabilities, "instructions": "\n\n".join(instructions)}

    async def _list_tools(self, context: Context, _params: types.PaginatedRequestParams) -> Json:
        tools = {tool.name: _describe(tool) for tool in self._app.current().gate.tools()}
        for proxy in self._proxies:
            for tool in await proxy.tools(context):
                tools.setdefault(tool["name"], tool)
        return {"tools": list(tools.values())}

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> Json:
        gate = self._app.current().gate

        async def call_own() -> Json:
            try:
                call = partial(gate.call, self._identify(context), params.name, params.arguments or {})
                return tool_result(await anyio.to_thread.run_sync(call, limiter=self._agents_threads))
            except CheckreinError as error:
                return tool_error(error)

        answer: Callable[[], Any] = call_own
        for proxy in () if gate.has_tool(params.name) else reversed(self._proxies):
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
