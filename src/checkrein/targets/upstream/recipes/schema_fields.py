"""Flattens a JSON schema, or a call's arguments, into fields with dotted names."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote

from checkrein.journal.records import Json

DEEPEST = 8
TYPE_NAMES = {str: "string", bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}

_MOST_PARTS = 5000


@dataclass(frozen=True, slots=True)
class Field:
    types: frozenset[str] = frozenset()
    """Names of types, or single values in JSON. Empty for a field that takes anything."""
    default: str | None = None
    """In JSON, unless it is false, zero or empty, which is taken to mean that leaving it out does nothing."""
    required: bool = False

    def takes(self, value: Any) -> bool:
        return not self.types or _type_of(value) in self.types or json.dumps(value) in self.types

    def covers(self, other: "Field") -> bool:
        lacking = other.types - self.types - {"null"}
        return not self.types or all(one not in TYPE_NAMES.values() and self.takes(json.loads(one)) for one in lacking)


Fields = Mapping[str, Field]
"""By dotted name, with `[]` for a list's items: `edits[].oldText`."""


def _type_of(value: Any) -> str:
    return TYPE_NAMES.get(type(value), "null")


def parent_of(name: str) -> str:
    return name[:-2] if name.endswith("[]") else name.rpartition(".")[0]


def last_part(name: str) -> str:
    return unquote(name.rpartition(".")[2])


def _child(parent: str, name: str) -> str:
    return f"{parent}{'.' * bool(parent)}{quote(name, safe='$@', errors='replace').replace('.', '%2E')}"


def named_values(value: Any, name: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    if name:
        yield name, value
    if depth < DEEPEST and isinstance(value, dict):
        for inner, item in value.items():
            yield from named_values(item, _child(name, inner), depth + 1)
    elif depth < DEEPEST and isinstance(value, list):
        for item in value:
            yield from named_values(item, f"{name}[]", depth + 1)


def fields_of(root: Any) -> Fields:
    fields: dict[str, Field] = {}
    parts = [("", root, False, 0)]
    for name, schema, required, depth in parts:
        if depth > DEEPEST or not isinstance(schema, dict):
            continue
        if len(parts) < _MOST_PARTS:  # References can go round in a circle.
            parts += _parts(root, name, schema, depth)
        so_far = fields.get(name, Field())
        default = json.dumps(schema["default"], sort_keys=True) if schema.get("default") else so_far.default
        fields[name] = Field(so_far.types | _types(schema), default, so_far.required or required)
    return {name: field for name, field in fields.items() if name}


def _parts(root: Any, name: str, schema: Json, depth: int) -> Iterator[tuple[str, Any, bool, int]]:
    def given(keyword: str, form: type) -> Any:
        return schema[keyword] if isinstance(schema.get(keyword), form) else form()

    if (reference := given("$ref", str)).startswith("#"):
        found = root
        for step in reference.split("/")[1:]:
            found = found.get(step) if isinstance(found, dict) else None
        yield name, found, False, depth
    for keyword in ("anyOf", "oneOf", "allOf"):
        yield from ((name, alternative, False, depth) for alternative in given(keyword, list))
    for inner, part in given("properties", dict).items():
        yield _child(name, inner), {} if part is True else part, inner in given("required", list), depth + 1
    yield f"{name}[]", schema.get("items") or None, False, depth + 1


def _types(schema: Json) -> set[str]:
    values = [schema["const"]] if "const" in schema else schema.get("enum")
    if isinstance(values, list):
        return {json.dumps(value) for value in values}
    named = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    names = {"number" if name == "integer" else str(name) for name in named}
    return names & {*TYPE_NAMES.values(), "null"}
