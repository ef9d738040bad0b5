"""`checkrein upstreams login`: sends a person to the authorization server, and takes its answer on loopback."""

import asyncio
import queue
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import httpx2
from mcp.shared.auth import AuthorizationCodeResult

from checkrein.errors import BadInput, Refused, Unavailable
from checkrein.journal.records import Json
from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.credentials import filled_in
from checkrein.targets.upstream.oauth.flow import TIMEOUT_SECONDS, Person, renewed
from checkrein.targets.upstream.oauth.logins import Logins
from checkrein.text import flattened
from checkrein.variables import expand

WAIT_MINUTES = 10


def sign_in(name: str, config: UpstreamConfig, logins: Logins, show: Callable[[str], None]) -> None:
    """`show` gets the address that the person must open. An earlier login stays until this one has worked."""
    endpoint = filled_in(config.endpoint)
    if endpoint.url is None:
        raise BadInput(f"The upstream {name} is a command. Only one with a url signs in with OAuth.")
    if "authorization" in map(str.lower, endpoint.headers):
        raise BadInput(f"The upstream {name} has an Authorization header, which would be used instead. Remove it.")
    challenge = _challenge(name, endpoint.url, endpoint.headers)
    wanted = {"wanted_scopes": (logins.find(name, endpoint.url) or {}).get("wanted_scopes", [])}
    with _Callback(config.oauth.port) as callback:
        redirect_uri = f"http://127.0.0.1:{callback.server_port}/callback"

        async def send_to(address: str) -> None:
            if urlsplit(address).scheme not in ("http", "https"):
                raise Unavailable(f"The authorization server of {name} gave an address that isn't a web page's.")
            callback.state = dict(parse_qsl(address.rpartition("?")[2])).get("state")
            show(address)

        threading.Thread(target=callback.serve_forever, args=[0.05], daemon=True).start()
        try:
            person = Person(redirect_uri, send_to, callback.result)
            login = asyncio.run(renewed(endpoint.url, challenge, _registered(config, redirect_uri) | wanted, person))
        finally:
            callback.shutdown()
    with logins.locked(name):
        logins.save(name, endpoint.url, login)


def _challenge(name: str, url: str, headers: dict[str, str]) -> str:
    """Empty if the server lets a stranger this far. Its metadata is then looked for at the well-known address."""
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    headers = {"Accept": "application/json, text/event-stream"} | headers
    try:
        with httpx2.stream("POST", url, json=ping, headers=headers, timeout=TIMEOUT_SECONDS) as response:
            return str(response.headers.get("WWW-Authenticate", ""))
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise Unavailable(f"The upstream {name} can't be reached ({type(error).__name__}).") from None


def _registered(config: UpstreamConfig, redirect_uri: str) -> Json:
    """For an authorization server at which clients can't register themselves."""
    if config.oauth.client_id is None:
        return {}
    secret = config.oauth.client_secret and expand(config.oauth.client_secret)
    client = {"client_id": expand(config.oauth.client_id), "client_secret": secret, "redirect_uris": [redirect_uri]}
    return {"client": client | {"token_endpoint_auth_method": "client_secret_post" if secret else "none"}}


class _Callback(ThreadingHTTPServer):
    state: str | None = None

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.answers: queue.Queue[dict[str, str]] = queue.Queue()

    async def result(self) -> AuthorizationCodeResult:
        for _ in range(WAIT_MINUTES * 600):
            if not self.answers.empty():
                if "code" in (answer := self.answers.get()):
                    return AuthorizationCodeResult.model_validate(answer)
                why = answer.get("error_description") or answer.get("error") or "no reason was given"
                raise Refused("not_confirmed", f"The sign-in was turned down: {flattened(why, 300)}.")
            await asyncio.sleep(0.1)
        raise Refused("not_confirmed", f"Nobody signed in within {WAIT_MINUTES} minutes.")


class _Handler(BaseHTTPRequestHandler):
    server: _Callback

    def do_GET(self) -> None:
        answer = dict(parse_qsl(urlsplit(self.path).query))
        if self.server.state is None or answer.get("state") != self.server.state:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(b"You can close this page, and go back to the terminal.\n")
        self.server.answers.put(answer)

    def log_message(self, *_: object) -> None:
        """The address holds the authorization code."""
