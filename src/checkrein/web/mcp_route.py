"""MCP over HTTP, for agents that hold a token."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from checkrein.app.checkrein import Checkrein
from checkrein.changes.gate.request import Caller
from checkrein.errors import Forbidden
from checkrein.mcp.proxying import Context
from checkrein.mcp.server import McpDoor
from checkrein.web.guard import MAX_BODY_BYTES
from checkrein.web.pacing import Pacing
from checkrein.web.requests import body_of
from checkrein.web.single_sign_on import mcp_sender


class _Opening(msgspec.Struct):
    method: str


class McpRoute:
    """Any server can take any request. With upstreams, the one that made a session also streams and asks in it."""

    def __init__(self, app: Checkrein) -> None:
        self._app = app
        self._pacing = Pacing()
        self._door = McpDoor(app, _caller_of)
        # The guard has checked Host and Origin.
        self._plain = StreamableHTTPSessionManager(
            self._door.server, stateless=True, json_response=True, max_request_body_size=MAX_BODY_BYTES
        )
        self._streaming = StreamableHTTPSessionManager(self._door.server, max_request_body_size=MAX_BODY_BYTES)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        async with self._door.open(eager=True), self._plain.run(), self._streaming.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        principal = await run_in_threadpool(mcp_sender, request)
        if principal.role != "agent":
            raise Forbidden(f"The MCP tools need an agent's token, and {principal.name} has the role {principal.role}.")
        with self._pacing.admit(principal.name, self._app.config.server.requests_per_second):
            await self._serve(request, principal.name, send)

    async def _serve(self, request: Request, agent: str, send: Send) -> None:
        request.state.caller, receive = Caller(agent), request.receive
        session, version = request.headers.get("mcp-session-id"), request.headers.get("mcp-protocol-version")
        if session is not None:
            streams = self._door.sessions.get(session) == agent
        elif not self._door.needs_sessions:
            streams = False
        elif version is not None and version not in HANDSHAKE_PROTOCOL_VERSIONS:
            streams = True
        else:
            body = await body_of(request)
            streams, receive = _is_handshake(body), _replaying(body, receive)
        await (self._streaming if streams else self._plain).handle_request(request.scope, receive, send)


def _is_handshake(body: bytes) -> bool:
    try:
        return msgspec.json.decode(body, type=_Opening).method == "initialize"
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return False


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _caller_of(context: Context) -> Caller:
    assert context.request is not None
    caller: Caller = context.request.state.caller
    return caller
