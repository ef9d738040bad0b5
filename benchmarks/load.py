"""Changes a second, and how long the slowest wait, as more agents call real servers over HTTP."""

import asyncio
import itertools
import json
import os
import statistics
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from tests.support import postgres
from tests.support.served import MCP_HEADERS, Served, bearer, tool_call
from tests.support.site import Site

SECONDS = 10
CROWDS = (1, 10, 100)

_numbers = itertools.count()


async def agent(token: str, ports: Sequence[int], until: float, waits: list[float]) -> None:
    """One call at a time, each to the next server. On bare streams, since the client shares the servers' processors."""
    headers = MCP_HEADERS | bearer(token) | {"Host": "localhost", "Content-Type": "application/json"}
    head = "POST /mcp HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    streams = [await asyncio.open_connection("127.0.0.1", port) for port in ports]
    for reader, writer in itertools.cycle(streams):
        if (started := time.perf_counter()) > until:
            break
        body = json.dumps(tool_call("create_mute_rule", server_name=f"db-{next(_numbers)}", evidence="Noisy."))
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        length = (await reader.readuntil(b"\r\n\r\n")).partition(b"content-length: ")[2].partition(b"\r")[0]
        answer = json.loads(await reader.readexactly(int(length)))
        assert answer["result"]["structuredContent"]["status"] == "created", answer
        waits.append(time.perf_counter() - started)
    for _, writer in streams:
        writer.close()


async def crowd(tokens: Sequence[str], ports: Sequence[int], seconds: float) -> list[float]:
    waits: list[float] = []
    until = time.perf_counter() + seconds
    await asyncio.gather(*(agent(token, ports, until, waits) for token in tokens))
    return waits


def processor_seconds(servers: Sequence[Served]) -> float:
    fields = (Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split() for server in servers)
    return sum(int(one[11]) + int(one[12]) for one in fields) / os.sysconf("SC_CLK_TCK")


def measure(name: str, url: str, folder: Path, count: int) -> Iterator[str]:
    with Site(url, folder) as site:
        site.configure("[server]\nrequests_per_second = 100000")
        servers = [site.enter_context(Served(site)) for _ in range(count)]
        ports, tokens = (
            [server.http.base_url.port for server in servers],
            [site.token(f"agent-{n}") for n in range(100)],
        )
        asyncio.run(crowd(tokens[:10], ports, 2))
        for agents in CROWDS:
            used, started = processor_seconds(servers), time.perf_counter()
            waits = asyncio.run(crowd(tokens[:agents], ports, SECONDS))
            rate, each = len(waits) / (time.perf_counter() - started), (processor_seconds(servers) - used) / len(waits)
            cuts = statistics.quantiles(waits, n=100)
            yield (
                f"{name:<22}{agents:>4} agents: {rate:5.0f} a second, median {cuts[49] * 1000:6.1f} ms, "
                f"99th percentile {cuts[98] * 1000:7.1f} ms, servers' processor time {each * 1000:.1f} ms a change"
            )
        assert site.app.verify().problem is None


def run(folder: Path) -> Iterator[str]:
    yield from measure("SQLite, 1 server", f"sqlite:///{folder / 'store.db'}", folder, 1)
    with postgres.running() as server:
        server.stop()
        server.start(fsync=True)
        for count in (1, 3):
            with server.database() as url:
                yield from measure(f"PostgreSQL, {count} server{'s' * (count > 1)}", url, folder, count)
