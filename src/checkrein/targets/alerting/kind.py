"""What each kind of alert setting defines, once, for its tools and for undo."""

import hashlib
import secrets
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import msgspec
from pydantic import BaseModel

from checkrein.journal.records import Json, Key, Shape
from checkrein.targets.alerting.config import AlertingConfig

if TYPE_CHECKING:
    from checkrein.targets.alerting.settings import Settings

TURNED_OFF = "off:"


@dataclass(frozen=True, slots=True)
class Edit:
    before: Json | None
    after: Json | None
    already_exists: bool = False


@dataclass(frozen=True, slots=True)
class WriteTool:
    name: str
    description: str
    arguments: type[BaseModel]
    plan: Callable[["Settings", Any], Edit]


class Kind(ABC):
    shape: Shape
    volatile: tuple[str, ...] = ()
    """The fields that Checkrein makes up as it writes, so that no preview can show them."""
    image_name: str
    """The image's name in a write tool's answer. A read tool lists its plural."""
    read_tool: str
    read_description: str

    def __init__(self, config: AlertingConfig) -> None:
        self._config = config

    @abstractmethod
    def write_tools(self) -> Sequence[WriteTool]: ...

    @abstractmethod
    def label(self, image: Json) -> str:
        """What to call one of these in a sentence."""

    @abstractmethod
    def identity(self, image: Json) -> object:
        """What two settings share if one repeats the other."""

    def row_id(self, key: Key) -> str:
        return str(key[0])

    def key(self, image: Json) -> Key:
        return tuple(image[name] for name in self.shape.key)

    def completed(self, settings: "Settings", image: Json, current: Json | None) -> Json:
        """`image` as it will be stored over `current`, by a tool or by undo. May refuse."""
        return image

    def summary(self, edit: Edit, changed: Sequence[str]) -> str:
        label = self.label(edit.after or edit.before or {})
        if not changed:
            return f"{'Already had' if edit.already_exists else 'No change to'} {label}"
        if edit.before is None or edit.after is None:
            return f"{'Created' if edit.before is None else 'Deleted'} {label}"
        if list(changed) == ["enabled"]:
            return f"{'Enabled' if edit.after['enabled'] else 'Disabled'} {label}"
        return f"Changed {', '.join(changed)} of {label}"

    def listed(self, images: list[Json]) -> Json:
        return {f"{self.image_name}s": images}


def subject_of(row_id: str, after: Json | None) -> str:
    """A change's subject. One that disables or deletes a mute isn't behind whatever that mute catches later."""
    return row_id if after and after.get("enabled", True) else f"{TURNED_OFF}{row_id}"


def new_id() -> str:
    """Sorts by creation, and is never used again, so that undo can put a deleted setting back under its own id."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(3)}"


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:32]


def given_fields(arguments: BaseModel) -> Json:
    """The fields that an update names, whole."""
    return arguments.model_dump(include=arguments.model_fields_set - {"id", "dry_run"}, by_alias=True)
