"""What each type of alert setting defines, once, for its tools and for undo."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from checkrein.errors import NotFound
from checkrein.journal.records import Json, Key, Shape
from checkrein.targets.alerting.config import AlertingConfig
from checkrein.targets.alerting.settings.storage import Settings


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
    plan: Callable[[Settings, Any], Edit]


class SettingType(ABC):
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

    def require(self, settings: Settings, id_: str) -> Json:
        image = settings.get(self, (id_,))
        if image is None:
            raise NotFound(f"No {self.image_name} has the id {id_!r}. Call {self.read_tool} for the current ids.")
        return image

    def completed(self, settings: Settings, image: Json, current: Json | None) -> Json:
        """`image` as it will be stored over `current`, by a tool or by undo. May refuse."""
        return image

    def check_return(self, settings: Settings, image: Json) -> None:  # noqa: B027
        """May refuse to have undo or redo put back a setting that is gone."""

    def summary(self, edit: Edit, changed: Sequence[str]) -> str:
        label = self.label(edit.after or edit.before or {})
        if not changed:
            return f"{'Already had' if edit.already_exists else 'No change to'} {label}"
        if edit.before is None or edit.after is None:
            return f"{'Created' if edit.before is None else 'Deleted'} {label}"
        return self.describe_update(edit.before, edit.after, changed)

    def describe_update(self, before: Json, after: Json, changed: Sequence[str]) -> str:
        return f"Changed {', '.join(changed)} of {self.label(after)}"

    def listed(self, images: list[Json]) -> Json:
        return {f"{self.image_name}s": images}


def given_fields(arguments: BaseModel) -> Json:
    """The fields that an update names, whole."""
    return arguments.model_dump(include=arguments.model_fields_set - {"id", "dry_run"}, by_alias=True)
