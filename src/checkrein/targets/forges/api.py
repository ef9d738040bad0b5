"""HTTP to a forge: rate limits, pacing, and the difference between a write that failed and one that may not have."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any, NamedTuple, TypeVar

import httpx2
import msgspec

from checkrein.changes.services import MAX_ANSWER_BYTES, Rejection, bearer_header, brief, read_within_limit
from checkrein.errors import Refused, ResultUnknown, Unavailable

Document = TypeVar("Document")

TIMEOUT_SECONDS = 60
LONGEST_WAIT_SECONDS = 120
"""For one request, over all the rate limits that it meets."""
READ_PAUSES = (0.5, 2.0)


class Request(NamedTuple):
    method: str
    path: str
    body: dict[str, Any] | None = None


class Reply(NamedTuple):
    content: bytes
    response: httpx2.Response

    def read_as(self, form: type[Document]) -> Document:
        try:
            return msgspec.json.decode(self.content, type=form)
        except msgspec.DecodeError as error:
            raise Unavailable(f"The answer to {self.response.url.path} isn't a forge's: {error}.") from None


class ReadOnly(Refused):
    def __init__(self, rejection: Rejection) -> None:
        super().__init__(
            "not_allowed", f"The token may not write to this pull request, as a fork's may not. {rejection.message}"
        )


class Api:
    def __init__(self, forge: str, url: str, token: str, write_gap: float) -> None:
        self._forge, self._token, self._write_gap = forge, token, write_gap
        self._next_write = 0.0
        self.url = url.rstrip("/")
        self.writes = 0
        """How many are known to have been applied."""
        headers = bearer_header(token, f"The token for {forge}") | {"User-Agent": f"checkrein/{version('checkrein')}"}
        self._client = httpx2.Client(headers=headers, timeout=TIMEOUT_SECONDS)

    def close(self) -> None:
        self._client.close()

    def get(self, path: str, accept: str = "application/json", **query: str | int) -> Reply:
        def once() -> Reply:
            return self._send("GET", path, params=query or None, headers={"Accept": accept}, follow_redirects=True)

        for pause in READ_PAUSES:
            try:
                return once()
            except ResultUnknown:
                time.sleep(pause)
        try:
            return once()
        except ResultUnknown as error:
            raise Unavailable(error.message) from None

    def write(self, request: Request) -> Reply:
        """Sent again only after a rate limit, which says that it wasn't applied."""
        time.sleep(max(0, self._next_write - time.monotonic()))
        try:
            reply = self._send(request.method, request.path, json=request.body)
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

    def _send(self, method: str, path: str, **request: Any) -> Reply:
        waited = 0.0
        while True:
            reply = self._exchange(method, path, **request)
            if reply.response.is_success:
                return reply
            status, text = reply.response.status_code, self._complaint(reply.content)
            if (wait := _rate_limit_wait(reply.response, text)) is None:
                rejection = Rejection(self._forge, status, text)
                raise ResultUnknown(rejection.message) if status >= 500 else rejection
            if (waited := waited + wait) > LONGEST_WAIT_SECONDS:
                raise Unavailable(f"{self._forge}'s rate limit is spent. Try again in {wait:,.0f} seconds.")
            time.sleep(wait)

    def _exchange(self, method: str, path: str, **request: Any) -> Reply:
        try:
            with self._client.stream(method, f"{self.url}/{path}", **request) as response:
                content = read_within_limit(response)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.InvalidURL) as error:
            raise Unavailable(f"{self._forge} can't be reached at {self.url}: {self._brief(error)}.") from None
        except httpx2.HTTPError as error:
            raise ResultUnknown(f"{self._forge}'s answer was lost: {self._brief(error) or 'it timed out'}.") from None
        if content is None:
            raise Rejection(self._forge, 413, f"it is larger than {MAX_ANSWER_BYTES // 2**20} MiB")
        return Reply(content, response)

    def _complaint(self, content: bytes) -> str:
        try:
            said = msgspec.json.decode(content, type=_Complaint)
        except msgspec.DecodeError:
            return ""
        details = (one.get("message", one) if isinstance(one, dict) else one for one in said.errors or ())
        return self._brief("; ".join(map(str, filter(None, [said.message, *details]))))

    def _brief(self, said: object) -> str:
        return brief(str(said).replace(self._token, "••••"))


class _Complaint(msgspec.Struct):
    message: str = ""
    errors: list[Any] | None = None


def _rate_limit_wait(response: httpx2.Response, text: str) -> float | None:
    if response.status_code not in (403, 429):
        return None
    headers = response.headers
    if (after := headers.get("retry-after", "")).isdecimal():
        return max(1, int(after))
    if headers.get("x-ratelimit-remaining") == "0" and (reset := headers.get("x-ratelimit-reset", "")).isdecimal():
        return max(1, int(reset) - time.time())
    return 60 if response.status_code == 429 or "rate limit" in text.lower() else None
