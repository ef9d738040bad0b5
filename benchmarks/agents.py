"""Servers as processes of their own, and agents that create mutes through them over HTTP."""

import asyncio
import itertools
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support import postgres
from tests.support.served import MCP_HEADERS, bearer, tool_call

# In the first release's words, which every later one understands.
_ADD_TOKENS = """
import sys
from pathlib import Path
from checkrein.app.checkrein import Checkrein
from checkrein.app.locations import Locations
with Checkrein(Locations(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))) as app:
    print(*(app.tokens.add(f"agent-{number}", "agent") for number in range(int(sys.argv[4]))))
"""

_numbers = itertools.count()


@dataclass(frozen=True)
class Server:
    pid: int
    port: int

    def processor_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


@contextmanager
def started(*command: object) -> Iterator[Server]:
    """It prints its address first."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process.pid, int(re.search(r"127\.0\.0\.1:(\d+)", process.stdout.readline())[1]))
        finally:
            process.kill()


@contextmanager
def gates(
    store: str, folder: Path, *, agents: int, servers: int = 1, python: str = sys.executable
) -> Iterator[tuple[list[str], list[Server]]]:
    """The agents' tokens, and the servers. Afterwards the journal must verify."""
    folder.mkdir()
    config, key, command = folder / "checkrein.toml", folder / "key", [python, "-m", "checkrein"]
    config.write_text("[server]\nrequests_per_second = 100000")
    tokens = subprocess.check_output([python, "-c", _ADD_TOKENS, store, config, key, str(agents)], text=True).split()
    where = ["env", f"CHECKREIN_STORE={store}", f"CHECKREIN_CONFIG={config}", f"CHECKREIN_KEY_FILE={key}"]
    with ExitStack() as running:
        yield tokens, [running.enter_context(started(*where, *command, "serve", "--port", 0)) for _ in range(servers)]
    subprocess.run([*where, *command, "verify"], check=True, stdout=subprocess.DEVNULL)


@contextmanager
def durable_postgresql() -> Iterator[postgres.Server]:
    with postgres.running() as server:
        server.stop()
        server.start(fsync=True)
        yield server


def crowd(tokens: Sequence[str], servers: Sequence[Server], seconds: float) -> list[float]:
    """How long each change took. The agents are dealt out to the servers."""
    waits: list[float] = []

    async def together() -> None:
        until = time.perf_counter() + seconds
        dealt = zip(tokens, itertools.cycle(servers))
        await asyncio.gather(*(_agent(token, server.port, until, waits) for token, server in dealt))

    asyncio.run(together())
    return waits


def rate(tokens: Sequence[str], servers: Sequence[Server], seconds: float) -> float:
    start = time.perf_counter()
    return len(crowd(tokens, servers, seconds)) / (time.perf_counter() - start)


async def _agent(token: str, port: int, until: float, waits: list[float]) -> None:
    """One call at a time. On bare streams, since the client shares the servers' processors."""
    headers = MCP_HEADERS | bearer(token) | {"Host": f"localhost:{port}", "Content-Type": "application/json"}
    head = "POST /mcp HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    while (start := time.perf_counter()) < until:
        body = json.dumps(tool_call("create_mute_rule", server_name=f"db-{next(_numbers)}", evidence="Noisy."))
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        length = (await reader.readuntil(b"\r\n\r\n")).partition(b"content-length: ")[2].partition(b"\r")[0]
        answer = json.loads(await reader.readexactly(int(length)))
        assert answer["result"]["structuredContent"]["status"] == "created", answer
        waits.append(time.perf_counter() - start)
    writer.close()
