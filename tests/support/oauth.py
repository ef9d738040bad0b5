"""An MCP server behind the SDK's own authorization server, on loopback. Everyone who asks consents at once."""

import secrets
import socket
import threading
import time
from contextlib import contextmanager

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken
from mcp_types import ToolAnnotations
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import Response

from tests.support.site import eventually


class Accounts:
    """A refresh token is good once. Clearing `access` is how tokens expire."""

    def __init__(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.refreshes, self.posts, self.consents = 0, [], True
        self.is_down, self.needed_scopes = False, []
        self.sessions, self.refusals = set(), {}

    def end_sessions(self, refusal):
        self.refusals |= dict.fromkeys(self.sessions, refusal)

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        code = secrets.token_hex(16)
        asked = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, client_id=client.client_id, scopes=params.scopes or [], expires_at=time.time() + 60, **asked
        )
        answer = {"code": code} if self.consents else {"error": "access_denied"}
        return construct_redirect_uri(str(params.redirect_uri), state=params.state, **answer)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(self, client, authorization_code):
        return self._issue(client, authorization_code.scopes)

    async def load_refresh_token(self, client, refresh_token):
        if self.is_down:
            raise HTTPException(503)
        return self.refresh.pop(refresh_token, None)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        self.refreshes += 1
        return self._issue(client, scopes)

    async def load_access_token(self, token):
        return self.access.get(token)

    def _issue(self, client, scopes):
        access, refresh = secrets.token_hex(16), secrets.token_hex(16)
        self.access[access] = AccessToken(token=access, client_id=client.client_id, scopes=scopes, resource=self.url)
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=scopes)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600)


@contextmanager
def protected_server(*, has_sessions=False):
    accounts, listener = Accounts(), socket.create_server(("127.0.0.1", 0))
    origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
    accounts.url = f"{origin}/mcp"
    registration = ClientRegistrationOptions(enabled=True)
    auth = AuthSettings(
        issuer_url=origin,
        resource_server_url=accounts.url,
        client_registration_options=registration,
        validate_token_resource=True,
    )
    tracker = MCPServer("tracker", auth_server_provider=accounts, auth=auth, log_level="ERROR")

    @tracker.tool(annotations=ToolAnnotations(read_only_hint=True))
    def whoami() -> str:
        return f"The holder of {get_access_token().token}."

    @tracker.tool()
    def post(words: str) -> str:
        accounts.posts.append(words)
        return "Posted."

    accounts.tracker = tracker
    app = tracker.streamable_http_app(stateless_http=not has_sessions, json_response=True)

    async def checking_scopes(scope, receive, send):
        bearer = Headers(scope=scope).get("authorization", "") if scope["type"] == "http" else ""
        token, answer = accounts.access.get(bearer.removeprefix("Bearer ")), app
        if token and not set(accounts.needed_scopes) <= set(token.scopes):
            challenge = f'Bearer error="insufficient_scope", scope="{" ".join(accounts.needed_scopes)}"'
            answer = Response(status_code=403, headers={"WWW-Authenticate": challenge})
        if token and (session := Headers(scope=scope).get("mcp-session-id")):
            accounts.sessions.add(session)
            answer = accounts.refusals.get(session, answer)
        await answer(scope, receive, send)

    server = uvicorn.Server(uvicorn.Config(checking_scopes, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=server.run, args=[[listener]])
    thread.start()
    try:
        eventually(lambda: server.started)
        yield accounts
    finally:
        server.should_exit = True
        thread.join()
