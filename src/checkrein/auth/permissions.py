"""The one place that decides who may do what."""

from typing import Literal, Protocol

from checkrein.auth.tokens import Principal
from checkrein.errors import Forbidden

Action = Literal[
    "view",
    "switch",
    "approve",
    "deny",
    "undo",
    "redo",
    "rewind",
    "edit",
    "see_secrets",
    "settle",
    "erase",
    "prune",
    "rotate_key",
    "send_alerts",
]

_ALLOWED: dict[str, set[Action]] = {"viewer": {"view"}, "source": {"send_alerts"}}
_PHRASES: dict[Action, str] = {
    "view": "see the list of changes",
    "switch": "use the switch",
    "approve": "approve a call",
    "deny": "deny a call",
    "undo": "undo a change",
    "redo": "redo a change",
    "rewind": "rewind changes",
    "edit": "edit settings",
    "see_secrets": "see secrets",
    "settle": "settle a change",
    "erase": "erase a change's records",
    "prune": "prune the journal",
    "rotate_key": "rotate the key",
    "send_alerts": "send alerts",
}
_LIMITS = {
    "viewer": "A viewer has list-only access",
    "agent": "An agent's token works only for the MCP tools",
    "source": "A source's token only sends alerts",
}


class AgentChange(Protocol):
    @property
    def agent(self) -> str: ...


def authorize(principal: Principal, action: Action, change: AgentChange | None = None) -> None:
    """Raises `Forbidden` unless `may` agrees."""
    if not may(principal, action, change):
        limit = _LIMITS[principal.role]
        raise Forbidden(f"{limit}, so {principal.name} can't {_PHRASES[action]}. Ask an administrator.")


def may(principal: Principal, action: Action, change: AgentChange | None = None) -> bool:
    """Whatever acts on one change asks again with that change. Today's roles hold for all changes alike."""
    return principal.role == "admin" or action in _ALLOWED.get(principal.role, ())


def require_admin(principal: Principal, action: str) -> None:
    authorize(principal, next(name for name, phrase in _PHRASES.items() if phrase == action))


def require_person(principal: Principal) -> None:
    authorize(principal, "view")


def require_source(principal: Principal) -> None:
    authorize(principal, "send_alerts")
