"""The HTTP client of a connection to an upstream, which sends its token and keeps it fresh."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx2
import msgspec
from mcp.client.auth.utils import extract_field_from_www_auth, extract_scope_from_www_auth

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.targets.upstream.connections.session import UNAUTHORIZED
from checkrein.targets.upstream.oauth.flow import SignInFailed, renewed
from checkrein.targets.upstream.oauth.logins import Logins
from checkrein.text import flattened

LOOK_AGAIN_SECONDS = 5
"""How soon a sign-in or a sign-out in another process takes effect."""


class SignedInClient(httpx2.AsyncClient):
    def __init__(
        self, name: str, url: str, logins: Logins | None, hide: Callable[[str], None], **settings: Any
    ) -> None:
        """`hide` is told of each token before it is sent. An `Authorization` among the headers is used instead."""
        super().__init__(**settings)
        self._name, self._url, self._hide = name, url, hide
        self._logins = None if "authorization" in self.headers else logins
        self._token: str | None = None
        self._looked_at = -math.inf
        self._is_due_at = math.inf

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if time.monotonic() - self._looked_at > LOOK_AGAIN_SECONDS or time.time() >= self._is_due_at:
            self._token, self._looked_at = await asyncio.to_thread(self._stored_token), time.monotonic()
        response = await super().send(self._signed(request, sent := self._token), **options)
        # A 401 means that the server hasn't looked at the request, so even a write may be sent again.
        for _ in ("another process's token, which may have expired too", "a new one"):
            if response.status_code != 401:
                break
            challenge = response.headers.get("WWW-Authenticate", "")
            try:
                token = await asyncio.to_thread(self._token_after, sent, challenge)
            except Unavailable as error:
                return await _explained(request, response, f"its login can't be refreshed now. {error.message}")
            if not token:
                break
            await response.aclose()
            self._token = sent = token
            response = await super().send(self._signed(request, token), **options)
        if why := await self._why_refused(response):
            return await _explained(request, response, why)
        return response

    def _signed(self, request: httpx2.Request, token: str | None) -> httpx2.Request:
        own = httpx2.URL(self._url)
        if token and (request.url.scheme, request.url.netloc) == (own.scheme, own.netloc):
            self._hide(token)
            request.headers["Authorization"] = f"Bearer {token}"
        return request

    def _stored_token(self) -> str | None:
        if self._logins is None:
            return None
        with suppress(Unavailable):
            login = self._logins.find(self._name, self._url)
            if _due_at(login) <= time.time():
                login = self._renewed_in_time(self._logins) or login
            # What couldn't be renewed is tried again at the next look, not at each request.
            self._is_due_at = _due_at(login) if _due_at(login) > time.time() else math.inf
            return _token_of(login)
        return self._token

    def _renewed_in_time(self, logins: Logins) -> Json | None:
        """Some servers end the whole login when they are shown an expired token, so a refusal would come too late."""
        with suppress(Unavailable), logins.locked(self._name):
            login = logins.find(self._name, self._url)
            if login and _due_at(login) <= time.time():
                try:
                    login = asyncio.run(renewed(self._url, login["challenge"], login))
                except SignInFailed:
                    login |= {"renew_at": None}
                logins.save(self._name, self._url, login)
            return login
        return None

    def _token_after(self, refused: str | None, challenge: str) -> str | None:
        """None if someone must sign in."""
        if self._logins is None:
            return None
        with suppress(SignInFailed), self._logins.locked(self._name):
            login = self._logins.find(self._name, self._url)
            if login and _token_of(login) == refused:
                login = asyncio.run(renewed(self._url, challenge, login))
                self._logins.save(self._name, self._url, login)
            return _token_of(login)
        return None

    async def _why_refused(self, response: httpx2.Response) -> str | None:
        lacks_scope = (
            response.status_code == 403 and extract_field_from_www_auth(response, "error") == "insufficient_scope"
        )
        if response.status_code != 401 and not lacks_scope:
            return None
        if "authorization" in self.headers:
            return "it refuses the Authorization header that is configured for it"
        why = "it needs someone to sign in"
        if lacks_scope:
            scopes = extract_scope_from_www_auth(response) or ""
            await asyncio.to_thread(self._want, scopes.split())
            self._looked_at = -math.inf
            why = f"its login lacks a scope that this needs{f' ({flattened(scopes, 200)})' if scopes else ''}"
        return f"{why}. Run: checkrein upstreams login {self._name}"

    def _want(self, scopes: list[str]) -> None:
        """The next sign-in asks for these too, and a person consents to them there."""
        if self._logins is None:
            return
        with suppress(Unavailable), self._logins.locked(self._name):
            if login := self._logins.find(self._name, self._url):
                wanted = sorted({*login.get("wanted_scopes", ()), *scopes})
                self._logins.save(self._name, self._url, login | {"wanted_scopes": wanted})


async def _explained(request: httpx2.Request, refusal: httpx2.Response, why: str) -> httpx2.Response:
    """The SDK drops an HTTP status, so the refusal reaches the session as a JSON-RPC error."""
    if request.method != "POST" or "id" not in (asked := msgspec.json.decode(request.content)):
        return refusal
    await refusal.aclose()
    error = {"code": UNAUTHORIZED, "message": why}
    return httpx2.Response(200, json={"jsonrpc": "2.0", "id": asked["id"], "error": error}, request=request)


def _due_at(login: Json | None) -> float:
    return (login or {}).get("renew_at") or math.inf


def _token_of(login: Json | None) -> str | None:
    return login["tokens"]["access_token"] if login else None
