"""Calls to the reference filesystem server over stdio: through the gate, a bare SDK proxy and fastmcp's."""

import itertools
import os
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import anyio
import tomli_w
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client

from benchmarks.measure import Ratio

SERVERS = Path(__file__).parents[1] / "node_modules" / ".bin"
ROUNDS, BATCH, IN_FLIGHT = 20, 40, 50
TEXT = "A line of an ordinary text file.\n" * 30


def run(folder: Path) -> Iterator[Ratio]:
    docs = folder / "docs"
    docs.mkdir()
    server = [str(SERVERS / "mcp-server-filesystem"), str(docs)]
    upstreams = {
        "recipe": {"command": server, "recipes": "filesystem"},
        "plain": {"command": server},
        "slow": {"command": [str(SERVERS / "mcp-server-everything")]},
    }
    (folder / "config.toml").write_text(tomli_w.dumps({"policy": [{"decision": "allow"}], "upstreams": upstreams}))
    environment = {"CHECKREIN_KEY_FILE": str(folder / "key"), "FASTMCP_CHECK_FOR_UPDATES": "off"}
    locations = ["--store", f"sqlite:///{folder / 'store.db'}", "--config", str(folder / "config.toml")]
    for name in range(IN_FLIGHT):
        (docs / str(name)).write_text(TEXT)

    with ExitStack() as stack:
        portal, quiet = stack.enter_context(start_blocking_portal()), stack.enter_context(Path(os.devnull).open("w"))

        def connect(*command: str) -> Client:
            parameters = StdioServerParameters(command=command[0], args=list(command[1:]), env=environment)
            client = Client(stdio_client(parameters, quiet), mode="legacy")
            return stack.enter_context(portal.wrap_async_context_manager(client))

        direct, gate = connect(*server), connect(sys.executable, "-m", "checkrein", "mcp", "--agent", "a", *locations)
        bare, fastmcp = (
            connect(sys.executable, "-m", "benchmarks.proxies", one, *server) for one in ("bare", "fastmcp")
        )
        yield from portal.call(_measure, direct, bare, fastmcp, gate)


async def _measure(direct: Client, bare: Client, fastmcp: Client, gate: Client) -> list[Ratio]:
    numbers = itertools.count()

    def read(client: Client, prefix: str = ""):
        return lambda: _call(client, f"{prefix}read_text_file", path="0")

    def write(client: Client, prefix: str = "", path: str = "0"):
        return lambda: _call(client, f"{prefix}write_file", path=path, content=f"{TEXT}{next(numbers)}")

    async def recipes_reads() -> None:
        for probe in ("0/.checkrein-probe", "0/../.checkrein-probe"):  # They fail, and so tell where the file is.
            await direct.call_tool("get_file_info", {"path": probe})
        for tool in ("get_file_info", "read_media_file") * 2:
            await _call(direct, tool, path="0")

    async def burst() -> None:
        async with anyio.create_task_group() as calls:
            for name in range(1, IN_FLIGHT):
                calls.start_soon(write(gate, "recipe_", str(name)) if name % 2 else read(gate, "recipe_"))

    reads = await _take_turns(read(gate, "recipe_"), read(bare), read(fastmcp), read(direct))
    writes = await _take_turns(
        write(gate, "plain_"), write(bare), write(fastmcp), write(gate, "recipe_"), recipes_reads
    )
    [alone] = await _take_turns(burst, batch=1)
    async with anyio.create_task_group() as slow:
        slow.start_soon(lambda: _call(gate, "slow_trigger-long-running-operation", duration=100, steps=1))
        [beside_slow] = await _take_turns(burst, batch=1)
        slow.cancel_scope.cancel()
    return [
        Ratio("read / bare proxy", reads[0], reads[1], 1.15),
        Ratio("read through fastmcp / bare proxy", reads[2], reads[1]),
        Ratio("read with no proxy / bare proxy", reads[3], reads[1]),
        Ratio("journaled write / bare proxy", writes[0], writes[1], 1.2),
        Ratio("write through fastmcp / bare proxy", writes[2], writes[1]),
        Ratio("the recipe's six reads, with no proxy / bare proxy's write", writes[4], writes[1]),
        Ratio("undoable write, less those reads / bare proxy", writes[3] - writes[4], writes[1]),
        Ratio("undoable write / bare proxy", writes[3], writes[1], 2.5),
        Ratio("49 calls beside a slow write / alone", beside_slow, alone),
    ]


async def _call(client: Client, tool: str, **arguments: object) -> None:
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result


async def _take_turns(*contenders, batch: int = BATCH) -> list[float]:
    """As `measure.take_turns`, within the event loop, so that no thread's wake-up is counted."""
    means: list[list[float]] = [[] for _ in contenders]
    for _ in range(ROUNDS + 1):
        for contender, found in zip(contenders, means, strict=True):
            start = time.perf_counter()
            for _ in range(batch):
                await contender()
            found.append((time.perf_counter() - start) / batch)
    return [statistics.median(found[1:]) for found in means]
