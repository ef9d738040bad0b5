"""The configuration file. Each package defines its own section."""

import tomllib
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from checkrein.changes.config import ChangesConfig
from checkrein.changes.notices import NotifyConfig
from checkrein.changes.policy import Limits, Policy, Rule
from checkrein.errors import BadInput
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.sql.config import DatabaseConfig
from checkrein.validation import StrictModel, parse

MAX_CONFIG_LENGTH = 1_000_000


class ServerConfig(StrictModel):
    url: str | None = None
    """The address at which people and agents reach the server, if it isn't the one that it listens on."""
    allowed_hosts: list[str] = Field(default_factory=list)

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

    def build_policy(self) -> Policy:
        return Policy(self.policy, self.agents)


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CONFIG_LENGTH + 1)
        if len(text) > MAX_CONFIG_LENGTH:
            raise BadInput(f"it is longer than {MAX_CONFIG_LENGTH:,} characters.")
        return parse(Config, tomllib.loads(text))
    except OSError as error:
        problem = f"it can't be read: {error.strerror}."
    except UnicodeDecodeError:
        problem = "it isn't UTF-8 text. Save it with that encoding."
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        problem = f"it isn't valid TOML: {error}."
    except BadInput as error:
        problem = error.message
    raise BadInput(f"Configuration {path}: {problem}")
