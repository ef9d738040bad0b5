"""The MCP server, whichever transport carries it."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import anyio.to_thread
import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from checkrein.app.checkrein import Checkrein
from checkrein.changes.request import Caller
from checkrein.changes.target import Tool
from checkrein.errors import CheckreinError, Unavailable
from checkrein.journal.records import Json
from checkrein.journal.sealing import to_json

Context = ServerRequestContext[Any]

_INSTRUCTIONS = (
    "Every change made with these tools is journaled, and a person can see it and undo it. "
    "Give each one evidence: what you saw that justifies it. A refusal says what to do instead; don't work around it."
)


def build_server(app: Checkrein, identify: Callable[[Context], Caller]) -> Server[Any]:
    async def list_tools(_context: Context, _params: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_describe(tool) for tool in app.gate.tools()])

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        caller = identify(context)
        try:
            answer = await anyio.to_thread.run_sync(lambda: app.gate.call(caller, params.name, params.arguments or {}))
        except CheckreinError as error:
            status = "error" if isinstance(error, Unavailable) else "refused"
            return _result(error.as_json(status), is_error=True)
        return _result(answer)

    return Server(
        "checkrein",
        version=version("checkrein"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _describe(tool: Tool) -> types.Tool:
    annotations = types.ToolAnnotations(read_only_hint=not tool.writes)
    return types.Tool(
        name=tool.name, description=tool.description, input_schema=tool.input_schema, annotations=annotations
    )


def _result(answer: Json, *, is_error: bool = False) -> types.CallToolResult:
    # Many clients show the model only the text.
    text = types.TextContent(type="text", text=to_json(answer))
    return types.CallToolResult(content=[text], structured_content=answer, is_error=is_error)
