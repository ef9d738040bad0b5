"""The `[alerting]` section of the configuration."""

import os
import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PlainValidator, ValidationInfo, model_validator

from checkrein.targets.alerting.fields import PlainLabelName
from checkrein.validation import ONE_OR_MORE, StrictModel


def _beside_the_configuration(path: object, info: ValidationInfo) -> Path:
    if not isinstance(path, str) or not path.strip() or "\0" in path:
        raise ValueError("must be a file's path")
    return Path((info.context or {}).get("folder", ""), os.path.expanduser(path))


def _program(name: str, info: ValidationInfo) -> str:
    """A bare name is looked for on PATH."""
    path = _beside_the_configuration(name, info)
    return str(path) if "/" in name else name


def _address(url: str) -> str:
    if not re.fullmatch(r"(?i:https?://[^\s/?#]+[^\s?#]*)|\$\S+", url.strip()):
        raise ValueError("must be an address such as http://localhost:9093, with a path prefix if it has one")
    return url.strip()


_File = Annotated[Path, PlainValidator(_beside_the_configuration)]
_Value = Annotated[str, Field(min_length=1)]
_Values = Annotated[list[_Value], ONE_OR_MORE]


class ServiceConfig(StrictModel):
    """Its text may name environment variables."""

    url: Annotated[str, AfterValidator(_address)]
    username: str | None = None
    password: str | None = None
    bearer_token: str | None = None
    ca_file: _File | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_bare_address(cls, given: Any) -> Any:
        return {"url": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _has_one_credential(self) -> Self:
        if (self.username is None) != (self.password is None):
            raise ValueError("username and password go together")
        if self.username is not None and self.bearer_token is not None:
            raise ValueError("give a username and password or a bearer_token, not both")
        return self


class Threshold(StrictModel):
    default: float
    min: float | None = None
    max: float | None = None

    def allows(self, value: float) -> bool:
        return (self.min is None or value >= self.min) and (self.max is None or value <= self.max)

    def describe_bounds(self) -> str:
        bounds = (("at least", self.min), ("at most", self.max))
        return " and ".join(f"{words} {bound:g}" for words, bound in bounds if bound is not None)

    @model_validator(mode="after")
    def _default_is_within_bounds(self) -> Self:
        if not self.allows(self.default):
            raise ValueError(f"default must be {self.describe_bounds()}")
        return self


class AlertingConfig(StrictModel):
    enabled: bool = True
    """Whether agents are offered the alert tools. People keep the settings and their undo either way."""
    thresholds: dict[str, Threshold] = Field(default_factory=dict)
    alertmanager: ServiceConfig | None = None
    prometheus: ServiceConfig | None = None
    rule_file: _File | None = None
    promtool: Annotated[str, AfterValidator(_program)] | None = None
    """The program that judges rules. Without it, only what every Prometheus from 2.42 on loads is taken."""
    protected_labels: dict[PlainLabelName, _Values] = Field(default_factory=lambda: {"severity": ["critical"]})
    """No mute catches an alert that has one of these values."""
    longest_mute_hours: float | None = Field(default=None, gt=0, le=1_000_000)
    silence_hours: float = Field(default=24, gt=0, le=100_000)
    """The length of the silence for a mute with no expiry. It is renewed halfway."""
    poll_seconds: float = Field(default=5, ge=0.1, le=3600)
    reload_gap_seconds: float = Field(default=10, ge=0, le=3600)
    """Prometheus sends no notifications for a few seconds after a reload, so reloads are kept this far apart."""
    backtest_hours: float = Field(default=24, gt=0, le=24 * 90)
