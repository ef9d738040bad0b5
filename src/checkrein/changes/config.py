"""The `[changes]` section of the configuration."""

from datetime import timedelta

from pydantic import Field

from checkrein.validation import StrictModel


class ChangesConfig(StrictModel):
    undo_window_days: float = Field(default=365, gt=0, le=36500)
    run_gap_minutes: float = Field(default=30, gt=0, le=7 * 24 * 60)
    approval_hours: float = Field(default=24, gt=0, le=365 * 24)
    lease_seconds: float = Field(default=30, gt=0, le=3600)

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
