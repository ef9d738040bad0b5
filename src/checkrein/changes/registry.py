"""The targets that this process has, found by name or by tool."""

import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from checkrein.changes.gate.request import with_gate_arguments
from checkrein.changes.target import Target, Tool, ToolSource
from checkrein.errors import BadInput, NotFound
from checkrein.journal.records import Json

NOT_CONFIGURED = "isn't configured. Check that --config or CHECKREIN_CONFIG names the file that has it."
"""Ends a sentence about a target or a tool that the journal knows and this process doesn't."""


class Registry:
    """Tools are found as agents see them, unless `for_agents` is turned off."""

    def __init__(self, sources: Iterable[ToolSource], load: Callable[[str], Iterable[Target]] = lambda _: ()) -> None:
        """`load` is asked once about a target that isn't among `sources`: it may need no configuration."""
        self._load, self._loading, self._asked = load, threading.Lock(), set[str]()
        self._sources: list[ToolSource] = []
        self._targets: dict[str, Target] = {}
        self._tools: dict[str, tuple[ToolSource, Tool]] = {}
        for source in sources:
            self.add(source)

    def add(self, source: ToolSource) -> None:
        tools = {tool.name: (source, with_gate_arguments(tool) if tool.writes else tool) for tool in source.tools()}
        if clash := tools.keys() & self._tools.keys():
            raise BadInput(f"Two targets have a tool named {min(clash)}.")
        if isinstance(source, Target):
            if source.name in self._targets:
                raise BadInput(f"Two targets are named {source.name}, so undo couldn't tell their changes apart.")
            self._targets = self._targets | {source.name: source}
        # Replaced, not changed, since other threads may be reading them.
        self._sources, self._tools = [*self._sources, source], self._tools | tools

    def targets(self) -> list[Target]:
        return list(self._targets.values())

    def target(self, name: str) -> Target | None:
        if name not in self._targets:
            with self._loading:
                for target in () if name in self._asked else self._load(name):
                    if target.name not in self._targets:
                        self.add(target)
                self._asked.add(name)
        return self._targets.get(name)

    def tools(self) -> list[Tool]:
        return [tool for source, tool in self._tools.values() if source.offered]

    def tools_like(self, glob: str) -> list[tuple[ToolSource, Tool]]:
        """At least the tools that a name or a glob in the policy may mean."""
        known = [(source, tool) for source, tool in self._tools.values() if source.offered or tool.reserved]
        return known + [(source, tool) for source in self._sources if (tool := source.unlisted_tool(glob))]

    def tool_of(self, target: Target, tool_name: str) -> Tool | None:
        """A target's write tool, though it may be one that the target lists only once it is connected."""
        source, tool = self._find(tool_name, for_agents=False)
        return tool if source is target and tool and tool.writes else target.unlisted_tool(tool_name)

    def kinds(self) -> list[str]:
        return sorted({kind for source in self._sources for kind in source.kinds()})

    def own_files(self) -> list[Path]:
        return [file for target in self._targets.values() for file in target.own_files()]

    def has_tool(self, tool_name: str) -> bool:
        return self._find(tool_name, for_agents=True)[1] is not None

    def schema_of(self, tool_name: str) -> Json:
        return self._tools[tool_name][1].input_schema

    def reader(self, tool_name: str, *, for_agents: bool = True) -> ToolSource | None:
        source, tool = self._find(tool_name, for_agents=for_agents)
        return None if tool is None or tool.writes else source

    def writer(self, tool_name: str, *, for_agents: bool = True) -> tuple[Target, Tool]:
        source, tool = self._find(tool_name, for_agents=for_agents)
        if not isinstance(source, Target) or tool is None or not tool.writes:
            raise NotFound(f"There is no tool named {tool_name[:200]!r}. List the tools, and use one of those.")
        return source, tool

    def _find(self, tool_name: str, *, for_agents: bool) -> tuple[ToolSource | None, Tool | None]:
        source, tool = self._tools.get(tool_name, (None, None))
        return (source, tool) if source and (source.offered or not for_agents) else (None, None)
