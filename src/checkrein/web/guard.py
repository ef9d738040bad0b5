"""Checks made on every request, whatever its route."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from checkrein.app.config import ServerConfig
from checkrein.web.problems import problem

MAX_BODY_BYTES = 4 * 1024 * 1024
TOO_LARGE = f"The request's body is larger than the limit of {MAX_BODY_BYTES // 2**20} MiB."

_RESPONSE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, config: ServerConfig, host: str) -> None:
        self._app = app
        self._public_origin = config.url
        self._host_names = {"localhost", host.lower(), *config.allowed_hosts}
        if config.url:
            self._host_names.add(str(urlsplit(config.url).hostname))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
            await send(message)

        refusal = self._refusal(Headers(scope=scope)) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers) -> Response | None:
        host = headers.get("host", "").lower()
        if not self._is_own_host(host):
            advice = "If it is this server's name, add it to server.allowed_hosts."
            return problem(403, "forbidden", f"The Host header {host[:100]!r} isn't allowed. {advice}")
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}", self._public_origin):
            return problem(403, "forbidden", f"Requests from the Origin {origin[:100]!r} aren't allowed.")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return problem(413, "invalid", TOO_LARGE)
        return None

    def _is_own_host(self, host: str) -> bool:
        try:
            parts = urlsplit(f"//{host}")
            if parts.netloc != host or parts.username is not None or parts.port == 0:
                return False
            if parts.hostname not in self._host_names:
                # DNS rebinding needs a name, so any address is safe.
                ipaddress.ip_address(parts.hostname or "")
        except ValueError:
            return False
        return True
