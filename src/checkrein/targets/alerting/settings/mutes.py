"""Mutes: their image and their tools."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import Field, StringConstraints

from checkrein.changes.compare import ChangedSince
from checkrein.errors import BadInput, Refused
from checkrein.journal.records import Json, Shape
from checkrein.targets.alerting.fields import ById, Deletion, LabelName, OneLine, Text, Time, WithDryRun, optional
from checkrein.targets.alerting.ids import new_id
from checkrein.targets.alerting.matching import CONDITIONS, Matcher, match_summary
from checkrein.targets.alerting.settings.base import Edit, SettingType, WriteTool, given_fields
from checkrein.targets.alerting.settings.storage import Settings
from checkrein.targets.alerting.settings.summaries import mute_edit
from checkrein.times import format_time, parse_time
from checkrein.validation import StrictModel

Patterns = Annotated[dict[LabelName, Annotated[str, StringConstraints(max_length=1000)]], Field(max_length=32)]


class _Fields(StrictModel):
    server_name: OneLine | None = optional("The alert's whole `server` label or, without one, the host of `instance`.")
    metric_name: OneLine | None = optional("The alert's whole `alertname` label.")
    patterns: Patterns | None = optional("Label names, each with text that the label's value must contain.")
    enabled: bool = optional("A disabled mute catches nothing. A new mute is enabled unless this is false.")
    expires_at_utc: Time | None = optional("When the mute ends, such as 2030-01-31T09:00:00Z. Null means never.")
    reason: Text | None = optional("Why these alerts don't need a person.")


class _Create(WithDryRun, _Fields):
    pass


class _Update(WithDryRun, _Fields, ById):
    pass


class Mutes(SettingType):
    shape = Shape(
        "mute",
        key=("id",),
        fields=("id", *_Fields.model_fields, "created_at_utc", "match_summary"),
        ignored=("id", "created_at_utc", "match_summary"),
    )
    volatile = ("id", "created_at_utc")
    image_name = "mute_rule"
    read_tool = "get_mute_rules"
    read_description = "List the mutes, oldest first, with those that are disabled or have expired."

    def write_tools(self) -> Sequence[WriteTool]:
        create = (
            "Mute the alerts that match all the given fields, in any letter case. There are no wildcards or regular "
            "expressions. Give at least one of server_name, metric_name and patterns; keep the mute narrow, and "
            "prefer one that expires. With dry_run, it says which firing alerts the mute would catch."
        )
        if protected := [f"{name}={one}" for name, values in self._config.protected_labels.items() for one in values]:
            create += f" No mute catches an alert labelled {' or '.join(protected)}."
        if self._config.longest_mute_hours:
            create += f" It must expire within {self._config.longest_mute_hours:g} hours."
        update = "Change the given fields of a mute, and leave the others. Null clears a field."
        return [
            WriteTool("create_mute_rule", create, _Create, self._create),
            WriteTool("update_mute_rule", update, _Update, self._update),
            WriteTool(
                "delete_mute_rule", "Delete a mute, so that its alerts reach people again.", Deletion, self._delete
            ),
        ]

    def label(self, image: Json) -> str:
        return f"the mute where {image['match_summary']}"

    def describe_update(self, before: Json, after: Json, changed: Sequence[str]) -> str:
        return mute_edit(before, after, changed, self.label(after))

    def identity(self, image: Json) -> object:
        matcher = Matcher.of(image)
        return [matcher.server, matcher.metric, matcher.patterns, image["enabled"], image["expires_at_utc"]]

    def completed(self, settings: Settings, image: Json, current: Json | None) -> Json:
        # Only a merge can get here so: one person's edit removed a condition, and undo would remove the other.
        if not (image["server_name"] or image["metric_name"] or image["patterns"]):
            raise Refused("constraint", "The mute would be left with no condition, and would match every alert.")
        return image | {"match_summary": match_summary(image)}

    def check_return(self, settings: Settings, image: Json) -> None:
        if twin := settings.alike(self, image, since_deleted=True):
            who = " and ".join(settings.editors(self, self.key(twin), CONDITIONS))
            raise ChangedSince(
                f"Since then, {who} made {self.label(twin)} again, as {twin['id']}. "
                "Nothing was touched, since there would be two of them."
            )

    def _create(self, settings: Settings, arguments: _Fields) -> Edit:
        blank = dict.fromkeys(self.shape.fields)
        blank |= {"id": new_id(), "enabled": True, "created_at_utc": format_time(settings.now)}
        image = _edited(settings, blank, arguments)
        if existing := settings.alike(self, image):
            return Edit(existing, existing, already_exists=True)
        self._check_length(image, settings.now)
        return Edit(None, image)

    def _update(self, settings: Settings, arguments: _Update) -> Edit:
        current = self.require(settings, arguments.id)
        image = _edited(settings, current, arguments)
        if image["enabled"]:  # One from before the limit can still be disabled.
            self._check_length(image, settings.now)
        return Edit(current, image)

    def _delete(self, settings: Settings, arguments: ById) -> Edit:
        return Edit(self.require(settings, arguments.id), None)

    def _check_length(self, image: Json, now: datetime) -> None:
        if hours := self._config.longest_mute_hours:
            latest, expiry = now + timedelta(hours=hours), image["expires_at_utc"]
            if expiry is None or parse_time(expiry) > latest:
                raise BadInput(
                    f"A mute may last up to {hours:g} hours. Give an expires_at_utc no later than "
                    f"{format_time(latest.replace(microsecond=0))}."
                )


def _edited(settings: Settings, current: Json, arguments: _Fields) -> Json:
    image = current | given_fields(arguments)
    image["patterns"] = image["patterns"] or {}
    conditions = {name: image[name] for name in ("server_name", "metric_name") if image[name] is not None}
    conditions |= {f"patterns.{label}": text for label, text in image["patterns"].items()}
    blank = [name for name, text in conditions.items() if not text.strip()]
    if len(blank) == len(conditions):
        raise Refused(
            "too_broad",
            "This mute would match every alert. Narrow it with server_name, metric_name or a pattern that isn't blank.",
        )
    if blank:
        # Dropping the condition would quietly mute more than was asked for.
        raise BadInput(f"{blank[0]} is blank. Give it a value, or leave it out.")
    expiry = image["expires_at_utc"]
    if expiry not in (None, current["expires_at_utc"]) and parse_time(expiry) <= settings.now:
        now = format_time(settings.now.replace(microsecond=0))
        raise BadInput(f"expires_at_utc is in the past; it is now {now}. To end a mute, disable or delete it.")
    return image
