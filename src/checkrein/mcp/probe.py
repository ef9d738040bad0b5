"""Lets a stdio client fall back on the handshake after it has probed for the newest revision.

Claude Code sends `server/discover`, and `initialize` if that takes a few seconds, as it does while upstreams start.
The SDK takes the first request as the client's choice, and would refuse the second.
"""

from typing import Any, Self

import anyio
from mcp.server.lowlevel import Server
from mcp.shared.message import SessionMessage


async def run_allowing_fallback(server: Server[Any], reader: Any, writer: Any) -> None:
    async with reader, writer:
        messages = _UntilFallback(reader)
        while True:
            await server.run(messages, writer.clone(), server.create_initialization_options())
            if messages.handshake is None:
                return


class _UntilFallback:
    """A read stream that ends at a handshake which follows a probe, and can then be read again from that handshake."""

    def __init__(self, reader: Any) -> None:
        self._reader, self._has_probed = reader, False
        self.handshake: SessionMessage | None = None

    async def receive(self) -> SessionMessage | Exception:
        if handshake := self.handshake:
            self.handshake, self._has_probed = None, False
            return handshake
        item: SessionMessage | Exception = await self._reader.receive()
        if isinstance(item, SessionMessage):
            method = getattr(item.message, "method", None)
            self._has_probed |= method == "server/discover"
            if method == "initialize" and self._has_probed:
                self.handshake = item
                raise anyio.EndOfStream
        return item

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage | Exception:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None

    async def aclose(self) -> None:
        """The stream beneath is closed once, at the very end."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass
