"""MCP over HTTP, for agents that hold a token."""

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from checkrein.app.checkrein import Checkrein
from checkrein.changes.request import Caller
from checkrein.errors import Forbidden
from checkrein.mcp.server import Context, build_server
from checkrein.web.guard import MAX_BODY_BYTES
from checkrein.web.requests import bearer_of


class McpRoute:
    def __init__(self, app: Checkrein) -> None:
        # Stateless, so that any server can take any request. The guard has checked Host and Origin.
        self.sessions = StreamableHTTPSessionManager(
            build_server(app, _caller_of), stateless=True, json_response=True, max_request_body_size=MAX_BODY_BYTES
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        principal = await run_in_threadpool(bearer_of, request)
        if principal.role != "agent":
            raise Forbidden(f"The MCP tools need an agent's token, and {principal.name} has the role {principal.role}.")
        request.state.caller = Caller(principal.name)
        await self.sessions.handle_request(scope, receive, send)


def _caller_of(context: Context) -> Caller:
    assert context.request is not None
    caller: Caller = context.request.state.caller
    return caller
