"""The configuration file. Each package defines its own section."""

from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from checkrein.app.own_targets import OwnTargetConfig, own_targets
from checkrein.changes.config import ChangesConfig
from checkrein.changes.history.notices import NotifyConfig
from checkrein.changes.policy.rules import Limits, Policy, Rule
from checkrein.changes.target import Target
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.forges.config import ForgeConfig
from checkrein.targets.sql.config import DatabaseConfig
from checkrein.targets.upstream.config import UpstreamConfig, UpstreamName
from checkrein.validation import StrictModel, read_toml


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
    server: ServerConfig = Field(default_factory=ServerConfig)
    changes: ChangesConfig = Field(default_factory=ChangesConfig)
    policy: list[Rule] = Field(default_factory=list)
    agents: dict[str, Limits] = Field(default_factory=dict)
    notify: NotifyConfig = Field(default_factory=NotifyConfig)
    alerting: AlertingConfig = Field(default_factory=AlertingConfig)
    databases: dict[str, DatabaseConfig] = Field(default_factory=dict)
    forges: dict[str, ForgeConfig] = Field(default_factory=dict)
    upstreams: dict[UpstreamName, UpstreamConfig] = Field(default_factory=dict)
    targets: dict[str, OwnTargetConfig] = Field(default_factory=dict)
    _own_targets: list[Target] = PrivateAttr(default_factory=list)

    @model_validator(mode="after")
    def _make_own_targets(self, info: ValidationInfo) -> Self:
        """Here, so that one that can't be made is a broken file like any other."""
        self._own_targets = own_targets(self.targets, (info.context or {}).get("folder") or Path.cwd())
        return self

    @property
    def own_targets(self) -> list[Target]:
        return self._own_targets

    def build_policy(self) -> Policy:
        return Policy(self.policy, self.agents)


def load_config(path: Path | None) -> Config:
    return Config() if path is None else read_toml(Config, path, "Configuration")
