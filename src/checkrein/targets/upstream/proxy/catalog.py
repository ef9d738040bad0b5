"""What all the upstreams offer, as one server's lists, and which of them a name or a URI belongs to."""

import asyncio
import base64
import math
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from weakref import WeakKeyDictionary

import msgspec
from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.mcp.proxying import Introduction
from checkrein.mcp.tool_names import LONGEST, listed_name, may_start_with
from checkrein.targets.upstream.connections.connection import UpstreamConnection
from checkrein.targets.upstream.connections.protocols import RpcError
from checkrein.targets.upstream.plugin import UpstreamsPlugin
from checkrein.targets.upstream.proxy.clients import Client
from checkrein.targets.upstream.target import Upstream

Route = tuple[Upstream, UpstreamConnection]

GREETING_SECONDS = 4
"""How long `initialize` waits for a new connection. Codex allows 10 seconds for that and the first list together."""
LIST_SECONDS = 3

LISTS = {"prompts/list": "prompts", "resources/list": "resources", "resources/templates/list": "resourceTemplates"}


class Catalog:
    def __init__(self, plugin: UpstreamsPlugin) -> None:
        self._plugin = plugin
        self._uris: WeakKeyDictionary[UpstreamConnection, set[str]] = WeakKeyDictionary()

    async def routes(self, client: Client, patience: float = math.inf) -> list[Route]:
        routes = []
        for upstream in self._plugin.upstreams:
            with suppress(Unavailable):
                routes.append((upstream, self._plugin.pool.connection(upstream.label, client)))
        for _, connection in routes:
            if connection.session is None:
                until = connection.opened_at + min(patience, connection.endpoint.startup_seconds)
                await connection.settle(until - time.monotonic())
        return routes

    async def offering(self, client: Client, capability: str, *, may_be_none: bool = False) -> list[Route]:
        routes = [route for route in await self.routes(client) if capability in route[1].capabilities]
        if not routes and not may_be_none:
            raise MCPError(METHOD_NOT_FOUND, "Method not found")
        return routes

    async def describe(self, client: Client) -> Introduction:
        """The capabilities that are passed on, and each upstream's instructions."""
        routes = await self.routes(client, GREETING_SECONDS)
        is_complete = not any(connection.health()["state"] == "starting" for _, connection in routes)
        # A client asks only once, so it is told of the lists that a slow starter may turn out to have.
        capabilities: Json = {} if is_complete else {name: {"listChanged": True} for name in ("prompts", "resources")}
        client.was_promised_lists |= not is_complete
        for _, connection in routes:
            capabilities |= {name: {} for name in ("logging", "completions") if name in connection.capabilities}
            for name in connection.capabilities.keys() & {"prompts", "resources"}:
                offer = capabilities.setdefault(name, {"listChanged": True})
                offer |= {"subscribe": True} if connection.capabilities[name].get("subscribe") else {}
        instructions = {
            f"About the tools and prompts named {upstream.prefix}*": connection.instructions
            for upstream, connection in routes
            if connection.instructions
        }
        return Introduction(capabilities, instructions, is_complete)

    async def tools(self, client: Client) -> dict[str, Json]:
        routes = await self.routes(client)
        live = [connection for _, connection in routes if connection.session]
        for connection in live:
            connection.relist()
        await asyncio.gather(*(connection.settle(LIST_SECONDS) for connection in live))
        tools: dict[str, Json] = {}
        for upstream, connection in routes:
            for name in filter(upstream.offers, connection.tools):
                tools.setdefault(upstream.prefix + name, connection.tools[name] | {"name": upstream.prefix + name})
        return tools

    async def route_to_tool(self, client: Client, name: str) -> Route | None:
        """Raises `Unavailable` if the tool may belong to an upstream that is down."""
        down, routes = None, []
        for upstream in self._plugin.upstreams:
            if may_start_with(name, upstream.prefix):
                try:
                    routes.append((upstream, self._plugin.pool.connection(upstream.label, client)))
                except Unavailable as error:
                    down = error

        def has_it(route: Route) -> bool:
            return own_name(route, name) is not None

        # The likeliest first, so that a slow upstream with an overlapping prefix isn't waited for.
        routes.sort(key=lambda route: (False, 0) if has_it(route) else (True, -len(route[0].prefix)))
        for look_again in (False, True):
            for upstream, connection in routes:
                try:
                    if look_again:
                        connection.relist()
                    await connection.ready()
                except Unavailable as error:
                    down = error
                    continue
                if has_it((upstream, connection)):
                    return upstream, connection
            if down:
                raise down
        return None

    async def route_to_prompt(self, client: Client, name: str) -> Route:
        routes = [route for route in await self.offering(client, "prompts") if name.startswith(route[0].prefix)]
        if not routes:
            raise MCPError(INVALID_PARAMS, f"There is no prompt named {name[:200]!r}.")
        return max(routes, key=lambda route: len(route[0].prefix))

    async def routes_to_resource(self, client: Client, uri: str) -> list[Route]:
        """URIs aren't renamed. The likeliest owner is the one that lists the longest start of this one."""
        routes = await self.offering(client, "resources")
        if len(routes) > 1:
            unlisted = [connection for _, connection in routes if connection not in self._uris]
            lists = ("resources/list", "resources/templates/list")
            await asyncio.gather(*(self._page(connection, method, None) for connection in unlisted for method in lists))
            routes.sort(key=lambda route: -_likeness(uri, self._uris[route[1]]))
        return routes

    async def page(self, client: Client, method: str, cursor: str | None) -> Json:
        """A page from each upstream that has one left. A lone upstream's cursors and errors are its own."""
        field, capability = LISTS[method], method.partition("/")[0]
        routes = await self.offering(client, capability, may_be_none=client.was_promised_lists)
        if len(routes) == 1:
            [(upstream, connection)] = routes
            page = connection.credentials.hidden(
                await connection.request(method, {} if cursor is None else {"cursor": cursor})
            )
            return page | {field: _renamed(upstream, field, page)}
        cursors = dict.fromkeys(connection.name for _, connection in routes) if cursor is None else _decoded(cursor)
        routes = [route for route in routes if route[1].name in cursors]
        pages = await asyncio.gather(
            *(self._page(connection, method, cursors[connection.name]) for _, connection in routes)
        )
        paired = list(zip(routes, pages, strict=True))
        merged: Json = {field: [item for (upstream, _), page in paired for item in _renamed(upstream, field, page)]}
        if following := {
            connection.name: page["nextCursor"] for (_, connection), page in paired if page.get("nextCursor")
        }:
            merged["nextCursor"] = base64.urlsafe_b64encode(msgspec.json.encode(following)).decode()
        return merged

    async def _page(self, connection: UpstreamConnection, method: str, cursor: str | None) -> Json:
        """Empty from an upstream that fails or is slow, so that the others' lists still arrive."""
        page: Json = {}
        with suppress(TimeoutError, Unavailable, RpcError):
            async with asyncio.timeout(LIST_SECONDS):
                page = connection.credentials.hidden(
                    await connection.request(method, {"cursor": cursor} if cursor else {})
                )
        if method.startswith("resources/"):
            items = page.get(LISTS[method], ())
            self._uris.setdefault(connection, set()).update(item.get("uri") or item["uriTemplate"] for item in items)
        return page


def own_name(route: Route, name: str) -> str | None:
    """The upstream's name for the tool that an agent calls by its whole or its listed name."""
    prefix, tools = route[0].prefix, route[1].tools
    found = name.removeprefix(prefix) if name.startswith(prefix) else None
    if found not in tools and len(name) == LONGEST:
        found = next((own for own in tools if listed_name(prefix + own) == name), None)
    return found if found in tools and route[0].offers(found) else None


def _likeness(uri: str, listed: set[str]) -> int:
    shared_starts = (sum(takewhile(bool, map(str.__eq__, uri, one))) for one in listed)
    return max(shared_starts, default=0) + (uri in listed)


def _renamed(upstream: Upstream, field: str, page: Json) -> Sequence[Json]:
    items: Sequence[Json] = page.get(field, ())
    return [item | {"name": upstream.prefix + item["name"]} for item in items] if field == "prompts" else items


def _decoded(cursor: str) -> dict[str, str | None]:
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(cursor), type=dict[str, str | None])
    except ValueError:
        raise MCPError(INVALID_PARAMS, "The cursor isn't one that this server gave.") from None
