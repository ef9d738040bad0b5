"""Standard input and output on the event loop. The SDK's own cross a thread three times for each call."""

import asyncio
import os
import stat
import sys
from collections.abc import AsyncIterator
from typing import Any

_MAX_LINE_BYTES = 256 * 1024 * 1024


class _Output:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer

    async def write(self, text: str) -> None:
        self._writer.write(text.encode())

    async def flush(self) -> None:
        await self._writer.drain()


async def _lines(reader: asyncio.StreamReader) -> AsyncIterator[str]:
    async for line in reader:
        yield line.decode(errors="replace")


async def standard_pipes() -> tuple[Any, Any]:
    """What `stdio_server` takes. Files and terminals can't be used this way, and are left to it."""
    ends = [os.fstat(number) for number in (0, 1, 2)]
    are_pipes = all(stat.S_ISFIFO(end.st_mode) or stat.S_ISSOCK(end.st_mode) for end in ends[:2])
    if not are_pipes or len({end.st_ino for end in ends}) < len(ends):
        return None, None
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(_MAX_LINE_BYTES)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), sys.stdin.buffer)
    transport, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), os.fdopen(os.dup(1), "wb")
    )
    transport.set_write_buffer_limits(0)  # So that a flush returns only when all is written.
    return _lines(reader), _Output(asyncio.StreamWriter(transport, protocol, None, loop))
