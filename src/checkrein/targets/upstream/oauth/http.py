"""The HTTP client of a connection to an upstream, which sends its token and refreshes it when it is refused."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx2
import msgspec

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.targets.upstream.connections.session import UNAUTHORIZED
from checkrein.targets.upstream.oauth.flow import renewed
from checkrein.targets.upstream.oauth.logins import Logins


class SignedInClient(httpx2.AsyncClient):
    def __init__(
        self, name: str, url: str, logins: Logins | None, hide: Callable[[str], None], **settings: Any
    ) -> None:
        """`hide` is told of each token before it is sent. An `Authorization` among the headers is used instead."""
        super().__init__(**settings)
        self._name, self._url, self._hide = name, url, hide
        self._logins = None if "authorization" in self.headers else logins
        self._token: str | None = None
        self._has_looked = False

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if not self._has_looked:
            self._token, self._has_looked = await asyncio.to_thread(self._stored_token), True
        response = await super().send(self._signed(request, sent := self._token), **options)
        # A 401 means that the server hasn't looked at the request, so even a write may be sent again.
        for _ in ("another process's token, which may have expired too", "a new one"):
            if response.status_code != 401:
                return response
            challenge = response.headers.get("WWW-Authenticate", "")
            if not (token := await asyncio.to_thread(self._token_after, sent, challenge)):
                break
            await response.aclose()
            self._token = sent = token
            response = await super().send(self._signed(request, token), **options)
        return await self._explained(request, response) if response.status_code == 401 else response

    def _signed(self, request: httpx2.Request, token: str | None) -> httpx2.Request:
        own = httpx2.URL(self._url)
        if token and (request.url.scheme, request.url.netloc) == (own.scheme, own.netloc):
            self._hide(token)
            request.headers["Authorization"] = f"Bearer {token}"
        return request

    def _stored_token(self) -> str | None:
        return _token_of(self._logins.find(self._name, self._url)) if self._logins else None

    def _token_after(self, refused: str | None, challenge: str) -> str | None:
        if self._logins is None:
            return None
        with suppress(Unavailable), self._logins.locked(self._name):
            login = self._logins.find(self._name, self._url)
            if login and _token_of(login) == refused:
                login = asyncio.run(renewed(self._url, challenge, login))
                self._logins.save(self._name, self._url, login)
            return _token_of(login)
        return None

    async def _explained(self, request: httpx2.Request, refusal: httpx2.Response) -> httpx2.Response:
        """The SDK drops an HTTP status, so the refusal reaches the session as a JSON-RPC error."""
        if request.method != "POST" or "id" not in (asked := msgspec.json.decode(request.content)):
            return refusal
        await refusal.aclose()
        why = f"it needs someone to sign in. Run: checkrein upstreams login {self._name}"
        if "authorization" in self.headers:
            why = "it refuses the Authorization header that is configured for it"
        error = {"code": UNAUTHORIZED, "message": why}
        return httpx2.Response(200, json={"jsonrpc": "2.0", "id": asked["id"], "error": error}, request=request)


def _token_of(login: Json | None) -> str | None:
    return login["tokens"]["access_token"] if login else None
