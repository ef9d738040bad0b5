"""How a plug-in puts other servers' tools, prompts and resources on the MCP door. See `Plugin.mcp_proxy`."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

from mcp.server.connection import Connection
from mcp.server.context import ServerRequestContext

from checkrein.app.plugin import Plugin
from checkrein.changes.gate.request import Caller
from checkrein.journal.records import Json
from checkrein.mcp.waiting import HeldCall, Progress

Context = ServerRequestContext[Any]
Handler = tuple[Any, Callable[[Context, Any], Awaitable[Any]]]
"""The type of a method's parameters, and what answers it."""


def connection_of(context: Context) -> Connection:
    # The SDK has no public way to a connection's own state, its end, or its channel for notifications.
    return context.session._connection


@dataclass(frozen=True, slots=True)
class Door:
    """What the door does for a proxy."""

    caller: Callable[[Context], Caller]
    offer: Callable[[int, HeldCall], Awaitable[None]]
    """Has a held call run on its own connection, should it be approved while that is open."""
    after_waiting: Callable[[Caller, str, Progress], Awaitable[Json | None]]
    """The change of a held call, for `ended_result`, unless it is still held when the configured wait is over."""


class Introduction(NamedTuple):
    capabilities: Json
    instructions: Mapping[str, str]
    """Each text under its heading."""
    is_complete: bool = True
    """False while a server is still starting."""


class McpProxy(ABC):
    """It passes reads on by itself, after `Gate.admit_reader`, and hands every write to `Gate.write`."""

    def __init__(self, plugin: Plugin[Any], door: Door) -> None:
        self.plugin, self.door = plugin, door

    @property
    @abstractmethod
    def in_use(self) -> bool:
        """While it is, HTTP clients get sessions in which they can be told and asked things."""

    @abstractmethod
    def serving(self, *, eager: bool) -> AbstractAsyncContextManager[None]:
        """Requests arrive only within this block. If `eager`, servers are started before any client needs them."""

    @abstractmethod
    async def introduce(self, context: Context) -> Introduction:
        """For a client that has just connected. It may be asked again, and mustn't wait long for any server."""

    @abstractmethod
    async def tools(self, context: Context) -> list[Json]: ...

    @abstractmethod
    async def call_tool(self, context: Context, otherwise: Callable[[], Awaitable[Json]]) -> Json:
        """Answers with `otherwise` if the tool isn't one of its own."""

    def handlers(self) -> Mapping[str, Handler]:
        """For requests and notifications that aren't about tools, by method."""
        return {}
