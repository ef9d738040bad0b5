"""The upstreams as the MCP door sees them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import anyio
import mcp_types as types
from mcp.shared.exceptions import MCPError

from checkrein.journal.records import Json
from checkrein.mcp.proxying import Context, Door, Handler, Introduction, McpProxy
from checkrein.targets.upstream.connections.protocols import RpcError
from checkrein.targets.upstream.plugin import UpstreamsPlugin
from checkrein.targets.upstream.proxy.catalog import LIST_SECONDS, LISTS
from checkrein.targets.upstream.proxy.forwarding import Forwarding
from checkrein.targets.upstream.proxy.resources import Resources
from checkrein.targets.upstream.proxy.tool_calls import ToolCalls


class UpstreamsProxy(McpProxy):
    def __init__(self, plugin: UpstreamsPlugin, door: Door) -> None:
        super().__init__(plugin, door)
        self._pool, self._forwarding = plugin.pool, Forwarding(plugin, door)
        self._catalog, self._client = self._forwarding.catalog, self._forwarding.client
        self._calls = ToolCalls(self._forwarding)

    @property
    def in_use(self) -> bool:
        return bool(self.plugin.settings)

    @asynccontextmanager
    async def serving(self, *, eager: bool) -> AsyncIterator[None]:
        async with self._pool.serving(eager=eager):
            try:
                yield
            finally:
                with anyio.CancelScope(shield=True):
                    await self._calls.finish()

    async def introduce(self, context: Context) -> Introduction:
        clients = self._forwarding.clients
        greet = clients.admit if context.method == "initialize" else clients.of
        return await self._catalog.describe(greet(context, self.door.caller(context).agent))

    async def tools(self, context: Context) -> list[Json]:
        return list((await self._catalog.tools(self._client(context))).values())

    async def call_tool(self, context: Context, otherwise: Callable[[], Awaitable[Json]]) -> Json:
        work = partial(self._calls.call, otherwise=otherwise)
        answer: Json = await _with_its_errors(self._forwarding.relayed)(context, work)
        return answer

    def handlers(self) -> Mapping[str, Handler]:
        resources = Resources(self._forwarding)
        handlers: dict[str, Handler] = {
            "prompts/get": (types.GetPromptRequestParams, resources.get_prompt),
            "resources/read": (types.ReadResourceRequestParams, resources.read),
            "resources/subscribe": (types.SubscribeRequestParams, resources.subscribe),
            "resources/unsubscribe": (types.UnsubscribeRequestParams, resources.unsubscribe),
            "subscriptions/listen": (types.SubscriptionsListenRequestParams, resources.listen),
            "completion/complete": (types.CompleteRequestParams, resources.complete),
            "logging/setLevel": (types.SetLevelRequestParams, self._set_log_level),
            "notifications/roots/list_changed": (types.NotificationParams, self._roots_changed),
            **dict.fromkeys(LISTS, (types.PaginatedRequestParams, resources.list_page)),
        }
        return {method: (params, _with_its_errors(handler)) for method, (params, handler) in handlers.items()}

    async def _set_log_level(self, context: Context, params: types.SetLevelRequestParams) -> Json:
        client = self._client(context)
        client.log_level = params.level
        routes = await self._catalog.offering(client, "logging")
        await asyncio.wait(
            [asyncio.create_task(connection.log_from(params.level)) for _, connection in routes], timeout=LIST_SECONDS
        )
        return {}

    async def _roots_changed(self, context: Context, _params: types.NotificationParams) -> None:
        if context.request is None or context.session.client_params:
            for connection in self._pool.connections_of(self._client(context)):
                await connection.roots_changed()


def _with_its_errors(handler: Callable[[Context, Any], Awaitable[Any]]) -> Callable[[Context, Any], Awaitable[Any]]:
    """An upstream's JSON-RPC error reaches the client as it was sent."""

    async def handle(context: Context, params: Any) -> Any:
        try:
            return await handler(context, params)
        except RpcError as answer:
            raise MCPError(**answer.error) from None

    return handle
