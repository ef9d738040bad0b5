"""A model's values as JSON that is the same in every process, and that gives the same values back."""

import base64
import json
import math
from typing import Any

from pydantic import SecretBytes, SecretStr
from pydantic_core import to_jsonable_python

SECRET_TYPES = (SecretStr, SecretBytes)
_BYTES = "$base64"


def as_json(value: Any) -> Any:
    """Pydantic's own JSON has stars for a secret, null for infinity, a set in any order, and no binary data."""
    if isinstance(value, SECRET_TYPES):
        return as_json(value.get_secret_value())
    if isinstance(value, dict):
        return to_jsonable_python({name: as_json(inner) for name, inner in value.items()})
    if isinstance(value, list | tuple):
        return [as_json(inner) for inner in value]
    if isinstance(value, set | frozenset):
        return sorted(map(as_json, value), key=json.dumps)
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, bytes):
        return {_BYTES: base64.b64encode(value).decode()}
    return to_jsonable_python(value)


def from_json(value: Any) -> Any:
    """As far as pydantic needs: it makes everything but bytes from their JSON."""
    if isinstance(value, list):
        return [from_json(inner) for inner in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {_BYTES}:
        return base64.b64decode(value[_BYTES])
    return {name: from_json(inner) for name, inner in value.items()}
