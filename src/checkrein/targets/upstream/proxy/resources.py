"""Passes on the requests about prompts and resources, all of which are reads."""

import asyncio
from contextlib import suppress

import mcp_types as types
from mcp.server.subscriptions import ListenHandler
from mcp.shared.exceptions import MCPError

from checkrein.changes.target import Call
from checkrein.errors import CheckreinError
from checkrein.journal.records import Json
from checkrein.mcp.proxying import Context
from checkrein.targets.upstream.connections.connection import UpstreamConnection
from checkrein.targets.upstream.connections.protocols import RpcError
from checkrein.targets.upstream.proxy.catalog import LIST_SECONDS
from checkrein.targets.upstream.proxy.clients import Client
from checkrein.targets.upstream.proxy.forwarding import Forwarding
from checkrein.targets.upstream.proxy.relay import Relay

MAX_SUBSCRIPTIONS = 1000


class Resources:
    def __init__(self, forwarding: Forwarding) -> None:
        self._forwarding, self._catalog = forwarding, forwarding.catalog

    async def list_page(self, context: Context, params: types.PaginatedRequestParams) -> Json:
        self._forwarding.admit_reader(context)
        return await self._catalog.page(self._forwarding.client(context), context.method, params.cursor)

    async def get_prompt(self, context: Context, params: types.GetPromptRequestParams) -> Json:
        async def work(relay: Relay, sent: Json) -> Json:
            route = await self._catalog.route_to_prompt(relay.client, params.name)
            named = sent | {"name": params.name.removeprefix(route[0].prefix)}
            return await self._forwarding.read(route, relay, named, Call(params.name, params.arguments or {}))

        return await self._forwarding.relayed(context, work)

    async def read(self, context: Context, params: types.ReadResourceRequestParams) -> Json:
        async def work(relay: Relay, sent: Json) -> Json:
            likeliest, *others = await self._catalog.routes_to_resource(relay.client, params.uri)
            call = Call(context.method, {"uri": params.uri})
            try:
                return await self._forwarding.read(likeliest, relay, sent, call)
            except RpcError:
                for route in others:  # A tool may have linked to a resource that no list has.
                    with suppress(RpcError, CheckreinError, TimeoutError):
                        async with asyncio.timeout(LIST_SECONDS):
                            return await self._forwarding.read(route, relay, sent, call)
                raise

        return await self._forwarding.relayed(context, work)

    async def complete(self, context: Context, _params: types.CompleteRequestParams) -> Json:
        async def work(relay: Relay, sent: Json) -> Json:
            ref = sent["ref"]
            if ref["type"] == "ref/prompt":
                route = await self._catalog.route_to_prompt(relay.client, ref["name"])
                ref = ref | {"name": ref["name"].removeprefix(route[0].prefix)}
            else:
                route, *_ = await self._catalog.routes_to_resource(relay.client, ref["uri"])
            return await self._forwarding.read(route, relay, sent | {"ref": ref}, Call(context.method, {}))

        return await self._forwarding.relayed(context, work)

    async def subscribe(self, context: Context, params: types.SubscribeRequestParams) -> Json:
        self._forwarding.admit_reader(context)
        client = self._forwarding.client(context)
        if client.channel is None:
            raise MCPError(types.INVALID_REQUEST, "A subscription needs a session with this server.")
        if all(uri != params.uri for _, uri in client.subscriptions):
            await self._subscribe(client, params.uri)
        return {}

    async def unsubscribe(self, context: Context, params: types.UnsubscribeRequestParams) -> Json:
        client = self._forwarding.client(context)
        for connection, uri in [one for one in client.subscriptions if one[1] == params.uri]:
            client.subscriptions.remove((connection, uri))
            await connection.unsubscribe(uri)
        return {}

    async def listen(self, context: Context, params: types.SubscriptionsListenRequestParams) -> types.Result:
        self._forwarding.admit_reader(context)
        client, made = self._forwarding.client(context), []
        try:
            for uri in params.notifications.resource_subscriptions or ():
                with suppress(RpcError, CheckreinError, MCPError):
                    made.append(await self._subscribe(client, uri))
            honoured = params.notifications.model_copy(update={"resource_subscriptions": [uri for _, uri in made]})
            return await ListenHandler(client.bus)(context, params.model_copy(update={"notifications": honoured}))
        finally:
            for connection, uri in made:
                client.subscriptions.remove((connection, uri))
                self._forwarding.clients.in_background(connection.unsubscribe(uri))

    async def _subscribe(self, client: Client, uri: str) -> tuple[UpstreamConnection, str]:
        if len(client.subscriptions) >= MAX_SUBSCRIPTIONS:
            raise MCPError(types.INVALID_REQUEST, f"A client can have up to {MAX_SUBSCRIPTIONS:,} subscriptions.")
        (_, connection), *_ = await self._catalog.routes_to_resource(client, uri)
        await connection.subscribe(uri)
        client.subscriptions.append((connection, uri))
        return connection, uri
