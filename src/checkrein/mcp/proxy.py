"""Passes a client's requests on to upstreams: reads directly, and writes through the gate."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import mcp_types as types
from mcp.server.subscriptions import ListenHandler
from mcp.shared.exceptions import MCPError

from checkrein.app.checkrein import Checkrein
from checkrein.changes.gate.request import Caller
from checkrein.changes.target import Call
from checkrein.errors import CheckreinError
from checkrein.journal.records import Json
from checkrein.mcp.answers import tool_error, tool_result
from checkrein.mcp.catalog import LIST_SECONDS, Catalog
from checkrein.mcp.clients import Client, Clients, Context, without_protocol_meta
from checkrein.mcp.relay import Relay, Relays
from checkrein.targets.upstream.line import ClientLine
from checkrein.targets.upstream.link import Link
from checkrein.targets.upstream.parties import ErrorAnswer

MAX_WRITES_PER_UPSTREAM = 256
MAX_SUBSCRIPTIONS = 1000

_NOT_PASSED_ON = ("task", "inputResponses", "requestState")


class Proxy:
    def __init__(self, app: Checkrein, identify: Callable[[Context], Caller]) -> None:
        self._app, self._identify = app, identify
        self.clients = Clients(app.hub)
        self.catalog = Catalog(app)
        self._relays = Relays()
        self._writers: dict[str, ThreadPoolExecutor] = {}
        """Apart for each upstream, so that writes queued on a slow one leave the others their threads."""

    def client(self, context: Context) -> Client:
        return self.clients.of(context, self._identify(context).agent)

    async def finish(self) -> None:
        """Wait until the writes that were cut off have been journaled."""
        for writers in self._writers.values():
            await asyncio.to_thread(writers.shutdown, cancel_futures=True)

    async def call_tool(self, context: Context, otherwise: Callable[[], Awaitable[Json]]) -> Json:
        return await self._relayed(context, partial(self._call_tool, otherwise=otherwise))

    async def list_page(self, context: Context, params: types.PaginatedRequestParams) -> Json:
        self._admit_reader(context)
        return await self.catalog.page(self.client(context), context.method, params.cursor)

    async def get_prompt(self, context: Context, params: types.GetPromptRequestParams) -> Json:
        async def work(relay: Relay, sent: Json) -> Json:
            upstream, link = await self.catalog.route_to_prompt(relay.client, params.name)
            return await self._read(link, relay, sent | {"name": params.name.removeprefix(upstream.prefix)})

        return await self._relayed(context, work)

    async def read_resource(self, context: Context, params: types.ReadResourceRequestParams) -> Json:
        async def work(relay: Relay, sent: Json) -> Json:
            likeliest, *others = await self.catalog.links_to(relay.client, params.uri)
            try:
                return await self._read(likeliest, relay, sent)
            except ErrorAnswer:
                for link in others:  # A tool may have linked to a resource that no list has.
                    with suppress(ErrorAnswer, CheckreinError, TimeoutError):
                        async with asyncio.timeout(LIST_SECONDS):
                            return await self._read(link, relay, sent)
                raise

        return await self._relayed(context, work)

    async def complete(self, context: Context, _params: types.CompleteRequestParams) -> Json:
        async def work(relay: Relay, sent: Json) -> Json:
            ref = sent["ref"]
            if ref["type"] == "ref/prompt":
                upstream, link = await self.catalog.route_to_prompt(relay.client, ref["name"])
                ref = ref | {"name": ref["name"].removeprefix(upstream.prefix)}
            else:
                link, *_ = await self.catalog.links_to(relay.client, ref["uri"])
            return await self._read(link, relay, sent | {"ref": ref})

        return await self._relayed(context, work)

    async def subscribe(self, context: Context, params: types.SubscribeRequestParams) -> Json:
        self._admit_reader(context)
        client = self.client(context)
        if client.channel is None:
            raise MCPError(types.INVALID_REQUEST, "A subscription needs a session with this server.")
        if all(uri != params.uri for _, uri in client.subscriptions):
            await self._subscribe(client, params.uri)
        return {}

    async def unsubscribe(self, context: Context, params: types.UnsubscribeRequestParams) -> Json:
        client = self.client(context)
        for link, uri in [one for one in client.subscriptions if one[1] == params.uri]:
            client.subscriptions.remove((link, uri))
            await link.unsubscribe(uri)
        return {}

    async def listen(self, context: Context, params: types.SubscriptionsListenRequestParams) -> types.Result:
        self._admit_reader(context)
        client, made = self.client(context), []
        try:
            for uri in params.notifications.resource_subscriptions or ():
                with suppress(ErrorAnswer, CheckreinError, MCPError):
                    made.append(await self._subscribe(client, uri))
            honoured = params.notifications.model_copy(update={"resource_subscriptions": [uri for _, uri in made]})
            return await ListenHandler(client.bus)(context, params.model_copy(update={"notifications": honoured}))
        finally:
            for link, uri in made:
                client.subscriptions.remove((link, uri))
                self.clients.in_background(link.unsubscribe(uri))

    async def set_log_level(self, context: Context, params: types.SetLevelRequestParams) -> Json:
        client = self.client(context)
        client.log_level = params.level
        routes = await self.catalog.offering(client, "logging")
        await asyncio.wait(
            [asyncio.create_task(link.log_from(params.level)) for _, link in routes], timeout=LIST_SECONDS
        )
        return {}

    async def roots_changed(self, context: Context, _params: types.NotificationParams) -> None:
        if context.request is None or context.session.client_params:
            for link in self._app.hub.links_of(self.client(context)):
                await link.roots_changed()

    async def _relayed(self, context: Context, work: Callable[[Relay, Json], Awaitable[Json]]) -> Json:
        sent = {name: value for name, value in (context.params or {}).items() if name not in _NOT_PASSED_ON}

        async def begin(relay: Relay) -> Json:
            await self._fetch_roots(relay)
            return await work(relay, without_protocol_meta(sent))

        return await self._relays.run(self.client(context), context, begin)

    async def _fetch_roots(self, relay: Relay) -> None:
        """Servers ask for roots at their start, when a client with no session can't be asked."""
        client = relay.client
        if client.channel or client.roots.done() or "roots" not in client.capabilities:
            return
        is_wanted = any(upstream.roots for upstream in self._app.config.upstreams.values())
        if is_wanted and relay.context.method != "completion/complete":
            roots = await relay.ask("roots/list", {})
            if not client.roots.done():
                client.roots.set_result(roots)
            for _, link in await self.catalog.routes(client):
                await link.roots_changed()
            await asyncio.sleep(0.2)  # Nothing says when a server has taken them up.

    async def _call_tool(self, relay: Relay, sent: Json, otherwise: Callable[[], Awaitable[Json]]) -> Json:
        structured = False
        try:
            route = await self.catalog.route_to_tool(relay.client, sent["name"])
            if route is None:
                return await otherwise()
            upstream, link = route
            name, arguments = sent["name"].removeprefix(upstream.prefix), sent.get("arguments") or {}
            # Some clients check structured content against the output schema even in an error.
            structured = "outputSchema" not in link.tools[name]
            tool = upstream.tool_for(link.tools, Call(sent["name"], arguments))
            if not tool.writes:
                return await self._read(link, relay, sent | {"name": name})
            line = ClientLine(self._app.hub, link, relay, sent)
            write = partial(self._app.gate.write, self._identify(relay.context), upstream.over(line), tool, arguments)
            return await self._write(link.name, line, write, structured=structured)
        except CheckreinError as error:
            return tool_error(error, structured=structured)

    async def _write(self, name: str, line: ClientLine, write: Callable[[], Json], *, structured: bool) -> Json:
        if name not in self._writers:
            self._writers[name] = ThreadPoolExecutor(MAX_WRITES_PER_UPSTREAM, "checkrein-write")
        try:
            answer = await asyncio.get_running_loop().run_in_executor(self._writers[name], write)
        except asyncio.CancelledError:
            line.cancel()
            raise
        except CheckreinError:
            if line.answer is None:
                raise
        if isinstance(line.answer, ErrorAnswer):
            raise line.answer
        return tool_result(answer, is_error=True, structured=structured) if line.answer is None else line.answer

    async def _read(self, link: Link, relay: Relay, params: Json) -> Json:
        self._admit_reader(relay.context)
        return link.credentials.hidden(await link.request(relay.context.method, params, relay))

    async def _subscribe(self, client: Client, uri: str) -> tuple[Link, str]:
        if len(client.subscriptions) >= MAX_SUBSCRIPTIONS:
            raise MCPError(types.INVALID_REQUEST, f"A client can have up to {MAX_SUBSCRIPTIONS:,} subscriptions.")
        link, *_ = await self.catalog.links_to(client, uri)
        await link.subscribe(uri)
        client.subscriptions.append((link, uri))
        return link, uri

    def _admit_reader(self, context: Context) -> None:
        if context.request is None:  # Over HTTP, the token has just been checked.
            self._app.gate.admit_reader(self._identify(context))
