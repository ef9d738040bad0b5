"""Threshold overrides: their image and their tool."""

from collections.abc import Mapping, Sequence

from pydantic import Field

from checkrein.errors import BadInput
from checkrein.journal.records import Json, Key, Shape
from checkrein.targets.alerting.config import Threshold
from checkrein.targets.alerting.fields import Name, Number, optional
from checkrein.targets.alerting.ids import digest
from checkrein.targets.alerting.settings.base import Edit, SettingType, WriteTool
from checkrein.targets.alerting.settings.storage import Settings
from checkrein.validation import StrictModel


class _Set(StrictModel):
    key: Name = Field(description="Which threshold, such as cpu.")
    server: Name = Field(description="The server that the override is for.")
    database: Name | None = optional("One database on that server. Leave it out for the whole server.")
    value: Number | None = Field(description="The new threshold. Null clears the override.")


class ThresholdOverrides(SettingType):
    shape = Shape(
        "threshold_override",
        key=("key", "server", "database"),
        fields=tuple(_Set.model_fields),
        ignored=("key", "server", "database"),
    )
    image_name = "threshold_override"
    read_tool = "get_alert_threshold_overrides"
    read_description = "List the threshold overrides, beside each configured threshold's default and bounds."

    @property
    def _thresholds(self) -> Mapping[str, Threshold]:
        return self._config.thresholds

    def write_tools(self) -> Sequence[WriteTool]:
        description = "Set or clear the value at which an alert fires, for one server or for one database on it."
        return [WriteTool("set_alert_threshold_override", description, _Set, self._set)]

    def label(self, image: Json) -> str:
        database = "" if image["database"] is None else f"/{image['database']}"
        return f"the {image['key']} threshold on {image['server']}{database}"

    def identity(self, image: Json) -> object:
        return self.key(image)

    def row_id(self, key: Key) -> str:
        # A digest, because a server's name can be a URL with a password.
        return digest(key)

    def summary(self, edit: Edit, changed: Sequence[str]) -> str:
        before, after = edit.before, edit.after
        if after is None:
            return f"Cleared {self.label(before)}, which was {before['value']}" if before else "No override to clear"
        if not changed:
            return f"Left {self.label(after)} at {after['value']}"
        was = f" from {before['value']}" if before else ""
        return f"Set {self.label(after)}{was} to {after['value']}"

    def listed(self, images: list[Json]) -> Json:
        images.sort(key=lambda image: [part or "" for part in self.key(image)])
        return super().listed(images) | {"thresholds": {key: t.model_dump() for key, t in self._thresholds.items()}}

    def _set(self, settings: Settings, arguments: _Set) -> Edit:
        image = dict(arguments)
        current = settings.get(self, self.key(image))
        # An override can be cleared even after its threshold has left the configuration.
        if self._thresholds and not (current and arguments.value is None):
            threshold = self._thresholds.get(arguments.key)
            if threshold is None:
                raise BadInput(f"key must be one of {', '.join(self._thresholds)}, not {arguments.key!r}.")
            if arguments.value is not None and not threshold.allows(arguments.value):
                raise BadInput(f"value must be {threshold.describe_bounds()} for {arguments.key}.")
        return Edit(current, None if arguments.value is None else image)
