"""Checks made on every request, whatever its route."""

import ipaddress
import logging
import time
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from checkrein.app.installation import Installation
from checkrein.errors import CheckreinError, Forbidden
from checkrein.web.problems import TooLarge, mcp_problem, problem, status_of

log = logging.getLogger("checkrein.requests")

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
    def __init__(self, app: ASGIApp, checkrein: Installation, host: str) -> None:
        self._app = app
        self._checkrein = checkrein
        self._host = host.lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_RESPONSE_HEADERS)
                _log_request(scope, message["status"], time.monotonic() - started)
            await send(message)

        app = self._app
        if scope["type"] == "http" and (refusal := self._refusal(Headers(scope=scope))):
            app = (mcp_problem if scope["path"] == "/mcp" else problem)(refusal, status_of(refusal))
        await app(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers) -> CheckreinError | None:
        host = headers.get("host", "").lower()
        if not self._is_own_host(host):
            advice = "If it is this server's name, add it to server.allowed_hosts."
            return Forbidden(f"The Host header {host[:100]!r} isn't allowed. {advice}")
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (
            f"http://{host}",
            f"https://{host}",
            self._checkrein.current().config.server.url,
        ):
            return Forbidden(f"Requests from the Origin {origin[:100]!r} aren't allowed.")
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return TooLarge(TOO_LARGE)
        return None

    def _is_own_host(self, host: str) -> bool:
        try:
            parts = urlsplit(f"//{host}")
            if parts.netloc != host or parts.username is not None or parts.port == 0:
                return False
            if parts.hostname not in self._host_names():
                # DNS rebinding needs a name, so any address is safe.
                ipaddress.ip_address(parts.hostname or "")
        except ValueError:
            return False
        return True

    def _host_names(self) -> set[str]:
        config = self._checkrein.current().config.server
        return {"localhost", self._host, urlsplit(config.url or "").hostname or "localhost", *config.allowed_hosts}


def _log_request(scope: Scope, status: int, seconds: float) -> None:
    """Without the query, which may hold a sign-in link's code."""
    fields = {"method": scope["method"], "path": scope["path"][:200], "status": status, "ms": round(seconds * 1000, 1)}
    log.info("Request", extra={"fields": fields | {"by": scope.get("state", {}).get("sender")}})
