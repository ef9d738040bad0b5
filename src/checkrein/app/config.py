"""The configuration file. Each package defines its own section."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, PrivateAttr, ValidationInfo, create_model, field_validator, model_validator

from checkrein.app.own_targets import OwnTargetConfig, own_targets
from checkrein.app.plugins import installed, plugin_class
from checkrein.auth.oidc.config import OidcConfig
from checkrein.changes.config import ChangesConfig
from checkrein.changes.history.notices import NotifyConfig
from checkrein.changes.policy.rules import Limits, Policy, Rule
from checkrein.changes.target import Target
from checkrein.validation import StrictModel, parse, read_text, read_toml

ON_BY_DEFAULT = ("alerting", "workspaces")
"""The plug-ins that are in use without a section."""


class ServerConfig(StrictModel):
    url: str | None = None
    """The address at which people and agents reach the server, if it isn't the one that it listens on."""
    allowed_hosts: list[str] = Field(default_factory=list)
    requests_per_second: float = Field(default=200, ge=1, le=1_000_000)
    """For one agent, at one server."""

    @field_validator("url")
    @classmethod
    def _is_an_origin(cls, url: str) -> str:
        parts = urlsplit(url)
        if (
            parts.scheme not in ("http", "https")
            or not parts.hostname
            or parts.path.strip("/")
            or parts.query
            or parts.port == 0
        ):
            raise ValueError("must be an address with no path, such as https://checkrein.example.com")
        return f"{parts.scheme}://{parts.netloc.lower()}"

    @field_validator("allowed_hosts")
    @classmethod
    def _are_host_names(cls, hosts: list[str]) -> list[str]:
        for host in hosts:
            if not host or set(host) & set(":/* "):
                raise ValueError(f"{host!r} must be a host name alone, with no scheme, port or wildcard")
        return [host.lower() for host in hosts]


class Config(StrictModel):
    """The core's sections. `config_model` adds one for each plug-in that a file names."""

    server: ServerConfig = Field(default_factory=ServerConfig)
    oidc: OidcConfig | None = None
    changes: ChangesConfig = Field(default_factory=ChangesConfig)
    policy: list[Rule] = Field(default_factory=list)
    agents: dict[str, Limits] = Field(default_factory=dict)
    notify: NotifyConfig = Field(default_factory=NotifyConfig)
    targets: dict[str, OwnTargetConfig] = Field(default_factory=dict)
    _own_targets: list[Target] = PrivateAttr(default_factory=list)

    @model_validator(mode="after")
    def _has_an_address_to_return_to(self) -> Self:
        if self.oidc and not self.server.url:
            raise ValueError("oidc needs server.url, the address to which the provider sends people back")
        return self

    @model_validator(mode="after")
    def _make_own_targets(self, info: ValidationInfo) -> Self:
        """Here, so that one that can't be made is a broken file like any other."""
        self._own_targets = own_targets(self.targets, (info.context or {}).get("folder") or Path.cwd())
        return self

    @property
    def own_targets(self) -> list[Target]:
        return self._own_targets

    @property
    def plugins(self) -> list[str]:
        """The names of those in use."""
        return [name for name in type(self).model_fields if name not in Config.model_fields]

    def section(self, plugin: str) -> Any:
        """As if it were empty, when the file doesn't have it."""
        return getattr(self if plugin in self.plugins else parse(config_model((plugin,)), {}), plugin)

    def build_policy(self) -> Policy:
        return Policy(self.policy, self.agents)

    def __getattr__(self, name: str) -> Any:
        return self.section(name) if name in installed() else super().__getattr__(name)  # type: ignore[misc]


@cache
def config_model(plugins: tuple[str, ...]) -> type[Config]:
    sections: dict[str, Any] = {
        name: (plugin_class(name).settings_type, Field(default_factory=dict, validate_default=True)) for name in plugins
    }
    return create_model("Config", __base__=Config, **sections)


def load_config(path: Path | None, copy: Path | None = None) -> Config:
    """`copy` is read in the file's place."""

    def model_for(file: Mapping[str, object]) -> type[Config]:
        return config_model(tuple(name for name in sorted(installed()) if name in file or name in ON_BY_DEFAULT))

    if path is None:
        return parse(model_for({}), {})
    return read_toml(model_for, path, "Configuration", lambda _: read_text(copy or path))
