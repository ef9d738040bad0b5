"""Finds a call's secrets in its arguments, since an action or a refused call has no records to find them in."""

from collections.abc import Collection, Iterator
from typing import Any

from checkrein.journal.concealing import all_of_secret
from checkrein.journal.records import Json


def secrets_given(arguments: Json, schema: Json, secret_fields: Collection[str]) -> Iterator[str]:
    """At any depth: whatever has the name of one of the record's secret fields, or the type `SecretStr`."""
    return _under({*secret_fields, *_typed_as_secret(schema, "")}, arguments)


def _typed_as_secret(schema: Any, name: str) -> Iterator[str]:
    if not isinstance(schema, dict):
        return
    if schema.get("format") == "password":
        yield name
    for inner, part in schema.get("properties", {}).items():
        yield from _typed_as_secret(part, inner)
    for part in (schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())):
        yield from _typed_as_secret(part, name)


def _under(names: Collection[str], value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from all_of_secret(item) if name in names else _under(names, item)
    elif isinstance(value, list):
        for item in value:
            yield from _under(names, item)
