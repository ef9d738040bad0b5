"""What every request that is passed on needs: its client, its relay, and the gate's leave to read."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial

import anyio.to_thread

from checkrein.changes.gate.gate import Gate
from checkrein.changes.target import Call
from checkrein.journal.records import Json
from checkrein.mcp.proxying import Context, Door
from checkrein.targets.upstream.connections.tool_caller import AgentToolCaller
from checkrein.targets.upstream.plugin import UpstreamsPlugin
from checkrein.targets.upstream.proxy.catalog import Catalog, Route
from checkrein.targets.upstream.proxy.clients import Client, Clients, without_protocol_meta
from checkrein.targets.upstream.proxy.relay import Relay, Relays

_CHECKS_AT_ONCE = 8
_NOT_PASSED_ON = ("task", "inputResponses", "requestState")


class Forwarding:
    def __init__(self, plugin: UpstreamsPlugin, door: Door) -> None:
        self._plugin, self.door, self.pool = plugin, door, plugin.pool
        self.clients, self.catalog = Clients(plugin.pool), Catalog(plugin)
        self._relays = Relays()
        self._checking_threads = anyio.CapacityLimiter(_CHECKS_AT_ONCE)

    @property
    def gate(self) -> Gate:
        return self._plugin.host.current().gate

    def client(self, context: Context) -> Client:
        return self.clients.of(context, self.door.caller(context).agent)

    async def relayed(self, context: Context, work: Callable[[Relay, Json], Awaitable[Json]]) -> Json:
        """`work` gets the request's parameters, as they are to be passed on."""
        sent = {name: value for name, value in (context.params or {}).items() if name not in _NOT_PASSED_ON}

        async def begin(relay: Relay) -> Json:
            await self._fetch_roots(relay)
            return await work(relay, without_protocol_meta(sent))

        return await self._relays.run(self.client(context), context, begin)

    async def read(self, route: Route, relay: Relay, params: Json, call: Call) -> Json:
        upstream, connection = route
        if call.arguments or self.gate.journals_reads_by(call.tool):
            target = upstream.over(AgentToolCaller(self.pool, connection, relay, params))
            admit = partial(self.gate.admit_reader, self.door.caller(relay.context), target, call)
            # It looks at the disk for each path, and journals a refusal, so it mustn't hold up the loop.
            await anyio.to_thread.run_sync(admit, limiter=self._checking_threads)
        else:
            self.admit_reader(relay.context)
        return connection.credentials.hidden(await connection.request(relay.context.method, params, relay))

    def admit_reader(self, context: Context) -> None:
        if context.request is None:  # Over HTTP, the token has just been checked.
            self.gate.admit_reader(self.door.caller(context))

    async def _fetch_roots(self, relay: Relay) -> None:
        """Servers ask for roots at their start, when a client with no session can't be asked."""
        client = relay.client
        if client.channel or client.roots.done() or "roots" not in client.capabilities:
            return
        is_wanted = any(upstream.roots for upstream in self._plugin.settings.values())
        if is_wanted and relay.context.method != "completion/complete":
            roots = await relay.ask("roots/list", {})
            if not client.roots.done():
                client.roots.set_result(roots)
            for _, connection in await self.catalog.routes(client):
                await connection.roots_changed()
            await asyncio.sleep(0.2)  # Nothing says when a server has taken them up.
