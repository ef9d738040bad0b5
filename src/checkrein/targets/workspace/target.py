"""Judges a coding agent's calls. The agent makes them itself, and `WorkspaceRecords` takes them back."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from checkrein.changes.change import find_change
from checkrein.changes.target import Call, Images, Part, Plan, Scope, Target, Tool
from checkrein.content.content import Content
from checkrein.hooks.config import SECTION, HooksConfig
from checkrein.hooks.tools import ONLY_THE_WORKSPACE, TOOLS, summary_of
from checkrein.journal.records import Records
from checkrein.workspaces.restoring.records import WorkspaceRecords


class WorkspaceTarget(WorkspaceRecords, Target):
    name = SECTION
    offered = False
    applied_by_caller = True

    def __init__(self, content: Content, config: HooksConfig) -> None:
        super().__init__(content, config)
        self._overrides = config.rules

    def tools(self) -> Sequence[Tool]:
        """None that MCP clients could call, which leaves the names `shell` and `edit` free for other targets."""
        return ()

    def unlisted_tool(self, glob: str) -> Tool | None:
        fitting = [tool for name, tool in TOOLS.items() if fnmatchcase(name, glob)]
        properties = {name: kind for tool in fitting for name, kind in tool.input_schema["properties"].items()}
        return (
            replace(fitting[0], input_schema=fitting[0].input_schema | {"properties": properties}) if fitting else None
        )

    def kinds(self) -> set[str]:
        return {tool.kind for tool in TOOLS.values() if tool.kind}

    @contextmanager
    def plan(self, call: Call, scope: Scope) -> Iterator[Plan]:
        yield Plan(call, summary_of(call.tool, call.arguments))

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        with self._content.store.read() as transaction:
            message = find_change(transaction, str(scope.change_id)).message if scope.change_id else None
        records = super().restore(expected, wanted, scope)
        if ONLY_THE_WORKSPACE in (message or ""):
            scope.leftovers.append("Whatever the call did outside the workspace stays as it is.")
        return records

    def path_bases(self, call: Call) -> Sequence[Path] | None:
        return [Path(str(call.arguments.get("workspace", Path.cwd())))] if call.tool == "edit" else None

    def parts(self, call: Call, own_files: Sequence[Path]) -> Sequence[Part]:
        from checkrein.targets.workspace.parts import parts_of

        return parts_of(call, own_files, self._overrides)
