"""A tool's arguments, as a person types them."""

import json
from typing import Any

from checkrein.errors import BadInput


def parse_arguments(arguments: str) -> dict[str, Any]:
    try:
        given = json.loads(arguments)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"ARGUMENTS isn't valid JSON: {error}.") from None
    if not isinstance(given, dict):
        raise BadInput("ARGUMENTS must be a JSON object.")
    return given
