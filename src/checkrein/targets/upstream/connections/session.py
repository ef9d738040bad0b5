"""The MCP session with an upstream, in whichever revision of the protocol it speaks."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

import httpx2
import mcp_types as types
from mcp import ClientSession
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import BaseModel, TypeAdapter, ValidationError

from checkrein.errors import CheckreinError, Unavailable
from checkrein.journal.records import Json
from checkrein.targets.upstream.connections.protocols import InvalidResponse, NoResponse, RpcError, SessionEnded

Ask = Callable[[str, Json], Awaitable[Json]]

MAX_TOOLS = 5000
UNAUTHORIZED = -31401
"""The code of the error that stands for an HTTP 401."""

_Request = types.Request[Json | None, str]
_AS_SENT: TypeAdapter[Any] = TypeAdapter(Json)
# What the SDK makes of an HTTP error with no answer in it, such as a gateway's timeout.
_HTTP_ERROR = "Server returned an error response"
# Servers that are built on the TypeScript SDK and its examples answer these with a 400, where the protocol says 404.
_NO_SESSION = ("Bad Request: No valid session ID provided", "Bad Request: Server not initialized")


def as_json(model: BaseModel) -> Json:
    return model.model_dump(by_alias=True, mode="json", exclude_unset=True)


def new_session(reader: Any, writer: Any, capabilities: Json, ask: Ask) -> ClientSession:
    """It declares `capabilities` and no others."""

    def passing_on(method: str, result: Any) -> Any:
        async def callback(_context: object, params: BaseModel | None = None) -> Any:
            try:
                return TypeAdapter(result).validate_python(await ask(method, as_json(params) if params else {}))
            except RpcError as refusal:
                return types.ErrorData(**refusal.error)

        return callback if method.partition("/")[0] in capabilities else None

    declared = types.ClientCapabilities.model_validate(capabilities)
    sampled = types.CreateMessageResult | types.CreateMessageResultWithTools
    return ClientSession(
        reader,
        writer,
        client_info=types.Implementation(name="checkrein", version=version("checkrein")),
        sampling_callback=passing_on("sampling/createMessage", sampled),
        sampling_capabilities=declared.sampling,
        elicitation_callback=passing_on("elicitation/create", types.ElicitResult),
        elicitation_capabilities=declared.elicitation,
        list_roots_callback=passing_on("roots/list", types.ListRootsResult),
    )


async def negotiate(session: ClientSession) -> None:
    # The handshake comes first: an older server may hang or exit at a request that it doesn't know.
    try:
        await session.initialize()
    except ConnectionClosedError:
        raise
    except MCPError as refusal:
        try:
            await session.discover()
        except MCPError:
            raise refusal from None


async def list_tools(session: ClientSession) -> dict[str, Json]:
    tools: dict[str, Json] = {}
    cursor = None
    for _ in range(MAX_TOOLS if session.server_capabilities and session.server_capabilities.tools else 0):
        page = await session.list_tools(params=types.PaginatedRequestParams(cursor=cursor) if cursor else None)
        tools |= {tool.name: as_json(tool) for tool in page.tools}
        if len(tools) > MAX_TOOLS:
            raise Unavailable(f"it lists more than {MAX_TOOLS:,} tools")
        if not (cursor := page.next_cursor):
            break
    # Tasks aren't passed on, so a tool that needs one can't be called, and the others mustn't offer one.
    return {
        name: tool | {"execution": {"taskSupport": "forbidden"}} if support == "optional" else tool
        for name, tool in tools.items()
        if (support := (tool.get("execution") or {}).get("taskSupport")) != "required"
    }


async def send(session: ClientSession, name: str, method: str, params: Json) -> Json:
    """Raises `RpcError` for the upstream's own error, and `Unavailable` or `NoResponse` for the connection's."""
    try:
        return dict(await session.send_request(_Request(method=method, params=params or None), _AS_SENT))
    except ValidationError:
        raise InvalidResponse(f"The answer of {name} isn't valid MCP.") from None
    except MCPError as error:
        if isinstance(error, SessionNotFoundError) or error.message in _NO_SESSION:
            raise SessionEnded(f"{name} has ended its session with Checkrein, and did nothing. Try again.") from None
        if isinstance(error.__cause__, httpx2.ConnectError):
            raise Unavailable(f"The connection to {name} is being made again. Nothing was sent.") from None
        if error.code == UNAUTHORIZED:
            raise Unavailable(f"The upstream {name} did nothing, because {error.message}") from None
        if isinstance(error, ConnectionClosedError):
            raise NoResponse(f"The connection to {name} was lost before it answered.") from None
        if error.code == types.PARSE_ERROR or error.message == _HTTP_ERROR:
            raise NoResponse(f"{name} sent something other than an answer.") from None
        raise RpcError(error.error.model_dump(mode="json", exclude_none=True)) from None


def describe_failure(error: BaseException) -> str:
    """Why a session ended or never began, as a clause."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "it didn't answer in time"
    if isinstance(error, ConnectionClosedError):
        return f"it can't be reached ({error.__cause__})" if error.__cause__ else "it closed the connection"
    if isinstance(error, MCPError) and error.message == _HTTP_ERROR:
        return "it answered with an HTTP error; check its url and headers"
    if isinstance(error, ValidationError):
        return "its answer isn't valid MCP"
    if isinstance(error, CheckreinError | MCPError):
        return error.message.rstrip(".")
    return f"{type(error).__name__}: {error}"
