"""Targets of a user's own, named under `[targets.NAME]`."""

import pkgutil
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from checkrein.app.plugins import plugin_classes
from checkrein.changes.target import Target
from checkrein.errors import BadInput, CheckreinError
from checkrein.validation import StrictModel


class OwnTargetConfig(StrictModel):
    factory: str
    """`module:name` of a target, or of a callable that makes one when given the name, `settings` and the folder."""
    settings: dict[str, Any] = Field(default_factory=dict)

    @field_validator("factory")
    @classmethod
    def _names_a_callable(cls, factory: str) -> str:
        if not re.fullmatch(r"[\w.]+:[\w.]+", factory):
            raise ValueError("must be module:callable, such as flag_files:FlagFiles")
        return factory


def own_targets(configs: Mapping[str, OwnTargetConfig], folder: Path) -> list[Target]:
    targets = []
    taken = {one for name, plugin in (plugin_classes() if configs else ()) for one in (name, *plugin.reserved_names)}
    reserved = set(taken)
    for name, config in configs.items():
        try:
            # Undo finds a change's target by name, so two with one name would be handed each other's records.
            if name in reserved or ":" in name:
                raise BadInput("that name is taken by a plug-in, as is any with a colon.")
            target = _made(name, config, folder)
            tools = {tool.name for tool in target.tools()}
            if clash := tools & taken:
                raise BadInput(f"another target has a tool named {min(clash)}.")
        except CheckreinError as error:
            raise BadInput(f"targets.{name}: {error.message}") from None
        except Exception as error:  # The code is the user's, and may raise anything.
            advice = " Install it, or put its folder on PYTHONPATH." * isinstance(error, ModuleNotFoundError)
            problem = f"{config.factory} failed with {type(error).__name__}: {error}.{advice}"
            raise BadInput(f"targets.{name}: {problem}") from error
        targets.append(target)
        taken |= tools
    return targets


def _made(name: str, config: OwnTargetConfig, folder: Path) -> Target:
    named = pkgutil.resolve_name(config.factory)
    target = named if isinstance(named, Target) else named(name, config.settings, folder)
    if not isinstance(target, Target):
        raise BadInput(f"{config.factory} must return a Target.")
    if getattr(target, "name", None) != name:
        raise BadInput(f"its target's name must be {name!r}, as its section is.")
    if not isinstance(getattr(target, "local", None), bool):
        raise BadInput("its target must set local, to False unless it lives in the store.")
    return target
