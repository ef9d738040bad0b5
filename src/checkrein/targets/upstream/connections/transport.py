"""Opens the streams to an upstream, and keeps a noisy one from taking the whole event loop."""

import asyncio
import logging
import os
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Self

import httpx2
from mcp import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import JSONRPCError, JSONRPCNotification, JSONRPCResponse

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.targets.upstream.config import Endpoint
from checkrein.targets.upstream.connections import guard
from checkrein.targets.upstream.credentials import Credentials
from checkrein.targets.upstream.inherited import network_settings
from checkrein.targets.upstream.oauth.http import SignedInClient
from checkrein.targets.upstream.oauth.logins import Logins

_MOST_UNASKED_PER_SECOND = 2000
_MAX_EVENT_BYTES = 64 * 1024 * 1024
_KEPT_OF_STDERR = 8192

# These log what an upstream sends, and its address, with any credentials. Its health says what went wrong.
for _name in ("mcp.client.stdio", "mcp.client.streamable_http"):
    logging.getLogger(_name).disabled = True


class Stderr(asyncio.Protocol):
    """The end of what a command wrote to its standard error."""

    def __init__(self) -> None:
        self._tail = b""
        self.ended = asyncio.Event()

    @property
    def text(self) -> str:
        # A line that was cut could hold half a credential, which wouldn't be recognised.
        whole_lines = self._tail.partition(b"\n")[2] if len(self._tail) == _KEPT_OF_STDERR else self._tail
        return whole_lines.decode(errors="replace")

    def connection_made(self, transport: Any) -> None:
        self._pipe: asyncio.ReadTransport = transport

    def data_received(self, data: bytes) -> None:
        self._tail = (self._tail + data)[-_KEPT_OF_STDERR:]
        self._pipe.pause_reading()
        asyncio.get_running_loop().call_later(0.005, self._pipe.resume_reading)

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()


@asynccontextmanager
async def http_streams(
    name: str, endpoint: Endpoint, logins: Logins | None, credentials: Credentials
) -> AsyncIterator[tuple[Any, Any]]:
    """`endpoint` has its variables filled in, here and below."""
    url, limits, timeout = endpoint.url or "", httpx2.Limits(max_connections=None), httpx2.Timeout(None, connect=10)
    settings = {"headers": endpoint.headers, "limits": limits, "timeout": timeout}
    async with (
        SignedInClient(name, url, logins, credentials.add_token, **settings) as http,
        streamable_http_client(
            url, http_client=http, max_sse_event_size=_MAX_EVENT_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


@asynccontextmanager
async def stdio_streams(endpoint: Endpoint, folder: Path, stderr: Stderr) -> AsyncIterator[tuple[Any, Any]]:
    cwd = folder / os.path.expanduser(endpoint.cwd or "")
    if not cwd.is_dir():
        raise Unavailable(f"its folder {cwd} doesn't exist")
    program, *arguments = endpoint.command or []
    guarded = ["-I", "-S", guard.__file__, str(os.getpid()), os.path.expanduser(program), *arguments]
    reading, writing = os.pipe()
    with os.fdopen(writing, "w") as errlog:
        await asyncio.get_running_loop().connect_read_pipe(lambda: stderr, os.fdopen(reading, "rb"))
        env = network_settings() | endpoint.env
        parameters = StdioServerParameters(command=sys.executable, args=guarded, env=env, cwd=cwd)
        async with stdio_client(parameters, errlog) as streams:
            yield streams


class Inbound:
    """A read stream that hands over notifications in their order among the answers, which the SDK's callbacks don't."""

    def __init__(self, stream: Any, on_notification: Callable[[str, Json], None], on_end: Callable[[], None]) -> None:
        self._stream = stream
        self._on_notification = on_notification
        self._on_end = on_end
        self._allowance_from = 0.0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self._on_end()
        await self.aclose()

    async def aclose(self) -> None:
        await self._stream.aclose()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        while True:
            item: SessionMessage | Exception = await anext(self._stream)
            if isinstance(item, Exception):
                await self._pace()
            elif isinstance(item.message, JSONRPCResponse | JSONRPCError):
                return item
            else:
                await self._pace()
                if not isinstance(item.message, JSONRPCNotification) or item.message.method in _FOR_THE_SDK:
                    return item
                self._on_notification(item.message.method, item.message.params or {})

    async def receive(self) -> SessionMessage:
        return await anext(self)

    async def _pace(self) -> None:
        """Past its allowance, an upstream has to wait for us to read on."""
        now = time.monotonic()
        self._allowance_from = max(self._allowance_from, now - 1) + 1 / _MOST_UNASKED_PER_SECOND
        if self._allowance_from > now:
            await asyncio.sleep(0.05)


_FOR_THE_SDK = ("notifications/cancelled", "notifications/subscriptions/acknowledged")
