"""The targets that this process has, found by name or by tool."""

from collections.abc import Iterable

from checkrein.changes.gate.request import with_gate_arguments
from checkrein.changes.target import Target, Tool, ToolSource
from checkrein.errors import NotFound


class Registry:
    def __init__(self, sources: Iterable[ToolSource] = ()) -> None:
        self._sources = list(sources)
        self._targets = {source.name: source for source in self._sources if isinstance(source, Target)}
        self._tools: dict[str, tuple[ToolSource, Tool]] = {}
        for source in self._sources:
            for tool in source.tools():
                if tool.name in self._tools:
                    raise ValueError(f"Two targets have a tool named {tool.name}.")
                self._tools[tool.name] = (source, with_gate_arguments(tool) if tool.writes else tool)

    def tools(self) -> list[Tool]:
        """As agents see them."""
        return [tool for _, tool in self._tools.values()]

    def tools_like(self, glob: str) -> list[Tool]:
        return self.tools() + [tool for source in self._sources if (tool := source.presume(glob))]

    def kinds(self) -> list[str]:
        return sorted({kind for source in self._sources for kind in source.kinds()})

    def has_tool(self, tool_name: str) -> bool:
        return tool_name in self._tools

    def target(self, name: str) -> Target | None:
        return self._targets.get(name)

    def reader(self, tool_name: str) -> ToolSource | None:
        source, tool = self._tools.get(tool_name, (None, None))
        return None if tool is None or tool.writes else source

    def has_writer(self, tool_name: str) -> bool:
        return tool_name in self._tools and self._tools[tool_name][1].writes

    def writer(self, tool_name: str) -> tuple[Target, Tool]:
        source, tool = self._tools.get(tool_name, (None, None))
        if not isinstance(source, Target) or tool is None or not tool.writes:
            raise NotFound(f"There is no tool named {tool_name[:200]!r}. List the tools, and use one of those.")
        return source, tool
