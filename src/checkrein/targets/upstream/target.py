"""One upstream as a target: its writes are planned, made once and taken back by its recipe."""

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Self

from checkrein.changes.target import Call, Images, Keys, Outcome, Plan, Scope, Target, Tool
from checkrein.errors import NotFound
from checkrein.journal.records import Json, Key, Records, Shape
from checkrein.store.engine import Store
from checkrein.targets.upstream import folders
from checkrein.targets.upstream.changing import restoring
from checkrein.targets.upstream.changing.access import UpstreamAccess
from checkrein.targets.upstream.changing.applying import apply_write
from checkrein.targets.upstream.changing.planning import plan_write
from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.connections.pool import ConnectionPool
from checkrein.targets.upstream.connections.tool_caller import ToolCaller
from checkrein.targets.upstream.recipes.coverage import Coverage, Treatment, presumed_treatment, with_workspace
from checkrein.targets.upstream.recipes.expressions import RecipeFault

PLAIN_CALL = "call"
"""The kind of a change that no recipe describes."""


class Upstream(Target):
    honours_rehearsal = True

    def __init__(self, label: str, config: UpstreamConfig, pool: ConnectionPool, store: Store) -> None:
        self._access = access = UpstreamAccess(label, config, pool, store)
        self.name, self.label, self.prefix = access.target_name, label, access.prefix
        self.offers = config.offers
        self._config, self._recipe, self._folder = config, config.recipes, pool.folder
        keys = (field for kind in self._recipe.kinds.values() for field in kind.key)
        self._key_fields = tuple(dict.fromkeys(["upstream", *keys]))

    def over(self, caller: ToolCaller) -> Self:
        """The same target, reached through one client's connection."""
        bound = copy.copy(self)
        bound._access = self._access.over(caller)
        return bound

    def tools(self) -> Sequence[Tool]:
        """None of its own: the proxy lists them as the upstream does."""
        return ()

    def unlisted_tool(self, glob: str) -> Tool | None:
        start = re.split(r"[*?\[]", glob)[0]
        if not (start.startswith(self.prefix) or (start != glob and self.prefix.startswith(start))):
            return None
        if start != glob:
            return Tool(glob, "", {}, PLAIN_CALL, passed_on=True, key_fields=self._key_fields)
        return self._tool(glob, {}, presumed_treatment(self._config, glob.removeprefix(self.prefix)))

    def kinds(self) -> set[str]:
        return {PLAIN_CALL, *self._recipe.kinds}

    def query(self, call: Call, scope: Scope) -> Json:
        raise NotFound(f"{call.tool} is answered only over MCP.")

    def coverage(self, tools: Mapping[str, Json]) -> Coverage:
        return self._access.coverage(tools)

    def tool_for(self, tools: Mapping[str, Json], call: Call) -> Tool:
        """This call's tool. With some arguments, a recipe may count a write as a read."""
        name = call.tool.removeprefix(self.prefix)
        treatment = self.coverage(tools).treatment(name, call.arguments)
        if treatment.has_recipe and (read_when := self._recipe.tools[name].read_when):
            with suppress(RecipeFault):
                if read_when(args=call.arguments):
                    treatment = Treatment("read", "The recipe's read_when is true of it.")
        return self._tool(call.tool, tools[name]["inputSchema"], treatment)

    def _tool(self, name: str, schema: Json, treatment: Treatment) -> Tool:
        kind = None if treatment.verdict == "read" else PLAIN_CALL
        if treatment.has_recipe:
            kind = self._recipe.kinds_of(name.removeprefix(self.prefix))[0]
        treatment = with_workspace(self._config, self._folder, own_name := name.removeprefix(self.prefix), treatment)
        cannot_undo = treatment.reason if treatment.verdict == "held" else None
        key_fields = self._key_fields
        if self._config.confines(own_name) and not treatment.has_recipe:
            key_fields += ("workspace", "path", "repository", "name")
        return Tool(name, "", schema, kind, passed_on=True, key_fields=key_fields, cannot_undo=cannot_undo)

    def path_bases(self, call: Call) -> Sequence[Path] | None:
        return folders.path_bases(self._config, self._folder, self._access.caller.root_uris)

    def own_files(self) -> Sequence[Path]:
        return [self._recipe.file] if self._recipe.file else []

    def redactor(self, call: Call, preview: Records | None) -> Callable[[str], str] | None:
        credentials = self._access.credentials
        return credentials.hidden if credentials.appear_in(call.arguments) else None

    def plan(self, call: Call, scope: Scope) -> AbstractContextManager[Plan]:
        return plan_write(self._access, call)

    def apply(self, plan: Plan, scope: Scope) -> Outcome:
        return apply_write(self._access, plan)

    def read(self, keys: Keys, scope: Scope) -> Images:
        return restoring.read_images(self._access, keys)

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        return restoring.restore(self._access, expected, wanted, scope)

    def may_overlap(self, shape: Shape, key: Key, other: Key) -> bool:
        return restoring.may_overlap(self._access, shape, key, other)
