"""What each role may do. No agent's credential gets past any of these."""

from checkrein.auth.tokens import Principal
from checkrein.errors import Forbidden

_LIMITS = {
    "viewer": "A viewer has list-only access",
    "agent": "An agent's token works only for the MCP tools",
    "source": "A source's token only sends alerts",
}


def require_admin(principal: Principal, action: str) -> None:
    if principal.role != "admin":
        raise Forbidden(f"{_LIMITS[principal.role]}, so {principal.name} can't {action}. Ask an administrator.")


def require_person(principal: Principal) -> None:
    if principal.role != "viewer":
        require_admin(principal, "see the list of changes")


def require_source(principal: Principal) -> None:
    if principal.role != "source":
        require_admin(principal, "send alerts")
