"""How each of an upstream's tools is treated: as a read, as a write that a recipe can undo, or as one that waits."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from checkrein.journal.records import Json
from checkrein.targets.upstream.config import UpstreamConfig, matches
from checkrein.targets.upstream.folders import workspaces
from checkrein.targets.upstream.recipes.digests import equivalent_digests
from checkrein.targets.upstream.recipes.expressions import RecipeFault
from checkrein.targets.upstream.recipes.format import Recipe, Touch, is_signature
from checkrein.targets.upstream.recipes.signatures import Signature


@dataclass(frozen=True, slots=True)
class Treatment:
    verdict: Literal["read", "undoable", "held"]
    reason: str
    has_recipe: bool = False
    """The recipe says which records it touches."""
    relies_on_recipe: bool = False


_SOMETIMES_READ = Treatment("read", "The recipe's reads_when says with which arguments. With others, it is held.")
_SOMETIMES_WRITES = Treatment("held", "It only reads with the arguments that the recipe's reads_when names.")


def is_hinted_read(tool: Json) -> bool:
    return (tool.get("annotations") or {}).get("readOnlyHint") is True


@dataclass(frozen=True, slots=True)
class _Fit:
    """How a tool differs from what the recipe was written for, in sentences."""

    arguments: str | None = None
    answer: str | None = None
    signatures: tuple[Signature, Signature] | None = None
    """The recipe's and the server's. None where a digest pins the tool."""


class Coverage:
    """For one list of tools."""

    def __init__(self, config: UpstreamConfig, tools: Mapping[str, Json]) -> None:
        self._config, self._recipe, self.tools = config, config.recipes, tools
        self._treatments: dict[str, Treatment] = {}
        self._fits: dict[str, _Fit] = {}

    def treatment(self, name: str, arguments: Json | None = None) -> Treatment:
        """Of the tool, or with `arguments`, of one call of it."""
        if name not in self._treatments:
            self._treatments[name] = self._decide(name)
        treatment = self._treatments[name]
        if arguments is not None and treatment is _SOMETIMES_READ:
            with suppress(RecipeFault):
                if self._recipe.reads_when[name](args=arguments):
                    return treatment
            return _SOMETIMES_WRITES
        if arguments and treatment.relies_on_recipe and (signatures := self._fit(name).signatures):
            known, now = signatures
            if clause := next(known.unfamiliar(now, arguments, writes=treatment.has_recipe), None):
                return Treatment("held", f"The call has {clause}.")
        return treatment

    def mismatch(self, names: Iterable[str]) -> str | None:
        """Why the recipe can't rely on its own calls of one of these tools, as a sentence."""
        return next(filter(None, (self._fit(name).arguments or self._fit(name).answer for name in sorted(names))), None)

    def schema_line(self, name: str) -> str:
        """What a recipe's `[schemas]` should say of the tool as it is now."""
        return Signature.of(self.tools[name]).text(with_answer=bool(self._recipe.fields_read_by(name)))

    def has_dry_run(self, name: str) -> bool:
        """A server that doesn't know the arguments would pass over them, and write."""
        wanted = self._recipe.tools[name].dry_run
        return bool(wanted) and wanted.keys() <= (self.tools[name]["inputSchema"].get("properties") or {}).keys()

    def _fit(self, name: str) -> _Fit:
        if name not in self._fits:
            self._fits[name] = self._compare(name)
        return self._fits[name]

    def _compare(self, name: str) -> _Fit:
        if name not in self.tools:
            return _Fit(f"The recipe needs the tool {name}, which the server doesn't have.")
        if name not in self._recipe.schemas:
            return _Fit(f"The recipe's [schemas] lacks the line {name} = {json.dumps(self.schema_line(name))}.")
        lines, now = self._recipe.schemas[name], Signature.of(self.tools[name])
        if not equivalent_digests(self.tools[name]).isdisjoint(lines):
            return _Fit()
        changed = f"The schema of {name} has changed since the recipe was written"
        fits = []
        for known in map(Signature.parse, filter(is_signature, lines)):
            clauses = known.changed_arguments(now), known.changed_answer(now, self._recipe.fields_read_by(name))
            arguments, answer = (next((f"{changed}: {clause}." for clause in some), None) for some in clauses)
            fits.append(_Fit(arguments, answer, (known, now)))
        return min(fits, key=lambda fit: (bool(fit.arguments), bool(fit.answer)), default=_Fit(f"{changed}."))

    def _misfits(self, name: str) -> Iterator[str]:
        """Where the recipe names arguments that its tools don't take, or leaves out those that they need."""
        for number, touch in enumerate(self._recipe.tools[name].touches):
            expressions = filter(None, (touch.each, touch.key, touch.to, touch.after))
            for unknown in self._unknown(name, {used for one in expressions for used in one.attributes_of("args")}):
                yield f"The recipe's tools.{name}.touches.{number} uses args.{unknown}, which {name} doesn't take."
        for kind in self._recipe.kinds_of(name):
            for field, call in self._recipe.kinds[kind].calls():
                given = call.arguments.fields if call.arguments else set()
                if given is not None and not self.mismatch([call.tool]):
                    for unknown in self._unknown(call.tool, given):
                        yield f"The recipe's kinds.{kind}.{field} passes {unknown}, which {call.tool} doesn't take."
                    for needed in sorted(set(self.tools[call.tool]["inputSchema"].get("required") or ()) - given):
                        yield f"The recipe's kinds.{kind}.{field} lacks {needed}, which {call.tool} requires."

    def _unknown(self, tool: str, arguments: set[str]) -> list[str]:
        schema = self.tools[tool]["inputSchema"]
        is_open = not schema.get("properties") or schema.get("additionalProperties")
        return [] if is_open else sorted(arguments - schema["properties"].keys())

    def _decide(self, name: str) -> Treatment:
        recipe, hinted = self._recipe, is_hinted_read(self.tools[name])
        if matches(name, self._config.reads):
            return Treatment("read", "The configuration lists it in reads.")
        if name in recipe.tools:
            needed = set[str]().union(*(recipe.kinds[kind].tools for kind in recipe.kinds_of(name)))
            mismatch = self._fit(name).arguments or self.mismatch(needed) or next(self._misfits(name), None)
            return Treatment("held", mismatch) if mismatch else _by_recipe(recipe, name)
        if name in recipe.reads_when:
            return _SOMETIMES_READ
        if name in recipe.reads and recipe.reads_by_name:
            return Treatment("read", "The recipe lists it in reads.")
        if name in recipe.reads and not self._fit(name).arguments:
            return Treatment("read", "The recipe lists it in reads.", relies_on_recipe=True)
        if hinted and self._config.trust_hints:
            return Treatment("read", "The server calls it read-only, and trust_hints is on.")
        if name in recipe.reads:
            return Treatment("held", self._fit(name).arguments or "")
        hint = " The server calls it read-only, which counts only with trust_hints." if hinted else ""
        return Treatment("held", f"No recipe covers it.{hint}")


