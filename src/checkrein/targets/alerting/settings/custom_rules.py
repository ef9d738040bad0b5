"""Custom alert rules: their image and their tools."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from checkrein.errors import Refused
from checkrein.journal.records import Json, Shape
from checkrein.journal.sealing import to_json
from checkrein.redaction import mask
from checkrein.targets.alerting.fields import (
    ById,
    Deletion,
    Duration,
    FilledText,
    Name,
    PlainLabelName,
    Text,
    WithDryRun,
    optional,
)
from checkrein.targets.alerting.ids import new_id
from checkrein.targets.alerting.promql import checked_expression
from checkrein.targets.alerting.promtool import check_with_promtool
from checkrein.targets.alerting.settings.base import Edit, SettingType, WriteTool
from checkrein.targets.alerting.settings.storage import Settings
from checkrein.targets.alerting.settings.summaries import rule_edit
from checkrein.targets.alerting.templates import checked_template
from checkrein.times import format_time
from checkrein.validation import StrictModel, parse

_Templates = Annotated[dict[PlainLabelName, Text], Field(max_length=64)]


class _Definition(StrictModel):
    expr: FilledText = Field(description="The PromQL expression that fires the alert.")
    for_: Duration | None = Field(default=None, alias="for", description="How long it must hold first, such as 5m.")
    labels: _Templates | None = optional("Labels to add to the alert.")
    annotations: _Templates | None = optional("Text for whoever gets the alert, such as a summary.")


class _CommonDefinition(_Definition):
    """What every Prometheus from 2.42 on certainly loads."""

    expr: Annotated[str, AfterValidator(checked_expression)]
    labels: dict[str, Annotated[str, AfterValidator(checked_template)]]
    annotations: dict[str, Annotated[str, AfterValidator(checked_template)]]


class _WithoutPromtool(StrictModel):
    definition: _CommonDefinition


class _Fields(StrictModel):
    name: Name = Field(description="The alert's name, which no other custom rule may have.")
    description: Text | None = optional("What the rule is for.")
    enabled: bool = Field(default=True, description="A disabled rule never fires.")
    definition: _Definition


class _Create(WithDryRun, _Fields):
    pass


class _Update(WithDryRun, ById):
    name: Name = optional("A new name, which no other custom rule may have.")
    description: Text | None = optional("What the rule is for. Null clears it.")
    enabled: bool = optional("A disabled rule never fires.")
    definition: _Definition = optional("Replaces the whole definition.")


class CustomRules(SettingType):
    shape = Shape(
        "custom_rule",
        key=("id",),
        fields=("id", *_Fields.model_fields, "version", "created_at_utc", "updated_at_utc", "updated_by"),
        ignored=("id", "version", "created_at_utc", "updated_at_utc", "updated_by"),
    )
    volatile = ("id", "version", "created_at_utc", "updated_at_utc")
    image_name = "custom_rule"
    read_tool = "get_custom_alert_rules"
    read_description = "List the custom alert rules, oldest first."

    def write_tools(self) -> Sequence[WriteTool]:
        create = "Add an alert rule, under a new name. With dry_run, it says how often it would have fired lately."
        update = "Change the given fields of a custom alert rule, and leave the others."
        return [
            WriteTool("create_custom_alert_rule", create, _Create, self._create),
            WriteTool("update_custom_alert_rule", update, _Update, self._update),
            WriteTool("delete_custom_alert_rule", "Delete a custom alert rule.", Deletion, self._delete),
        ]

    def label(self, image: Json) -> str:
        return f"the rule {to_json(mask(image['name']))}"

    def describe_update(self, before: Json, after: Json, changed: Sequence[str]) -> str:
        return rule_edit(before, after, changed, self.label(before))

    def identity(self, image: Json) -> object:
        return image["name"]

    def completed(self, settings: Settings, image: Json, current: Json | None) -> Json:
        if holder := settings.alike(self, image):
            [namer] = settings.editors(self, self.key(holder), ["name"])
            raise Refused(
                "name_taken",
                f"The name {to_json(mask(image['name']))} is taken by the rule {holder['id']}, named by "
                f"{namer}. Update or rename that rule, or use another name.",
            )
        version = (current or image)["version"] + 1
        return image | {"version": version, "updated_at_utc": format_time(settings.now), "updated_by": settings.actor}

    def _create(self, settings: Settings, arguments: _Create) -> Edit:
        image = dict.fromkeys(self.shape.fields) | self._given(arguments)
        return Edit(
            None,
            image
            | {"id": new_id(), "enabled": arguments.enabled, "version": 0, "created_at_utc": format_time(settings.now)},
        )

    def _update(self, settings: Settings, arguments: _Update) -> Edit:
        current = self.require(settings, arguments.id)
        return Edit(current, current | self._given(arguments))

    def _delete(self, settings: Settings, arguments: ById) -> Edit:
        return Edit(self.require(settings, arguments.id), None)

    def _given(self, arguments: _Create | _Update) -> Json:
        fields = {name: getattr(arguments, name) for name in arguments.model_fields_set - {"dry_run"}}
        if definition := fields.get("definition"):
            fields["definition"] = {
                "expr": definition.expr,
                "for": definition.for_,
                "labels": definition.labels or {},
                "annotations": definition.annotations or {},
            }
            if self._config.promtool:
                check_with_promtool(self._config.promtool, fields["definition"])
            else:
                parse(_WithoutPromtool, {"definition": fields["definition"]})
        return fields
