"""MCP over HTTP, for agents that hold a token."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import msgspec
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from checkrein.app.installation import Installation
from checkrein.changes.gate.request import Caller
from checkrein.errors import Forbidden
from checkrein.mcp.own_tools import WAIT_FOR_CHANGE
from checkrein.mcp.proxying import Context
from checkrein.mcp.server import McpDoor
from checkrein.web.guard import MAX_BODY_BYTES
from checkrein.web.pacing import Pacing
from checkrein.web.requests import body_of
from checkrein.web.single_call import answer_call
from checkrein.web.single_sign_on import mcp_sender

_SESSION = "mcp-session-id"


class _Params(msgspec.Struct):
    name: str = ""
    meta: dict[str, Any] = msgspec.field(name="_meta", default_factory=dict)


class _Message(msgspec.Struct):
    method: str = ""
    params: _Params = msgspec.field(default_factory=_Params)


class McpRoute:
    """Any server can take any request. With upstreams, the one that made a session also streams and asks in it."""

    def __init__(self, app: Installation) -> None:
        self._app = app
        self._pacing = Pacing()
        self._door = McpDoor(app, _caller_of)
        # The guard has checked Host and Origin.
        self._plain = StreamableHTTPSessionManager(
            self._door.server, stateless=True, json_response=True, max_request_body_size=MAX_BODY_BYTES
        )
        self._with_progress = StreamableHTTPSessionManager(
            self._door.server, stateless=True, max_request_body_size=MAX_BODY_BYTES
        )
        self._streaming = StreamableHTTPSessionManager(self._door.server, max_request_body_size=MAX_BODY_BYTES)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        async with self._door.open(eager=True), self._plain.run(), self._with_progress.run(), self._streaming.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        principal = await run_in_threadpool(mcp_sender, request)
        if principal.role != "agent":
            raise Forbidden(f"The MCP tools need an agent's token, and {principal.name} has the role {principal.role}.")
        with self._pacing.admit(principal.name, self._app.current().config.server.requests_per_second):
            await self._serve(request, principal.name, send)

    async def _serve(self, request: Request, agent: str, send: Send) -> None:
        session, version = request.headers.get(_SESSION), request.headers.get("mcp-protocol-version")
        request.state.caller, receive = Caller(agent, connection=session or ""), request.receive
        is_modern = version is not None and version not in HANDSHAKE_PROTOCOL_VERSIONS
        if self._door.sessions.get(session or "") == agent or (is_modern and not session and self._door.needs_sessions):
            manager = self._streaming
        elif session and request.method == "GET":  # Nothing would ever be sent on this stream.
            return await Response(status_code=405, headers={"Allow": "POST"})(request.scope, receive, send)
        else:
            body = await body_of(request)
            message, receive = _decoded(body), _replaying(body, receive)
            manager = self._with_progress if self._may_wait(message) else self._plain
            is_own_call = message.method == "tools/call" and self._door.is_own_tool(message.params.name)
            is_single = is_own_call and manager is self._plain and not is_modern
            if is_single and (answer := await answer_call(self._door.server, request, body, version)):
                return await answer(request.scope, receive, send)
            if message.method == "initialize" and not session:
                manager, send = (self._streaming, send) if self._door.needs_sessions else (manager, _with_session(send))
        return await manager.handle_request(request.scope, receive, send)

    def _may_wait(self, message: _Message) -> bool:
        waits = message.params.name == WAIT_FOR_CHANGE.name or self._app.current().config.changes.approval_wait_seconds
        return bool(waits) and "progressToken" in message.params.meta


def _decoded(body: bytes) -> _Message:
    try:
        return msgspec.json.decode(body, type=_Message)
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError):
        return _Message()


def _with_session(send: Send) -> Send:
    """No server keeps anything for this id. It only tells the client's calls from those of others with its token."""

    async def send_with_session(message: Message) -> None:
        if message["type"] == "http.response.start" and message["status"] == 200:
            MutableHeaders(scope=message)[_SESSION] = secrets.token_hex(16)
        await send(message)

    return send_with_session


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _caller_of(context: Context) -> Caller:
    assert context.request is not None
    caller: Caller = context.request.state.caller
    return caller
