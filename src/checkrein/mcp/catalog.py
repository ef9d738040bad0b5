"""What all the upstreams offer, as one server's lists, and which of them a name or a URI belongs to."""

import asyncio
import base64
import time
from collections.abc import Sequence
from contextlib import suppress
from os.path import commonprefix
from weakref import WeakKeyDictionary

import msgspec
from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND

from checkrein.app.checkrein import Checkrein
from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.mcp.clients import Client
from checkrein.targets.upstream.link import Link
from checkrein.targets.upstream.parties import ErrorAnswer
from checkrein.targets.upstream.target import Upstream

Route = tuple[Upstream, Link]

START_SECONDS = 8
"""How long a new connection is waited for. One that takes longer is announced as a change of the lists."""
LIST_SECONDS = 3

LISTS = {"prompts/list": "prompts", "resources/list": "resources", "resources/templates/list": "resourceTemplates"}


class Catalog:
    def __init__(self, app: Checkrein) -> None:
        self._app = app
        self._uris: WeakKeyDictionary[Link, set[str]] = WeakKeyDictionary()

    async def routes(self, client: Client) -> list[Route]:
        self._app.refresh()
        routes = []
        for upstream in self._app.upstreams:
            with suppress(Unavailable):
                routes.append((upstream, self._app.hub.link(upstream.label, client)))
        for _, link in routes:
            if link.session is None:
                await link.settle(link.opened_at + START_SECONDS - time.monotonic())
        return routes

    async def offering(self, client: Client, capability: str) -> list[Route]:
        routes = [route for route in await self.routes(client) if capability in route[1].capabilities]
        if not routes:
            raise MCPError(METHOD_NOT_FOUND, "Method not found")
        return routes

    async def describe(self, client: Client) -> tuple[Json, list[str]]:
        """The capabilities that are passed on, and each upstream's instructions."""
        routes = await self.routes(client)
        capabilities: Json = {"tools": {"listChanged": bool(routes)}}
        for _, link in routes:
            capabilities |= {name: {} for name in ("logging", "completions") if name in link.capabilities}
            for name in link.capabilities.keys() & {"prompts", "resources"}:
                offer = capabilities.setdefault(name, {"listChanged": True})
                offer |= {"subscribe": True} if link.capabilities[name].get("subscribe") else {}
        instructions = [
            f"About the tools and prompts named {upstream.prefix}*:\n\n{link.instructions}"
            for upstream, link in routes
            if link.instructions
        ]
        return capabilities, instructions

    async def tools(self, client: Client) -> dict[str, Json]:
        routes = await self.routes(client)
        live = [link for _, link in routes if link.session]
        for link in live:
            link.relist()
        await asyncio.gather(*(link.settle(LIST_SECONDS) for link in live))
        tools: dict[str, Json] = {}
        for upstream, link in routes:
            for name, tool in link.tools.items():
                tools.setdefault(upstream.prefix + name, tool | {"name": upstream.prefix + name})
        return tools

    async def route_to_tool(self, client: Client, name: str) -> Route | None:
        """Raises `Unavailable` if the tool may belong to an upstream that is down."""
        down, routes = None, []
        for upstream in self._app.upstreams:
            if name.startswith(upstream.prefix):
                try:
                    routes.append((upstream, self._app.hub.link(upstream.label, client)))
                except Unavailable as error:
                    down = error

        def has_it(route: Route) -> bool:
            return name.removeprefix(route[0].prefix) in route[1].tools

        # The likeliest first, so that a slow upstream with an overlapping prefix isn't waited for.
        routes.sort(key=lambda route: (False, 0) if has_it(route) else (True, -len(route[0].prefix)))
        for look_again in (False, True):
            for upstream, link in routes:
                try:
                    if look_again:
                        link.relist()
                    await link.ready()
                except Unavailable as error:
                    down = error
                    continue
                if has_it((upstream, link)):
                    return upstream, link
            if down:
                raise down
        return None

    async def route_to_prompt(self, client: Client, name: str) -> Route:
        routes = [route for route in await self.offering(client, "prompts") if name.startswith(route[0].prefix)]
        if not routes:
            raise MCPError(INVALID_PARAMS, f"There is no prompt named {name[:200]!r}.")
        return max(routes, key=lambda route: len(route[0].prefix))

    async def links_to(self, client: Client, uri: str) -> list[Link]:
        """URIs aren't renamed. The likeliest owner is the one that lists the longest start of this one."""
        links = [link for _, link in await self.offering(client, "resources")]
        if len(links) > 1:
            unlisted = [link for link in links if link not in self._uris]
            lists = ("resources/list", "resources/templates/list")
            await asyncio.gather(*(self._page(link, method, None) for link in unlisted for method in lists))
            links.sort(key=lambda link: -_likeness(uri, self._uris[link]))
        return links

    async def page(self, client: Client, method: str, cursor: str | None) -> Json:
        """A page from each upstream that has one left. A lone upstream's cursors and errors are its own."""
        field, routes = LISTS[method], await self.offering(client, method.partition("/")[0])
        if len(routes) == 1:
            [(upstream, link)] = routes
            page = link.credentials.hidden(await link.request(method, {} if cursor is None else {"cursor": cursor}))
            return page | {field: _renamed(upstream, field, page)}
        cursors = dict.fromkeys(link.name for _, link in routes) if cursor is None else _decoded(cursor)
        routes = [route for route in routes if route[1].name in cursors]
        pages = await asyncio.gather(*(self._page(link, method, cursors[link.name]) for _, link in routes))
        paired = list(zip(routes, pages, strict=True))
        merged: Json = {field: [item for (upstream, _), page in paired for item in _renamed(upstream, field, page)]}
        if following := {link.name: page["nextCursor"] for (_, link), page in paired if page.get("nextCursor")}:
            merged["nextCursor"] = base64.urlsafe_b64encode(msgspec.json.encode(following)).decode()
        return merged

    async def _page(self, link: Link, method: str, cursor: str | None) -> Json:
        """Empty from an upstream that fails or is slow, so that the others' lists still arrive."""
        page: Json = {}
        with suppress(TimeoutError, Unavailable, ErrorAnswer):
            async with asyncio.timeout(LIST_SECONDS):
                page = link.credentials.hidden(await link.request(method, {"cursor": cursor} if cursor else {}))
        if method.startswith("resources/"):
            items = page.get(LISTS[method], ())
            self._uris.setdefault(link, set()).update(item.get("uri") or item["uriTemplate"] for item in items)
        return page


def _likeness(uri: str, listed: set[str]) -> int:
    longest = max((len(commonprefix([uri, one])) for one in listed), default=0)  # noqa: RUF071 (URIs aren't paths)
    return longest + (uri in listed)


def _renamed(upstream: Upstream, field: str, page: Json) -> Sequence[Json]:
    items: Sequence[Json] = page.get(field, ())
    return [item | {"name": upstream.prefix + item["name"]} for item in items] if field == "prompts" else items


def _decoded(cursor: str) -> dict[str, str | None]:
    try:
        return msgspec.json.decode(base64.urlsafe_b64decode(cursor), type=dict[str, str | None])
    except ValueError:
        raise MCPError(INVALID_PARAMS, "The cursor isn't one that this server gave.") from None
