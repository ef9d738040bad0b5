"""One connection to an upstream, made again whenever it is lost. Everything here runs on the pool's event loop."""

import asyncio
import contextvars
import logging
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import anyio
from mcp import ClientSession
from mcp_types import RootsListChangedNotification

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.redaction import mask
from checkrein.targets.upstream.config import Endpoint
from checkrein.targets.upstream.connections.protocols import (
    LOG_LEVELS,
    AskableClient,
    ClientRequest,
    NoResponse,
    RpcError,
    SessionEnded,
)
from checkrein.targets.upstream.connections.requests import Requests
from checkrein.targets.upstream.connections.session import as_json, describe_failure, list_tools, negotiate, new_session
from checkrein.targets.upstream.connections.session_state import SessionState
from checkrein.targets.upstream.connections.transport import Inbound, Stderr, http_streams, stdio_streams
from checkrein.targets.upstream.credentials import Credentials, filled_in
from checkrein.targets.upstream.oauth.logins import Logins

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 30
FIRST_BACKOFF_SECONDS = 0.25
LONGEST_BACKOFF_SECONDS = 30
_SHORTEST_START_SECONDS = 30
_STABLE_SECONDS = 10
_RELIST_GAP_SECONDS = 0.1

TOOLS_CHANGED = "notifications/tools/list_changed"


