"""One server as a client describes it."""

from typing import Any

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, field_validator

from checkrein.targets.upstream.config import LONGEST_TIMEOUT_SECONDS


def _named(*names: str, **settings: Any) -> Any:
    return Field(validation_alias=AliasChoices(*names), **settings)


class ClientOAuth(BaseModel):
    """A client that is registered with the server beforehand."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    client_id: str | None = _named("clientId", "client_id", default=None)
    client_secret: str | None = _named("clientSecret", "client_secret", default=None)
    port: int | None = _named("callbackPort", "callback_port", default=None)


class ClientServer(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    type: str | None = None
    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, str | bool | None] = Field(default_factory=dict)
    cwd: str | None = None
    url: str | None = _named("httpUrl", "url", default=None)
    headers: dict[str, str] = _named("headers", "http_headers", default_factory=dict)
    oauth: ClientOAuth | None = None
    disabled: bool = False
    enabled: bool = True
    include_tools: list[str] | None = _named("includeTools", "enabled_tools", default=None)
    exclude_tools: list[str] = _named("excludeTools", "disabled_tools", default_factory=list)
    # Codex doesn't fill variables in. It names them in these.
    env_vars: list[str] = Field(default_factory=list)
    env_http_headers: dict[str, str] = Field(default_factory=dict)
    bearer_token_env_var: str | None = None
    tool_timeout_sec: float | None = None
    startup_timeout_sec: float | None = None
    timeout: float | None = None

    @property
    def timeout_seconds(self) -> float | None:
        """`timeout` is in milliseconds, except where a client counts it in seconds, as a small number shows."""
        if self.timeout is None or self.timeout <= 0:
            return self.tool_timeout_sec
        return min(self.timeout / 1000 if self.timeout >= 1000 else self.timeout, LONGEST_TIMEOUT_SECONDS)

    @field_validator("include_tools")
    @classmethod
    def _without_arguments(cls, tools: list[str] | None) -> list[str] | None:
        """Gemini also takes `tool(anything)` for the tool."""
        return tools and [tool.partition("(")[0] for tool in tools]

    @field_validator("env_vars", mode="before")
    @classmethod
    def _by_name(cls, variables: Any) -> Any:
        """Codex also takes a table with a `name` and a `source`."""
        if not isinstance(variables, list):
            return variables
        return [one.get("name") if isinstance(one, dict) else one for one in variables]
