"""Refuses a person's edit that was written against a setting that has changed since they saw it."""

from checkrein.changes.compare import ChangedSince
from checkrein.changes.target import Scope
from checkrein.errors import BadInput, Refused
from checkrein.journal.records import Json
from checkrein.journal.sealing import masked_field, to_json
from checkrein.redaction import mask
from checkrein.targets.alerting.settings.base import Edit, SettingType
from checkrein.targets.alerting.settings.storage import Settings
from checkrein.text import shortened

EXPECTED = "expected"
"""A person's extra argument: fields as they saw them, or null if they mean to make a new setting."""


def without_expectation(arguments: Json, scope: Scope) -> Json:
    """From an agent it is an unknown argument, like any other."""
    is_person = scope.actor.startswith("person:")
    return {name: value for name, value in arguments.items() if not (is_person and name == EXPECTED)}


def require_as_expected(kind: SettingType, settings: Settings, edit: Edit, expected: object) -> None:
    current = edit.before
    if expected is None:
        if current is not None:
            raise Refused("already_exists", f"There is already {_described(kind, current)}. Edit that one instead.")
        return
    if not isinstance(expected, dict) or not expected.keys() <= set(kind.shape.fields):
        raise BadInput(f"{EXPECTED} must be null, or an object with some of: {', '.join(kind.shape.fields)}.")
    if current is None:
        raise ChangedSince("Since you saw it, someone has deleted this setting. Nothing was touched.")
    if stale := [name for name in expected if name not in kind.shape.ignored and expected[name] != current[name]]:
        who = " and ".join(settings.editors(kind, kind.key(current), stale))
        raise ChangedSince(
            f"Since you saw it, {who} changed {mask(kind.label(current))}, which now has {_fields(current, stale)}. "
            "Nothing was touched, so that work is kept. Start again from what is there now."
        )


def _described(kind: SettingType, image: Json) -> str:
    names = [name for name in kind.shape.fields if name not in kind.shape.ignored and image[name] not in (None, {})]
    return f"{mask(kind.label(image))}, with {_fields(image, names)}"


def _fields(image: Json, names: list[str]) -> str:
    return ", ".join(f"{name} {shortened(to_json(masked_field(name, image[name])), 500)}" for name in names)
