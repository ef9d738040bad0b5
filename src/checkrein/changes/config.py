"""The `[changes]` section of the configuration."""

from datetime import timedelta
from typing import Annotated, Self

from pydantic import Field, model_validator

from checkrein.validation import ONE_OR_MORE, StrictModel

MAX_WAIT_SECONDS = 3600


class ChangesConfig(StrictModel):
    undo_window_days: float = Field(default=365, gt=0, le=36500)
    run_gap_minutes: float = Field(default=30, gt=0, le=7 * 24 * 60)
    approval_hours: float = Field(default=24, gt=0, le=365 * 24)
    approval_wait_seconds: float = Field(default=0, ge=0, le=MAX_WAIT_SECONDS)
    """How long a held call over MCP waits for a decision before it answers `held`."""
    lease_seconds: float = Field(default=30, gt=0, le=3600)
    retention_days: float | None = Field(default=None, ge=1, le=36500)
    content_megabytes: float = Field(default=10_000, gt=0, le=1e9)
    self_approval: bool = True
    """Whether the person for whom an agent acts may approve its calls, where no rule says."""
    journal_reads: Annotated[list[str], ONE_OR_MORE] = Field(default_factory=list)
    """Globs for the tools whose reads and dry runs are journaled."""

    @model_validator(mode="after")
    def _keeps_what_can_be_undone(self) -> Self:
        if self.retention_days is not None and self.retention_days < self.undo_window_days:
            raise ValueError(f"retention_days can't be less than undo_window_days, which is {self.undo_window_days:g}")
        return self

    @property
    def undo_window(self) -> timedelta:
        return timedelta(days=self.undo_window_days)

    @property
    def run_gap(self) -> timedelta:
        return timedelta(minutes=self.run_gap_minutes)

    @property
    def approval_lifetime(self) -> timedelta:
        return timedelta(hours=self.approval_hours)

    @property
    def lease(self) -> timedelta:
        return timedelta(seconds=self.lease_seconds)
