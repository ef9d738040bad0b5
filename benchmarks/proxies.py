"""What the gate is measured against: python -m benchmarks.proxies bare|fastmcp COMMAND..."""

import sys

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


if __name__ == "__main__":
    anyio.run({"bare": bare, "fastmcp": fastmcp}[sys.argv[1]], sys.argv[2:])
