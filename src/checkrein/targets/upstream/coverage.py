"""How each of an upstream's tools is treated: as a read, as a write that a recipe can undo, or as one that waits."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal

import msgspec

from checkrein.journal.records import Json
from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.recipe import Recipe, Touch

_PROSE = ("description", "title", "$schema", "$comment")


@dataclass(frozen=True, slots=True)
class Treatment:
    verdict: Literal["read", "undoable", "held"]
    reason: str
    has_recipe: bool = False


def schema_digest(tool: Json) -> str:
    """Rewording a description leaves it as it is."""
    schemas = _without_prose([tool.get("inputSchema"), tool.get("outputSchema")])
    return hashlib.sha256(msgspec.json.encode(schemas, order="sorted")).hexdigest()[:12]


class Coverage:
    """For one list of tools."""

    def __init__(self, config: UpstreamConfig, tools: Mapping[str, Json]) -> None:
        self._config, self._recipe, self.tools = config, config.recipes, tools
        self._treatments: dict[str, Treatment] = {}

    def treatment(self, name: str) -> Treatment:
        if name not in self._treatments:
            self._treatments[name] = self._decide(name)
        return self._treatments[name]

    def mismatch(self, names: Iterable[str]) -> str | None:
        """Why the recipe can't be relied on for one of these tools, as a sentence."""
        for name in sorted(names):
            if name not in self.tools:
                return f"The recipe needs the tool {name}, which the server doesn't have."
            if name not in self._recipe.schemas:
                return f'The recipe\'s [schemas] lacks the line {name} = "{schema_digest(self.tools[name])}".'
            if schema_digest(self.tools[name]) not in self._recipe.schemas[name]:
                return f"The schema of {name} has changed since the recipe was written."
        return None

    def _misfits(self, name: str) -> Iterator[str]:
        """Where the recipe names arguments that its tools don't take, or leaves out those that they need."""
        for number, touch in enumerate(self._recipe.tools[name].touches):
            expressions = filter(None, (touch.each, touch.key, touch.to, touch.after))
            for unknown in self._unknown(name, {used for one in expressions for used in one.attributes_of("args")}):
                yield f"The recipe's tools.{name}.touches.{number} uses args.{unknown}, which {name} doesn't take."
        for kind in self._recipe.kinds_of(name):
            for field, call in self._recipe.kinds[kind].calls():
                if (given := call.arguments.fields if call.arguments else set()) is not None:
                    for unknown in self._unknown(call.tool, given):
                        yield f"The recipe's kinds.{kind}.{field} passes {unknown}, which {call.tool} doesn't take."
                    for needed in sorted(set(self.tools[call.tool]["inputSchema"].get("required") or ()) - given):
                        yield f"The recipe's kinds.{kind}.{field} lacks {needed}, which {call.tool} requires."

    def _unknown(self, tool: str, arguments: set[str]) -> list[str]:
        schema = self.tools[tool]["inputSchema"]
        is_open = not schema.get("properties") or schema.get("additionalProperties")
        return [] if is_open else sorted(arguments - schema["properties"].keys())

    def _decide(self, name: str) -> Treatment:
        recipe, hinted = self._recipe, (self.tools[name].get("annotations") or {}).get("readOnlyHint") is True
        if any(fnmatchcase(name, glob) for glob in self._config.reads):
            return Treatment("read", "The configuration lists it in reads.")
        if name in recipe.tools:
            needed = {name}.union(*(recipe.kinds[kind].tools for kind in recipe.kinds_of(name)))
            mismatch = self.mismatch([name]) or self.mismatch(needed) or next(self._misfits(name), None)
            return Treatment("held", mismatch) if mismatch else _by_recipe(recipe, name)
        if name in recipe.reads and not self.mismatch([name]):
            return Treatment("read", "The recipe lists it in reads.")
        if hinted and self._config.trust_hints:
            return Treatment("read", "The server calls it read-only, and trust_hints is on.")
        if name in recipe.reads:
            return Treatment("held", self.mismatch([name]) or "")
        hint = " The server calls it read-only, which counts only with trust_hints." if hinted else ""
        return Treatment("held", f"No recipe covers it.{hint}")


def _by_recipe(recipe: Recipe, name: str) -> Treatment:
    def ways_back(touch: Touch) -> list[str]:
        return {"create": ["delete"], "write": ["update", "delete"], "delete": ["create"]}.get(touch.does, [touch.does])

    needs = [(touch.kind, way) for touch in recipe.tools[name].touches for way in ways_back(touch)]
    lacking = [(kind, way) for kind, way in needs if not getattr(recipe.kinds[kind], way)]
    if lacking == needs:
        kind, way = lacking[0]
        what = "what it creates" if way == "delete" else f"a {kind} again"
        return Treatment("held", f"The recipe has no way to {way} {what}.", has_recipe=True)
    exceptions = [
        f"a new {kind}" if way == "delete" else f"a {kind} that it would have to {way}" for kind, way in lacking
    ]
    exceptions += {
        f"a {kind} that can't be written back": None
        for kind, way in needs
        if way in ("create", "update") and recipe.kinds[kind].cannot_restore
    }
    but = f", but not {' or '.join(exceptions)}" if exceptions else ""
    kinds = " and ".join(recipe.kinds_of(name))
    return Treatment("undoable", f"The recipe restores each {kinds} that it touches{but}.", has_recipe=True)


def _without_prose(node: Any) -> Any:
    if isinstance(node, list):
        return [_without_prose(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {name: _without_prose(item) for name, item in node.items() if not (name in _PROSE and isinstance(item, str))}