def presumed_treatment(config: UpstreamConfig, name: str) -> Treatment:
    """Without connecting, so it takes the server to be the one that the recipe was written for."""
    recipe = config.recipes
    if matches(name, config.reads) or (name in recipe.reads and (recipe.reads_by_name or name in recipe.schemas)):
        return Treatment("read", "It is listed in reads.")
    if name in recipe.reads_when:
        return _SOMETIMES_WRITES
    if name not in recipe.tools and name not in recipe.reads:
        return Treatment("held", "No recipe covers it.")
    kinds = recipe.kinds_of(name) if name in recipe.tools else []
    if lacking := {name}.union(*(recipe.kinds[kind].tools for kind in kinds)) - recipe.schemas.keys():
        return Treatment("held", f"The recipe's [schemas] lacks a line for {min(lacking)}.")
    return _by_recipe(recipe, name)


def with_workspace(config: UpstreamConfig, folder: Path, name: str, treatment: Treatment) -> Treatment:
    """How a tool is treated once its workspace is counted in. A call that leaves the workspace is still held."""
    is_vouched_for = treatment.has_recipe or name not in config.recipes.tools or matches(name, config.workspace_tools)
    if treatment.verdict == "read" or not (is_vouched_for and config.confines(name) and workspaces(config, folder)):
        return treatment
    return replace(treatment, verdict="undoable", reason="Its workspace captures what it writes there.")


def _by_recipe(recipe: Recipe, name: str) -> Treatment:
    def ways_back(touch: Touch) -> list[str]:
        return {"create": ["delete"], "write": ["update", "delete"], "delete": ["create"]}.get(touch.does, [touch.does])

    needs = [(touch.kind, way) for touch in recipe.tools[name].touches for way in ways_back(touch)]
    lacking = [(kind, way) for kind, way in needs if not getattr(recipe.kinds[kind], way)]
    if lacking == needs:
        kind, way = lacking[0]
        what = "what it creates" if way == "delete" else f"a {kind} again"
        return Treatment("held", f"The recipe has no way to {way} {what}.", has_recipe=True, relies_on_recipe=True)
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
    return Treatment(
        "undoable", f"The recipe restores each {kinds} that it touches{but}.", has_recipe=True, relies_on_recipe=True
    )
