"""The one place that decides who may do what."""

from collections.abc import Sequence
from typing import Literal, Protocol

from checkrein.auth.principals import Principal, same_name
from checkrein.auth.requirements import Requirement
from checkrein.errors import Forbidden

Action = Literal[
    "view",
    "switch",
    "switch_off",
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

_ALLOWED: dict[str, set[Action]] = {
    "approver": {"view", "approve", "deny", "switch_off"},
    "viewer": {"view"},
    "source": {"send_alerts"},
}
_PHRASES: dict[Action, str] = {
    "view": "see the list of changes",
    "switch": "use the switch",
    "switch_off": "use the switch",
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
    "approver": "An approver may only look, decide on held calls and switch off",
    "viewer": "A viewer has list-only access",
    "agent": "An agent's token works only for the MCP tools",
    "source": "A source's token only sends alerts",
}


class AgentChange(Protocol):
    @property
    def id(self) -> int: ...

    @property
    def acts_for(self) -> str | None: ...

    @property
    def requirements(self) -> Sequence[Requirement]: ...

    @property
    def approved_by(self) -> Sequence[Principal]: ...


def authorize(principal: Principal, action: Action, change: AgentChange | None = None) -> None:
    """Whatever acts on one change asks again with that change."""
    if reason := objection(principal, action, change):
        raise Forbidden(reason)


def may(principal: Principal, action: Action, change: AgentChange | None = None) -> bool:
    return objection(principal, action, change) is None


def objection(principal: Principal, action: Action, change: AgentChange | None = None) -> str | None:
    """Why not, as a sentence."""
    if principal.role != "admin" and action not in _ALLOWED.get(principal.role, ()):
        phrase = "switch on" if (principal.role, action) == ("approver", "switch") else _PHRASES[action]
        return f"{_LIMITS[principal.role]}, so {principal.name} can't {phrase}. Ask an administrator."
    return _against_approving(principal, change) if action == "approve" and change else None


def _against_approving(person: Principal, call: AgentChange) -> str | None:
    """These hold for administrators too."""
    if any(one.bars(person, call.acts_for) for one in call.requirements):
        return f"Call {call.id} was made for {person.name}, so someone else must approve it."
    unmet = [one for one in call.requirements if one.missing(call.approved_by, call.acts_for)]
    if unmet and any(same_name(earlier.name, person.name) for earlier in call.approved_by):
        return f"{person.name} has already approved call {call.id}. It needs another person's approval."
    lists = unmet or call.requirements
    if lists and not any(one.names(person) for one in lists):
        needs = " and ".join(one.describe(call.acts_for) for one in lists)
        return f"Call {call.id} needs {needs}, so {person.name} can't approve it."
    return None
