"""Real MCP clients of an installation."""

from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.site import COMMAND


@asynccontextmanager
async def connected(site, transport="http", *options, agent="triage", **settings):
    if transport == "stdio":
        arguments = [*COMMAND[1:], "mcp", "--agent", agent, *options]
        parameters = StdioServerParameters(command=COMMAND[0], args=arguments, env=site.environment)
        async with Client(parameters, **settings) as client:
            yield client
        return
    headers = {"Authorization": f"Bearer {site.token(agent)}"}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{site.url}/mcp", http_client=http), **settings) as client,
    ):
        yield client
