"""A forge's API: rate limits, pacing, redirects, and telling a write that failed from one that may not have."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import httpx2
import msgspec

from checkrein.errors import Refused, ResultUnknown, Unavailable
from checkrein.http_client import HttpClient, Rejection, Reply

TIMEOUT_SECONDS = 60
LONGEST_WAIT_SECONDS = 120
"""For one request, over all the rate limits that it meets."""
READ_PAUSES = (0.5, 2.0)

_MOST_REDIRECTS = 5


class Request(NamedTuple):
    method: str
    path: str
    """Below the API's address, or a whole URL."""
    body: dict[str, Any] | None = None


class ReadOnly(Refused):
    def __init__(self, rejection: Rejection) -> None:
        super().__init__(
            "not_allowed",
            "The token isn't allowed to write to this pull request. Give it write access to pull requests. "
            f"In a CI job for a pull request from a fork, the token is always read-only. {rejection.message}",
        )


class Api:
    def __init__(self, forge: str, url: str, token: str, write_gap: float) -> None:
        self._forge, self._write_gap = forge, write_gap
        self._next_write = 0.0
        self.url = url.rstrip("/")
        self.writes = 0
        """How many are known to have been applied."""
        self._http = HttpClient(forge, self.url, timeout=TIMEOUT_SECONDS, token=token, trust_env=True)

    def close(self) -> None:
        self._http.close()

    def url_of(self, request: Request) -> str:
        return request.path if request.path.startswith(("http://", "https://")) else f"{self.url}/{request.path}"

    def get(self, path: str, accept: str = "application/json", **query: str | int) -> Reply:
        options = {"params": query or None, "headers": {"Accept": accept}, "follow_redirects": True}
        return self.read(Request("GET", path), **options)

    def read(self, request: Request, **options: Any) -> Reply:
        """A request that changes nothing, and so is sent again if its answer is lost."""
        for pause in READ_PAUSES:
            try:
                return self._send(request, **options)
            except ResultUnknown:
                time.sleep(pause)
        try:
            return self._send(request, **options)
        except ResultUnknown as error:
            raise Unavailable(error.message) from None

    def write(self, request: Request) -> Reply:
        """Sent again only after a rate limit or a redirect, which say that it wasn't applied."""
        time.sleep(max(0, self._next_write - time.monotonic()))
        try:
            reply = self._send(request)
        finally:
            self._next_write = time.monotonic() + self._write_gap
        self.writes += 1
        return reply

    @contextmanager
    def in_steps(self) -> Iterator[None]:
        """Once one write of a series is applied, an error no longer means that nothing was."""
        before = self.writes
        try:
            yield
        except (Refused, Unavailable) as error:
            if self.writes == before:
                raise
            raise ResultUnknown(f"It stopped part way. {error.message}") from None

    def require_own(self, url: str, what: str) -> None:
        if not url.lower().startswith(f"{self.url.lower()}/"):
            raise Unavailable(f"{self._forge}'s {what} isn't under {self.url}, so the token wasn't sent there.")

    def _send(self, request: Request, **options: Any) -> Reply:
        waited = 0.0
        while True:
            reply = self._exchange(request, options)
            if reply.response.is_success:
                return reply
            status, text = reply.response.status_code, _complaint(reply.content)
            if (wait := _rate_limit_wait(reply.response, text)) is None:
                rejection = self._http.rejection(status, text)
                raise ResultUnknown(rejection.message) if status >= 500 else rejection
            if (waited := waited + wait) > LONGEST_WAIT_SECONDS:
                raise Unavailable(f"{self._forge}'s rate limit is spent. Try again in {wait:,.0f} seconds.")
            time.sleep(wait)

    def _exchange(self, request: Request, options: dict[str, Any]) -> Reply:
        """Follows a renamed repository. After a 301, the HTTP library would turn a write into a GET."""
        url = self.url_of(request)
        for _ in range(_MOST_REDIRECTS):
            reply = self._http.exchange(request.method, url, json=request.body, **options)
            if reply.response.status_code not in (301, 307, 308) or reply.response.next_request is None:
                return reply
            url = str(reply.response.next_request.url)
            self.require_own(url, "redirect")
        raise Unavailable(f"{self._forge} redirected one request more than {_MOST_REDIRECTS} times.")


class _Complaint(msgspec.Struct):
    message: str = ""
    errors: list[Any] | None = None


def _complaint(content: bytes) -> str:
    try:
        said = msgspec.json.decode(content, type=_Complaint)
    except msgspec.DecodeError:
        return ""
    details = (one.get("message", one) if isinstance(one, dict) else one for one in said.errors or ())
    return "; ".join(map(str, filter(None, [said.message, *details])))


def _rate_limit_wait(response: httpx2.Response, text: str) -> float | None:
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if (after := headers.get("retry-after", "")).isdecimal():
        return max(1, int(after))
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return max(1, int(reset) - time.time())
    return 60 if response.status_code == 429 or "rate limit" in text.lower() else None
