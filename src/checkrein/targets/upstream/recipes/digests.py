"""A digest pins a tool's schemas exactly, for a recipe that is to stop at any change in them."""

import hashlib
from typing import Any

import msgspec

from checkrein.journal.records import Json

_PROSE = ("description", "title", "$schema", "$comment")


def schema_digest(tool: Json) -> str:
    """Rewording a description leaves it as it is."""
    schemas = _without_prose([tool.get("inputSchema"), tool.get("outputSchema")])
    return hashlib.sha256(msgspec.json.encode(schemas, order="sorted")).hexdigest()[:12]


def equivalent_digests(tool: Json) -> set[str]:
    """Whether a server says that it takes no other arguments depends on the schema library that was installed."""
    forms = (tool | {"inputSchema": _reworded(tool.get("inputSchema"), closed=closed)} for closed in (True, False))
    return set(map(schema_digest, [tool, *forms]))


def _reworded(node: Any, *, closed: bool) -> Any:
    if isinstance(node, list):
        return [_reworded(item, closed=closed) for item in node]
    if not isinstance(node, dict):
        return node
    node = {name: _reworded(item, closed=closed) for name, item in node.items()}
    if node.get("type") == "object" and node.get("properties") and node.get("additionalProperties", False) is False:
        node.pop("additionalProperties", None)
        return node | {"additionalProperties": False} if closed else node
    return node


def _without_prose(node: Any) -> Any:
    if isinstance(node, list):
        return [_without_prose(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {name: _without_prose(item) for name, item in node.items() if not (name in _PROSE and isinstance(item, str))}
