"""What a person is told when the switch hasn't moved."""

from checkrein.errors import CheckreinError, ResultUnknown


def switch_failure(error: CheckreinError, *, enabled: bool, agent: str | None) -> str:
    whose = f"Changes by {agent}" if agent else "Agent changes"
    still = "off" if enabled else "ON"
    if isinstance(error, ResultUnknown):
        return f"{whose} may still be {still}. {error.message}"
    return f"{whose} are still {still}: the switch didn't move. {error.message}"
