"""Reads a client's settings, to which the hooks are added."""

import json
from pathlib import Path

import json5

from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.validation import read_text


def read_settings(path: Path) -> str:
    try:
        text = read_text(path) if path.exists() else ""
        text = text if text.strip() else "{}\n"
        hooks = parsed(text).get("hooks", {})
        if not isinstance(hooks, dict):
            raise BadInput("its hooks must be an object.")
    except BadInput as error:
        raise BadInput(f"{path} was left as it is, because {error.message}") from None
    return text


def parsed(text: str) -> Json:
    try:
        try:
            settings = json.loads(text)
        except ValueError:  # Some clients allow comments. This reader is far slower.
            settings = json5.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"it isn't valid JSON: {error}.") from None
    if not isinstance(settings, dict):
        raise BadInput("it must hold a JSON object.")
    return settings
