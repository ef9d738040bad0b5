"""Reads arguments as a client meant them, where the tool's schema leaves no doubt.

Clients send objects, numbers and booleans as JSON text, and null for what they leave out.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from checkrein.journal.records import Json

# Python takes any character between a date and a time, so it would read 2030-01-31+02:00 as two in the morning.
_HAS_A_TIME = re.compile(r"\d[Tt ]\d\d:")
_TYPES_OF = {
    str: {"string"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    list: {"array"},
    dict: {"object"},
    type(None): {"null"},
}


def coerced(arguments: Json, schema: Json) -> Json:
    """What can't be read that way is left as it is, for the tool to refuse in its own words."""
    properties, required = schema.get("properties") or {}, schema.get("required") or ()
    return {
        name: _coerced(
            value,
            properties.get(name, schema.get("additionalProperties")),
            is_utc=name in properties and name.endswith("_utc"),  # A key that the caller chose is data, not a field.
        )
        for name, value in arguments.items()
        if value is not None or name in required or _fitting(None, properties.get(name))
    }


def _coerced(value: Any, schema: object, *, is_utc: bool) -> Any:
    fitting = _fitting(value, schema)
    if isinstance(value, str) and not fitting:
        with suppress(msgspec.DecodeError, RecursionError):
            if (decoded := msgspec.json.decode(value)) is not None and (fitting := _fitting(decoded, schema)):
                value = decoded
    if len(fitting) != 1 or not fitting[0]:
        return value
    if isinstance(value, dict):
        return coerced(value, fitting[0])
    if isinstance(value, list):
        return [_coerced(item, fitting[0].get("items"), is_utc=is_utc) for item in value]
    return _in_utc(value) if isinstance(value, str) and is_utc else value


def _fitting(value: Any, schema: object) -> list[Json]:
    """The schema's alternatives that allow this value's type."""

    def fits(alternative: Json) -> bool:
        allowed = alternative.get("type")
        names = [allowed] if isinstance(allowed, str) else allowed
        return names is None or not _TYPES_OF.get(type(value), set()).isdisjoint(names)

    return list(filter(fits, _alternatives(schema)))


def _alternatives(schema: object) -> Iterator[Json]:
    if not isinstance(schema, dict):
        yield {}
    elif listed := schema.get("anyOf") or schema.get("oneOf"):
        yield from (alternative for one in listed for alternative in _alternatives(one))
    else:
        yield schema


def _in_utc(text: str) -> str:
    with suppress(ValueError):
        if _HAS_A_TIME.search(text) and (moment := datetime.fromisoformat(text.strip().upper())).tzinfo is None:
            return f"{moment.isoformat()}Z"
    return text
