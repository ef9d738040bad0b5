"""The MCP clients now connected, and what upstreams say to them outside any answer."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import anyio
from mcp.server.connection import Connection
from mcp.server.subscriptions import InMemorySubscriptionBus
from mcp.shared.exceptions import MCPError
from mcp.shared.subscriptions import event_from_wire
from mcp_types import INVALID_REQUEST

from checkrein.journal.records import Json
from checkrein.journal.sealing import to_json
from checkrein.mcp.proxying import Context, connection_of
from checkrein.targets.upstream.connections.connection import UpstreamConnection
from checkrein.targets.upstream.connections.pool import ConnectionPool
from checkrein.targets.upstream.connections.protocols import LOG_LEVELS, ClientRequest, RpcError
from checkrein.targets.upstream.connections.session import as_json

MOST_QUEUED = 5000
LOG = "notifications/message"

_ASKABLE = ("elicitation", "sampling", "roots")
_IDLE_SECONDS = 30 * 60
_ROOTS_SECONDS = (1, 2, 4, 60)


def is_heard(params: Json, level: str | None) -> bool:
    return level is not None and params.get("level") in LOG_LEVELS[LOG_LEVELS.index(level) :]


def cannot_ask(why: str) -> RpcError:
    return RpcError({"code": INVALID_REQUEST, "message": why})


class Client:
    def __init__(self, capabilities: Json, channel: Connection | None = None, *, is_several: bool = False) -> None:
        """Without a `channel` it can be asked only in an answer. Over HTTP, it may then be several with one token."""
        self.capabilities = {name: capabilities[name] for name in _ASKABLE if name in capabilities}
        if is_several:
            self.capabilities.pop("roots", None)
        self.channel, self._is_several = channel, is_several
        self.log_level = "debug"
        self.was_promised_lists = False
        self.subscriptions: list[tuple[UpstreamConnection, str]] = []
        self.bus = InMemorySubscriptionBus()
        self.roots: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        """Of a client with no channel, as it gave them at its first call."""
        self.root_uris: list[str] = []
        self.expiry: asyncio.TimerHandle | None = None
        self._outbox: asyncio.Queue[tuple[str, Json]] = asyncio.Queue(MOST_QUEUED)

    def notify(self, method: str, params: Json) -> None:
        if self.channel is None or self.channel.initialized.is_set():
            with suppress(asyncio.QueueFull):
                self._outbox.put_nowait((method, params))

    async def deliver(self) -> None:
        while True:
            method, params = await self._outbox.get()
            if self.channel:
                await self.channel.notify(method, params or None)
            elif event := event_from_wire(method, params):
                await self.bus.publish(event)

    async def ask(self, method: str, params: Json, during: list[ClientRequest]) -> Json:
        if method == "roots/list":
            return self.noting_roots(
                await (self._ask_roots(self.channel) if self.channel else asyncio.shield(self.roots))
            )
        if self._is_several and len(during) > 1:
            raise cannot_ask("Several calls without a session are under way, so it can't be told which one to ask.")
        if during:
            return await during[-1].ask(method, params)
        if self.channel is None:
            raise cannot_ask("This client can be asked only during a call.")
        return await _asked(self.channel, method, params)

    def noting_roots(self, reply: Json) -> Json:
        roots = reply["roots"] if isinstance(reply.get("roots"), list) else []
        self.root_uris = [str(root.get("uri")) for root in roots if isinstance(root, dict)]
        return reply

    async def _ask_roots(self, channel: Connection) -> Json:
        await channel.initialized.wait()
        for seconds in _ROOTS_SECONDS:  # Over HTTP, a request is lost until the client has opened its stream.
            with anyio.move_on_after(seconds):
                return await _asked(channel, "roots/list", {})
        raise cannot_ask("The client didn't list its roots.")


async def _asked(channel: Connection, method: str, params: Json) -> Json:
    try:
        return await channel.send_raw_request(method, params or None)
    except MCPError as error:
        raise RpcError(as_json(error.error)) from None


class Clients:
    def __init__(self, pool: ConnectionPool) -> None:
        self._pool = pool
        self._delivering: dict[Client, asyncio.Task[None]] = {}
        self._sessionless: dict[tuple[str, str], Client] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        pool.on_notification = self._heard
        pool.on_configured = self._tools_changed

    def admit(self, context: Context, agent: str) -> Client:
        """At a handshake."""
        connection = connection_of(context)
        declared = (context.params or {}).get("capabilities") or {}
        if not connection.session_id and context.request is not None:
            return self.of(context, agent)
        while context.request is None and self._sessionless:  # The one client of stdio had only probed.
            self._remove(self._sessionless.popitem()[1])
        if "client" not in connection.state:
            client = connection.state["client"] = self._add(Client(declared, connection))
            connection.exit_stack.callback(self._remove, client)
        return self.of(context, agent)

    def of(self, context: Context, agent: str) -> Client:
        client: Client | None = connection_of(context).state.get("client")
        if client:
            return client
        declared = context.session.client_capabilities
        capabilities, is_http = as_json(declared) if declared else {}, context.request is not None
        key = agent, to_json([capabilities.get(name) for name in _ASKABLE])
        client = self._sessionless.get(key) or self._add(Client(capabilities, is_several=is_http))
        self._sessionless[key] = client
        if is_http:
            if client.expiry:
                client.expiry.cancel()
            client.expiry = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._expire, key)
        return client

    def in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def _add(self, client: Client) -> Client:
        self._delivering[client] = asyncio.create_task(client.deliver())
        return client

    def _expire(self, key: tuple[str, str]) -> None:
        client = self._sessionless[key]
        if client.subscriptions or any(connection.requests.count for connection in self._pool.connections_of(client)):
            client.expiry = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._expire, key)
        else:
            self._remove(self._sessionless.pop(key))

    def _remove(self, client: Client) -> None:
        self._delivering.pop(client).cancel()
        for connection, uri in client.subscriptions:
            self.in_background(connection.unsubscribe(uri))
        self._pool.release(client)

    def _tools_changed(self) -> None:
        for client in self._delivering:
            client.notify("notifications/tools/list_changed", {})

    def _heard(self, connection: UpstreamConnection, method: str, params: Json) -> None:
        params = without_protocol_meta(params)
        if method == LOG and (during := connection.requests.exchanges):
            # Nothing says which request a message is about, so it is dropped if it could be another client's.
            if len({exchange.client for exchange in during}) == 1:
                during[-1].notify(method, params)
            return
        for client in self._delivering:
            if self._pool.serves(connection, client) and _concerns(client, connection, method, params):
                client.notify(method, params)


def _concerns(client: Client, connection: UpstreamConnection, method: str, params: Json) -> bool:
    if method == "notifications/resources/updated":
        return any(
            other is connection and str(params.get("uri")).startswith(uri) for other, uri in client.subscriptions
        )
    if method == LOG:
        return is_heard(params, client.log_level)
    return method.endswith("/list_changed") or (
        method == "notifications/elicitation/complete" and bool(connection.peer)
    )


def without_protocol_meta(params: Json) -> Json:
    """Those entries are about one side's connection, and mean nothing on the other."""
    meta = params.get("_meta")
    entries = meta.items() if isinstance(meta, dict) else ()
    kept = {name: item for name, item in entries if not name.startswith(("io.modelcontextprotocol/", "progressToken"))}
    return {name: value for name, value in params.items() if name != "_meta"} | ({"_meta": kept} if kept else {})
