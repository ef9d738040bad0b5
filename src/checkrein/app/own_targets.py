"""Targets of a user's own, named under `[targets.NAME]`."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field

from checkrein.changes.target import Target
from checkrein.errors import BadInput
from checkrein.validation import StrictModel


class OwnTargetConfig(StrictModel):
    factory: str = Field(pattern=r"^[\w.]+:[\w.]+$")
    """`module:callable`. It is given the section's name, its `settings` and the configuration's folder."""
    settings: dict[str, Any] = Field(default_factory=dict)


def own_targets(configs: Mapping[str, OwnTargetConfig], folder: Path) -> list[Target]:
    return [_made(name, config, folder) for name, config in configs.items()]


def _made(name: str, config: OwnTargetConfig, folder: Path) -> Target:
    try:
        target = pkgutil.resolve_name(config.factory)(name, config.settings, folder)
    except BadInput as error:
        raise BadInput(f"targets.{name}: {error.message}") from None
    except Exception as error:  # The code is the user's, and may raise anything.
        raise BadInput(f"targets.{name}: {config.factory} failed with {type(error).__name__}: {error}.") from error
    if not isinstance(target, Target):
        raise BadInput(f"targets.{name}: {config.factory} must return a Target.")
    return target
