"""An `[upstreams.NAME]` section of the configuration."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from checkrein.errors import BadInput
from checkrein.targets.upstream.recipes.format import Recipe, load_recipe
from checkrein.validation import ONE_OR_MORE, StrictModel

LONGEST_TIMEOUT_SECONDS = 86_400


def matches(tool: str, globs: Iterable[str]) -> bool:
    return any(fnmatchcase(tool, glob) for glob in globs)


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", name):
        raise ValueError("a name has up to 40 letters, digits, dashes and underscores, and starts with neither mark")
    return name


UpstreamName = Annotated[str, AfterValidator(_checked_name)]


class Endpoint(StrictModel):
    """What a connection is made from. When any of it changes, the connection is made again."""

    command: list[str] | None = Field(default=None, min_length=1)
    env: dict[str, str] = Field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    not_secret: list[str] = Field(default_factory=list)
    """Variables whose values needn't be hidden from agents."""
    timeout_seconds: float = Field(default=120, gt=0, le=LONGEST_TIMEOUT_SECONDS)
    startup_seconds: float = Field(default=7, ge=0, le=LONGEST_TIMEOUT_SECONDS)
    """How long a list waits for a new connection. One that takes longer is announced as a change of the lists."""
    roots: bool = False

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give one of command and url")
        if self.url is None and self.headers:
            raise ValueError("headers are for a url; a command takes env")
        if self.url is not None and (self.env or self.cwd):
            raise ValueError("env and cwd are for a command; a url takes headers")
        if self.url is not None and not self.url.lower().startswith(("http://", "https://", "$")):
            raise ValueError("url must start with http:// or https://")
        return self


class OAuthConfig(StrictModel):
    """For an authorization server at which a client must be registered beforehand."""

    client_id: str | None = None
    client_secret: str | None = None
    port: int = Field(default=0, ge=0, le=65_535)
    """Of the address to which the browser comes back. 0 is any free one."""


class UpstreamConfig(Endpoint):
    recipes: Recipe = Field(default_factory=Recipe)
    reads: list[str] = Field(default_factory=list)
    trust_hints: bool = False
    prefix: str | None = Field(default=None, pattern=r"^[A-Za-z0-9_.-]{0,41}$")
    include_tools: list[str] = Field(default_factory=lambda: ["*"])
    exclude_tools: list[str] = Field(default_factory=list)
    workspace: Annotated[list[str], ONE_OR_MORE] = Field(default_factory=list)
    workspace_tools: list[str] = Field(default_factory=list)
    oauth: OAuthConfig = Field(default_factory=OAuthConfig)

    @field_validator("recipes", mode="before")
    @classmethod
    def _loaded(cls, name_or_path: Any, info: ValidationInfo) -> Recipe:
        if not isinstance(name_or_path, str):
            raise ValueError("must be the name of a shipped set, or a file")
        try:
            return load_recipe(name_or_path, (info.context or {}).get("folder", Path()))
        except BadInput as error:
            raise ValueError(error.message) from None

    @model_validator(mode="after")
    def _workspace_tools_have_a_workspace(self) -> Self:
        if self.workspace_tools and not self.workspace:
            raise ValueError("workspace_tools needs a workspace, which is the folder that they write in")
        return self

    def confines(self, tool: str) -> bool:
        """Whether the tool is said to write only in the workspace."""
        return bool(self.workspace) and (matches(tool, self.workspace_tools) or tool in self.recipes.workspace_tools)

    def offers(self, tool: str) -> bool:
        """To agents. A recipe may still use a tool that they don't get."""
        return matches(tool, self.include_tools) and not matches(tool, self.exclude_tools)

    def prefix_for(self, name: str) -> str:
        return f"{name}_" if self.prefix is None else self.prefix

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(**{field: getattr(self, field) for field in Endpoint.model_fields})
