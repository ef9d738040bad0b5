"""The `[oidc]` section of the configuration."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator, model_validator

from checkrein.auth.principals import Role
from checkrein.validation import ONE_OR_MORE, StrictModel

_Text = Annotated[str, Field(min_length=1)]
_Names = Annotated[list[_Text], ONE_OR_MORE]


class Roles(StrictModel):
    """The provider's groups that have each role."""

    admin: _Names = Field(default_factory=list)
    approver: _Names = Field(default_factory=list)
    viewer: _Names = Field(default_factory=list)
    agent: _Names = Field(default_factory=list)
    """Their members may connect an agent to `/mcp` with an access token."""

    def strongest(self, groups: Collection[str]) -> Role | None:
        in_order: tuple[Role, ...] = ("admin", "approver", "viewer")
        return next((role for role in in_order if set(getattr(self, role)).intersection(groups)), None)


class OidcConfig(StrictModel):
    issuer: str
    client_id: _Text
    client_secret: _Text | None = None
    """It may name an environment variable."""
    scopes: _Names = Field(default_factory=lambda: ["openid", "profile", "email"])
    name_claim: _Text = "preferred_username"
    groups_claim: _Text = "groups"
    roles: Roles
    session_hours: float = Field(default=12, gt=0, le=24 * 14)
    audience: _Text | None = None
    """What an access token for MCP must be meant for, if it isn't the address of `/mcp`."""
    agent_clients: _Names = Field(default_factory=list)
    """Clients that are agents in their own right, and get tokens with their own credentials."""
    ca_file: str | None = None

    @property
    def admits_agents(self) -> bool:
        return bool(self.roles.agent or self.agent_clients)

    @field_validator("issuer")
    @classmethod
    def _is_secure(cls, issuer: str) -> str:
        parts = urlsplit(issuer := issuer.strip())
        is_local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
        if not (parts.hostname and (parts.scheme == "https" or is_local)) or parts.query or parts.fragment:
            raise ValueError("must be the provider's https address, such as https://login.example.com/realms/staff")
        if "/.well-known/" in parts.path:
            raise ValueError("must be the provider's address without /.well-known/openid-configuration")
        return issuer

    @field_validator("ca_file")
    @classmethod
    def _beside_the_configuration(cls, path: str, info: ValidationInfo) -> str:
        return str(Path((info.context or {}).get("folder", ""), os.path.expanduser(path)))

    @model_validator(mode="after")
    def _lets_someone_in(self) -> Self:
        if not (any(self.roles.model_dump().values()) or self.agent_clients):
            raise ValueError('roles names no group, so nobody could sign in. Add one, such as roles.admin = "platform"')
        return self