class UpstreamConnection:
    def __init__(
        self,
        name: str,
        endpoint: Endpoint,
        folder: Path,
        credentials: Credentials,
        announce: Callable[["UpstreamConnection", str, Json], None],
        peer: AskableClient | None = None,
        logins: Logins | None = None,
    ) -> None:
        """`announce` gets every notification but progress, which goes to its own request."""
        self.name, self.endpoint, self.peer = name, endpoint, peer
        self._folder, self._announce, self._logins = folder, announce, logins
        self.credentials = credentials
        self.declared = {
            kind: how for kind, how in (peer.capabilities if peer else {}).items() if endpoint.roots or kind != "roots"
        }
        """The client capabilities that the upstream is told of."""
        self.requests = Requests(name, endpoint.timeout_seconds, self.credentials, self.declared)
        self.session_state = SessionState()
        self.tools: dict[str, Json] = {}
        self.capabilities: Json = {}
        self.instructions: str | None = None
        self.session: ClientSession | None = None
        self.opened_at = time.monotonic()
        self._problem: str | None = None
        self._restarts = 0
        self._stderr = Stderr()
        self._settled = asyncio.Event()
        """Clear while it is worth waiting: for the first connection, the first after a loss, or a new list of tools."""
        self._look_again = asyncio.Event()
        self._lost = self.is_closed = False
        self._scope = anyio.CancelScope()
        self._task = asyncio.create_task(self._supervise(), context=contextvars.Context())

    def health(self) -> Json:
        state = "up" if self.session else "down" if self._problem else "starting"
        output = mask(self.credentials.hidden(self._stderr.text)).splitlines()[-10:] if state != "up" else []
        return {
            "name": self.name,
            "state": state,
            "problem": self._problem,
            "stderr": output,
            "restarts": self._restarts,
            "protocol": self.session and self.session.protocol_version,
            "tools": len(self.tools),
        }

    async def settle(self, seconds: float) -> None:
        if not self._settled.is_set():
            with anyio.move_on_after(seconds):
                await self._settled.wait()

    async def ready(self) -> ClientSession:
        await self.settle(max(self.endpoint.timeout_seconds, 0 if self.tools else _SHORTEST_START_SECONDS))
        if self.session is None:
            raise Unavailable(f"The upstream {self.name} is down: {self._problem or 'it is still starting'}.")
        return self.session

    def relist(self) -> None:
        if self.session is not None:
            self._settled.clear()
            self._look_again.set()

    async def request(self, method: str, params: Json, exchange: ClientRequest | None = None) -> Json:
        """The answer may hold credentials. It is sent again only if the upstream certainly hasn't looked at it."""
        session, tools = self.session or await self.ready(), self.tools
        try:
            return await self._request_in(session, method, params, exchange)
        except SessionEnded:
            # The gate has judged the call by the tools as they were.
            if (renewed := await self.ready()) is session or self.tools != tools:
                raise
        return await self._request_in(renewed, method, params, exchange)

    async def _request_in(
        self, session: ClientSession, method: str, params: Json, exchange: ClientRequest | None
    ) -> Json:
        try:
            return await self.requests.make(session, method, params, exchange)
        except Unavailable as error:
            if not isinstance(error, NoResponse):
                self.relist()
            self._look_again.set()
            raise

    async def subscribe(self, uri: str) -> None:
        session = await self.ready()
        if not session.discover_result:
            await self.request("resources/subscribe", {"uri": uri})
        self.session_state.subscriptions[uri] += 1
        if session.discover_result:
            await self.session_state.listen_anew(session)

    async def unsubscribe(self, uri: str) -> None:
        """The upstream is told when the last subscriber has gone."""
        self.session_state.subscriptions -= Counter([uri])
        if self.session and not self.session.discover_result and uri not in self.session_state.subscriptions:
            with suppress(Unavailable, RpcError):
                await self.request("resources/unsubscribe", {"uri": uri})

    async def log_from(self, level: str) -> None:
        """On a shared connection, the most talkative level that any client has asked for."""
        earlier = self.session_state.log_level if self.peer is None else None
        self.session_state.log_level = level = min(level, earlier or level, key=LOG_LEVELS.index)
        if self.session and not self.session.discover_result and "logging" in self.capabilities:
            with suppress(Unavailable, RpcError):
                await self.request("logging/setLevel", {"level": level})

    async def roots_changed(self) -> None:
        if self.session and "roots" in self.declared and not self.session.discover_result:
            await self.session.send_notification(RootsListChangedNotification())

    async def close(self, *, drain: bool = False) -> None:
        self.is_closed = True
        while drain and self.requests.count:
            await asyncio.sleep(0.1)
        self._scope.cancel()
        await asyncio.wait([self._task])

    async def _supervise(self) -> None:
        backoff = FIRST_BACKOFF_SECONDS
        with self._scope:
            while True:
                started, earlier = time.monotonic(), self._problem
                try:
                    await self._run()
                except Exception as error:
                    self._problem = mask(self.credentials.hidden(describe_failure(error)))[:500]
                if self.endpoint.command:
                    with anyio.move_on_after(0.1):
                        await self._stderr.ended.wait()
                if self._problem != earlier:
                    log.warning("The upstream %s is down: %s.", self.name, self._problem)
                if self._lost and time.monotonic() - started > _STABLE_SECONDS:
                    backoff = FIRST_BACKOFF_SECONDS
                if not self._lost or backoff > 1:
                    self._settled.set()
                await asyncio.sleep(backoff)
                backoff, self._restarts = min(backoff * 2, LONGEST_BACKOFF_SECONDS), self._restarts + 1
        self._problem = "it was closed"
        self._settled.set()

    async def _run(self) -> None:
        self._stderr, self._lost = Stderr(), False
        endpoint = filled_in(self.endpoint)
        async with (
            http_streams(self.name, endpoint, self._logins, self.credentials)
            if endpoint.url
            else stdio_streams(endpoint, self._folder, self._stderr) as (reader, writer),
            new_session(Inbound(reader, self._notified, self._ended), writer, self.declared, self._asked) as session,
            anyio.create_task_group() as tasks,
        ):
            try:
                with anyio.fail_after(max(endpoint.timeout_seconds, endpoint.startup_seconds, _SHORTEST_START_SECONDS)):
                    await negotiate(session)
                    self._look_again.clear()
                    tools = await list_tools(session)
                    await self.session_state.resume(session, tasks)
                self._came_up(session, tools)
                await self._watch(session)
            finally:
                self._ended()

    def _came_up(self, session: ClientSession, tools: dict[str, Json]) -> None:
        self.capabilities = as_json(session.server_capabilities) if session.server_capabilities else {}
        self.instructions = self.credentials.hidden(session.instructions)
        self.session, self.tools, self._problem = session, self._shown(tools), None
        for listed in self.capabilities.keys() & {"tools", "resources", "prompts"}:
            self._announce(self, f"notifications/{listed}/list_changed", {})

    async def _watch(self, session: ClientSession) -> None:
        """Listing the tools is the heartbeat: it also finds a schema that changed unannounced."""
        while True:
            if not self._look_again.is_set():
                self._settled.set()
            with anyio.move_on_after(HEARTBEAT_SECONDS):
                await self._look_again.wait()
            self._look_again.clear()
            tools, began = self.tools, time.monotonic()
            try:
                with anyio.fail_after(max(self.endpoint.timeout_seconds, HEARTBEAT_SECONDS)):
                    tools = self._shown(await list_tools(session))
            except TimeoutError:
                if not self.requests.has_one_older_than(began):  # A server may do one thing at a time.
                    raise
            changed, self.tools = tools != self.tools, tools
            if changed:
                self._announce(self, TOOLS_CHANGED, {})
            if self._look_again.is_set():  # One that announces changes without end mustn't keep calls waiting.
                self._settled.set()
                await asyncio.sleep(_RELIST_GAP_SECONDS)

    def _shown(self, tools: dict[str, Json]) -> dict[str, Json]:
        """Under their own names, without which they couldn't be called."""
        return {name: self.credentials.hidden(tool) | {"name": name} for name, tool in tools.items()}

    def _ended(self) -> None:
        if self.session is not None:
            self.session, self._lost, self._problem = None, True, "it closed the connection"
            self._settled.clear()
            self._look_again.set()

    def _notified(self, method: str, params: Json) -> None:
        if method == TOOLS_CHANGED:
            self._look_again.set()
            self.relist()
        elif method == "notifications/progress":
            self.requests.progressed(params)
        else:
            with suppress(RecursionError):
                self._announce(self, method, self.credentials.hidden(params))

    async def _asked(self, method: str, params: Json) -> Json:
        assert self.peer is not None  # Without one, the session declares nothing that could be asked.
        with self.requests.paused():
            return await self.peer.ask(method, self.credentials.hidden(params), self.requests.exchanges)
