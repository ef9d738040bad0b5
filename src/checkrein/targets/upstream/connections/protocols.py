"""Who is at the gate's end of a connection, and the ways in which a request on it can fail."""

from typing import Protocol

from checkrein.errors import Unavailable
from checkrein.journal.records import Json

LOG_LEVELS = ("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency")


class NoResponse(Unavailable):
    """The request may have reached the upstream. After any other `Unavailable`, it certainly didn't."""


class InvalidResponse(NoResponse):
    """The upstream answered, but not in MCP."""


class SessionEnded(Unavailable):
    """The upstream no longer knows the HTTP session, so it hasn't looked at the request."""


class RpcError(Exception):
    """A JSON-RPC error, on its way from one side to the other."""

    def __init__(self, error: Json) -> None:
        super().__init__(error["message"])
        self.error = error


class AskableClient(Protocol):
    """A client that upstreams can put questions to. Each gives it a connection of its own."""

    capabilities: Json
    root_uris: list[str]
    """As it last listed them."""

    async def ask(self, method: str, params: Json, during: "list[ClientRequest]") -> Json:
        """`during` are its requests now under way on the connection that asks."""
        ...


class ClientRequest(Protocol):
    """A client's request that is being passed on."""

    @property
    def client(self) -> AskableClient: ...

    @property
    def wants_progress(self) -> bool: ...

    @property
    def log_level(self) -> str | None: ...

    def notify(self, method: str, params: Json) -> None: ...

    async def ask(self, method: str, params: Json) -> Json: ...
