"""All connections to upstreams, on one event loop that worker threads call into.

While agents are being served it is their loop, so that a read crosses no thread. Otherwise the hub runs its own.
"""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from anyio import CancelScope
from anyio.from_thread import start_blocking_portal

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.targets.upstream.config import Endpoint, UpstreamConfig
from checkrein.targets.upstream.parties import Peer

if TYPE_CHECKING:
    from checkrein.targets.upstream.link import Link

Result = TypeVar("Result")

MAX_OWN_LINKS = 32


class Hub:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._endpoints: dict[str, Endpoint] = {}
        self._links: dict[tuple[str, Peer | None], Link] = {}
        self._closing: dict[Link, asyncio.Task[None]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._own_loop = ExitStack()
        self._starting = threading.Lock()
        self._eager = False
        self.on_notification: Callable[[Link, str, Json], None] = lambda *_: None
        self.on_configured: Callable[[], None] = lambda: None

    def configure(self, upstreams: Mapping[str, UpstreamConfig]) -> None:
        self._endpoints = {name: config.endpoint for name, config in upstreams.items()}
        if self._loop:
            # In a task, since anyio finds no event loop from a bare callback.
            asyncio.run_coroutine_threadsafe(self._take_up_endpoints(), self._loop)

    def submit(self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        """For worker threads."""
        with self._starting:
            if self._loop is None:
                portal = self._own_loop.enter_context(start_blocking_portal(name="checkrein-upstreams"))
                self._loop = portal.call(asyncio.get_running_loop)
                self._own_loop.callback(portal.call, self._close_links)
            return asyncio.run_coroutine_threadsafe(work, self._loop)

    @asynccontextmanager
    async def serving(self, *, eager: bool) -> AsyncIterator[None]:
        """Move to the running loop. If `eager`, every upstream is kept connected whether or not it is used."""
        self.close()
        self._loop, self._eager = asyncio.get_running_loop(), eager
        await self._take_up_endpoints()
        try:
            yield
        finally:
            self._eager = False
            with CancelScope(shield=True):
                await self._close_links()

    def close(self) -> None:
        self._own_loop.close()

    def health(self) -> list[Json]:
        """Of the shared connections. One that nothing has needed yet is `idle`."""
        idle: Json = {"state": "idle", "problem": None, "stderr": [], "restarts": 0, "protocol": None, "tools": 0}
        links = {name: self._links.get((name, None)) for name in self._endpoints}
        return [link.health() if link else {"name": name} | idle for name, link in links.items()]

    def link(self, name: str, peer: Peer | None = None) -> "Link":
        """On the loop. The shared connection, or the peer's own if the upstream could ask it anything."""
        from checkrein.targets.upstream.link import Link  # The SDK takes a second to import.

        endpoint = self._endpoints.get(name)
        if endpoint is None:
            raise Unavailable(f"The upstream {name} is no longer configured.")
        peer = _owner(endpoint, peer)
        link = self._links.get((name, peer))
        if link is not None and link.endpoint is not endpoint and link.endpoint != endpoint:
            self._retire(link)
            link = None
        if link is None:
            if peer:
                self._make_room(name)
            link = Link(name, endpoint, self._folder, lambda *heard: self.on_notification(*heard), peer)
            self._links[name, peer] = link
        return link

    def serves(self, link: "Link", peer: Peer) -> bool:
        return link.peer is _owner(link.endpoint, peer)

    def links_of(self, peer: Peer) -> "list[Link]":
        return [link for link in self._links.values() if link.peer is peer]

    def release(self, peer: Peer) -> None:
        for link in self.links_of(peer):
            self._retire(link)

    def _make_room(self, name: str) -> None:
        own = [link for link in self._links.values() if link.name == name and link.peer]
        if len(own) >= MAX_OWN_LINKS:
            idle = [link for link in own if not link.requests.count]
            if not idle:
                raise Unavailable(f"The upstream {name} is busy with {MAX_OWN_LINKS} other clients. Try again shortly.")
            self._retire(min(idle, key=lambda link: link.requests.last_made))

    async def _take_up_endpoints(self) -> None:
        for link in list(self._links.values()):
            if link.endpoint != self._endpoints.get(link.name):
                self._retire(link)
        for name in self._endpoints if self._eager else ():
            self.link(name)
        self.on_configured()

    def _retire(self, link: "Link") -> None:
        """Its calls that are under way finish first."""
        del self._links[link.name, link.peer]
        self._closing[link] = asyncio.create_task(link.close(drain=True))
        self._closing[link].add_done_callback(lambda _: self._closing.pop(link))

    async def _close_links(self) -> None:
        while links := [*self._links.values(), *self._closing]:
            self._links.clear()
            await asyncio.gather(*(link.close() for link in links), *self._closing.values())
        self._loop = None


def _owner(endpoint: Endpoint, peer: Peer | None) -> Peer | None:
    return peer if peer and any(endpoint.roots or name != "roots" for name in peer.capabilities) else None
