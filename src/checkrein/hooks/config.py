"""The `[workspaces]` section: what is kept, and what coding agents' hooks do."""

from typing import Literal

from pydantic import Field, field_validator

from checkrein.workspaces.config import WorkspaceConfig

SECTION = "workspaces"
"""Also the name of the plug-in and of its target."""


class HooksConfig(WorkspaceConfig):
    on_failure: Literal["block", "allow"] = "block"
    """What becomes of a call that can't be checked or captured."""
    ask: Literal["prompt", "hold"] = "prompt"
    """`hold` queues a call for an approver even if the client has a prompt of its own."""
    rules: dict[str, Literal["allow", "ask", "deny"]] = Field(default_factory=dict)
    """Other decisions for the shipped rules, by their names."""

    @field_validator("rules")
    @classmethod
    def _are_shipped(cls, rules: dict[str, str]) -> dict[str, str]:
        from checkrein.hooks.shell.rules import shipped_rules

        if unknown := rules.keys() - shipped_rules().keys():
            raise ValueError(f"no shipped rule is named {min(unknown)!r}. They are {', '.join(shipped_rules())}")
        return rules
