"""The `[alerting]` section of the configuration."""

from typing import Self

from pydantic import Field, model_validator

from checkrein.validation import StrictModel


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
