"""What the gate is measured against: python -m benchmarks.proxies bare|fastmcp COMMAND..., or committing FOLDER"""

import socket
import sys
from pathlib import Path

import anyio


async def bare(command: list[str]) -> None:
    """The least that a proxy on the SDK can be."""
    from mcp import Client, StdioServerParameters
    from mcp.server.lowlevel import Server
    from mcp.server.stdio import stdio_server

    async with Client(StdioServerParameters(command=command[0], args=command[1:]), mode="legacy") as upstream:

        async def list_tools(_context, _params):
            return await upstream.list_tools()

        async def call_tool(_context, params):
            return await upstream.call_tool(params.name, params.arguments)

        server = Server("bare", on_list_tools=list_tools, on_call_tool=call_tool)
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())


async def fastmcp(command: list[str]) -> None:
    """On one connection that stays open, which is its fastest way."""
    from fastmcp import Client
    from fastmcp.client.transports import StdioTransport
    from fastmcp.server import create_proxy

    async with Client(StdioTransport(command[0], command[1:])) as upstream:
        await create_proxy(upstream).run_async(show_banner=False, log_level="ERROR")


async def committing(arguments: list[str]) -> None:
    """The least that a server on the SDK can do over HTTP to keep a call: one durable row, on its event loop."""
    import mcp_types as types
    import uvicorn
    from mcp.server.lowlevel import Server

    from benchmarks.gate import plain_commit

    commit, answer = plain_commit(Path(arguments[0])), {"status": "created"}

    async def call_tool(_context, _params):
        commit()
        return types.CallToolResult(content=[types.TextContent(text="created")], structured_content=answer)

    application = Server("bare", on_call_tool=call_tool).streamable_http_app(stateless_http=True, json_response=True)
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    await uvicorn.Server(uvicorn.Config(application, log_level="warning", access_log=False)).serve([listener])


if __name__ == "__main__":
    anyio.run({"bare": bare, "fastmcp": fastmcp, "committing": committing}[sys.argv[1]], sys.argv[2:])
