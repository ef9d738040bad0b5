"""Answers a tool call that needs no stream, without the tasks and streams that the SDK makes for each request.

The SDK still checks and handles the message. It does the same by itself from revision 2026-07-28 on.
"""

import logging
from collections.abc import Mapping
from typing import Any

import anyio
import mcp_types as types
import pydantic_core
from mcp.server.connection import Connection
from mcp.server.lowlevel import Server
from mcp.server.runner import serve_one
from mcp.shared.exceptions import NoBackChannelError
from mcp.shared.jsonrpc_dispatcher import handler_exception_to_error_data
from mcp.shared.message import ServerMessageMetadata
from mcp.shared.transport_context import TransportContext
from starlette.requests import Request
from starlette.responses import Response

log = logging.getLogger(__name__)

_JSON = "application/json"


class _Exchange:
    """The SDK's `DispatchContext`, for a request that nothing but its answer can be sent on."""

    transport = TransportContext(kind="streamable-http", can_send_request=False)
    can_send_request = False

    def __init__(self, request: Request, request_id: types.RequestId) -> None:
        self.request_id, self.cancel_requested = request_id, anyio.Event()
        self.message_metadata = ServerMessageMetadata(request_context=request, can_send_request=False)

    async def send_raw_request(self, method: str, params: Mapping[str, Any] | None, opts: Any = None) -> dict[str, Any]:
        raise NoBackChannelError(method)

    async def notify(self, method: str, params: Mapping[str, Any] | None, opts: Any = None) -> None:
        pass

    async def progress(self, progress: float, total: float | None = None, message: str | None = None) -> None:
        pass


async def answer_call(server: Server[Any], request: Request, body: bytes, version: str | None) -> Response | None:
    """None if anything about the request is unusual, so that the SDK words the refusal."""
    accepted = {one.strip() for one in request.headers.get("accept", "").split(",")}
    if request.method != "POST" or _JSON not in accepted or request.headers.get("content-type") != _JSON:
        return None
    try:
        call = types.jsonrpc_message_adapter.validate_python(pydantic_core.from_json(body), by_name=False)
    except ValueError:
        return None
    if not isinstance(call, types.JSONRPCRequest):
        return None
    connection = Connection.from_envelope(version or types.DEFAULT_NEGOTIATED_VERSION, None, None)
    answer: types.JSONRPCResponse | types.JSONRPCError
    try:
        exchange = _Exchange(request, call.id)
        result = await serve_one(server, exchange, call.method, call.params, connection=connection, lifespan_state={})
        answer = types.JSONRPCResponse(jsonrpc="2.0", id=call.id, result=result)
    except Exception as error:
        answer = types.JSONRPCError(jsonrpc="2.0", id=call.id, error=_described(error))
    return Response(answer.model_dump_json(by_alias=True, exclude_unset=True), media_type=_JSON)


def _described(error: Exception) -> types.ErrorData:
    if (described := handler_exception_to_error_data(error)) is None:
        log.error("A tool call failed unexpectedly.", exc_info=error)
    return described or types.ErrorData(code=types.INTERNAL_ERROR, message="Internal server error")
