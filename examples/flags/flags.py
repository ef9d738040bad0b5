"""Feature flags in a JSON file, as a target. docs/guides/new-target.md explains it."""

import json
from pathlib import Path

from pydantic import BaseModel, Field

from checkrein import FunctionTarget

FILE = Path(__file__).with_name("flags.json")


class Flag(BaseModel):
    enabled: bool
    percent: int = Field(ge=0, le=100)


def read(name: str) -> Flag | None:
    flag = json.loads(FILE.read_bytes()).get(name)
    return flag and Flag(**flag)


def write(name: str, flag: Flag | None) -> None:
    stored = json.loads(FILE.read_bytes()) | {name: flag and flag.model_dump()}
    FILE.write_text(json.dumps({name: flag for name, flag in stored.items() if flag}, indent=2))


flags = FunctionTarget("flags", read, write)


@flags.tool
def get_flag(name: str) -> Flag | None:
    """Read a feature flag."""
    return read(name)


@flags.change
def set_flag(name: str, enabled: bool, percent: int = 100) -> Flag:
    """Create or replace a feature flag. `percent` is the share of users who get it."""
    return Flag(enabled=enabled, percent=percent)


@flags.change
def delete_flag(name: str) -> None:
    """Delete a feature flag."""
