"""All connections to upstreams, on one event loop that worker threads call into.

While agents are being served it is their loop, so that a read crosses no thread. Otherwise the pool runs its own.
"""

import asyncio
import threading
from collections import deque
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
from checkrein.targets.upstream.connections.protocols import AskableClient
from checkrein.targets.upstream.credentials import Credentials
from checkrein.targets.upstream.oauth.logins import Logins

if TYPE_CHECKING:
    from checkrein.targets.upstream.connections.connection import UpstreamConnection

Result = TypeVar("Result")

MAX_PRIVATE_CONNECTIONS = 32
_TOKENS_HIDDEN = 200


class ConnectionPool:
    def __init__(self, folder: Path, key_file: Path | None = None, logins: Logins | None = None) -> None:
        self.folder, self._key_file, self.logins = folder, key_file, logins
        self._tokens: deque[str] = deque(maxlen=_TOKENS_HIDDEN)
        self._endpoints: dict[str, Endpoint] = {}
        self._connections: dict[tuple[str, AskableClient | None], UpstreamConnection] = {}
        self._closing: dict[UpstreamConnection, asyncio.Task[None]] = {}
        self._loop: asyncio.AbstractEventLoop | None = None
        self._own_loop = ExitStack()
        self._starting = threading.Lock()
        self._eager = False
        self.on_notification: Callable[[UpstreamConnection, str, Json], None] = lambda *_: None
        self.on_configured: Callable[[], None] = lambda: None

    def configure(self, upstreams: Mapping[str, UpstreamConfig]) -> None:
        self._endpoints = {name: config.endpoint for name, config in upstreams.items()}
        if self._loop:
            # In a task, since anyio finds no event loop from a bare callback.
            asyncio.run_coroutine_threadsafe(self._take_up_endpoints(), self._loop)

    def credentials(self, endpoint: Endpoint) -> Credentials:
        return Credentials(endpoint, self._key_file, self._tokens)

    def submit(self, work: Coroutine[Any, Any, Result]) -> Future[Result]:
        """For worker threads."""
        with self._starting:
            if self._loop is None:
                portal = self._own_loop.enter_context(start_blocking_portal(name="checkrein-upstreams"))
                self._loop = portal.call(asyncio.get_running_loop)
                self._own_loop.callback(portal.call, self._close_connections)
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
                await self._close_connections()

    def close(self) -> None:
        self._own_loop.close()

    def health(self) -> list[Json]:
        """Of the shared connections. One that nothing has needed yet is `idle`."""
        idle: Json = {"state": "idle", "problem": None, "stderr": [], "restarts": 0, "protocol": None, "tools": 0}
        connections = {name: self._connections.get((name, None)) for name in self._endpoints}
        return [
            connection.health() if connection else {"name": name} | idle for name, connection in connections.items()
        ]

    def connection(self, name: str, peer: AskableClient | None = None) -> "UpstreamConnection":
        """On the loop. The shared connection, or the peer's own if the upstream could ask it anything."""
        # The SDK takes a second to import.
        from checkrein.targets.upstream.connections.connection import UpstreamConnection

        endpoint = self._endpoints.get(name)
        if endpoint is None:
            raise Unavailable(f"The upstream {name} is no longer configured.")
        peer = _owner(endpoint, peer)
        connection = self._connections.get((name, peer))
        if connection is not None and connection.endpoint is not endpoint and connection.endpoint != endpoint:
            self._retire(connection)
            connection = None
        if connection is None:
            if peer:
                self._make_room(name)
            connection = UpstreamConnection(
                name,
                endpoint,
                self.folder,
                self.credentials(endpoint),
                lambda *heard: self.on_notification(*heard),
                peer,
                self.logins,
            )
            self._connections[name, peer] = connection
        return connection

    def serves(self, connection: "UpstreamConnection", peer: AskableClient) -> bool:
        return connection.peer is _owner(connection.endpoint, peer)

    def connections_of(self, peer: AskableClient) -> "list[UpstreamConnection]":
        return [connection for connection in self._connections.values() if connection.peer is peer]

    def release(self, peer: AskableClient) -> None:
        for connection in self.connections_of(peer):
            self._retire(connection)

    def _make_room(self, name: str) -> None:
        own = [connection for connection in self._connections.values() if connection.name == name and connection.peer]
        if len(own) >= MAX_PRIVATE_CONNECTIONS:
            idle = [connection for connection in own if not connection.requests.count]
            if not idle:
                raise Unavailable(
                    f"The upstream {name} is busy with {MAX_PRIVATE_CONNECTIONS} other clients. Try again shortly."
                )
            self._retire(min(idle, key=lambda connection: connection.requests.last_made))

    async def _take_up_endpoints(self) -> None:
        for connection in list(self._connections.values()):
            if connection.endpoint != self._endpoints.get(connection.name):
                self._retire(connection)
        for name in self._endpoints if self._eager else ():
            self.connection(name)
        self.on_configured()

    def _retire(self, connection: "UpstreamConnection") -> None:
        """Its calls that are under way finish first."""
        del self._connections[connection.name, connection.peer]
        self._closing[connection] = asyncio.create_task(connection.close(drain=True))
        self._closing[connection].add_done_callback(lambda _: self._closing.pop(connection))

    async def _close_connections(self) -> None:
        while connections := [*self._connections.values(), *self._closing]:
            self._connections.clear()
            await asyncio.gather(*(connection.close() for connection in connections), *self._closing.values())
        self._loop = None


def _owner(endpoint: Endpoint, peer: AskableClient | None) -> AskableClient | None:
    return peer if peer and any(endpoint.roots or name != "roots" for name in peer.capabilities) else None
