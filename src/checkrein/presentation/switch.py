"""What a person is told when the switch hasn't moved."""


def switch_failure(cause: str, *, enabled: bool, agent: str | None) -> str:
    whose = f"Changes by {agent}" if agent else "Agent changes"
    return f"{whose} are still {'off' if enabled else 'ON'}: the switch didn't move. {cause}"
