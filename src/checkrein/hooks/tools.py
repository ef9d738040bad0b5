"""`shell` and `edit`: what policy and the list call a coding agent's calls, whatever its client calls them."""

from pathlib import Path

from checkrein.changes.target import Tool
from checkrein.journal.records import Json
from checkrein.redaction import excerpt

ONLY_THE_WORKSPACE = "Undo covers only the workspace."
"""A change's message says this if a person was asked about it, since it may have reached further."""


def _tool(name: str, description: str, *arguments: str) -> Tool:
    properties = {argument: {"type": "string"} for argument in (*arguments, "workspace")}
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    return Tool(name, description, schema, kind="file", key_fields=("workspace", "path"))


TOOLS = {
    "shell": _tool("shell", "A coding agent's shell command.", "command", "cwd"),
    "edit": _tool("edit", "A write by a coding agent's own file tool.", "path", "removes", "digest"),
}


def paths_of(arguments: Json) -> list[Path]:
    named = arguments.get("path", [])
    return [Path(arguments.get("workspace", ""), str(path)) for path in (named if isinstance(named, list) else [named])]


def from_workspace(path: Path, workspace: Path) -> str:
    return str(path.relative_to(workspace) if path.is_relative_to(workspace) else path)


def summary_of(tool: str, arguments: Json) -> str:
    if tool == "shell":
        return "$ " + " ".join(excerpt(arguments["command"], 200).split())
    names = (from_workspace(path, Path(arguments["workspace"])) for path in paths_of(arguments))
    return excerpt(f"Edit {', '.join(names)}", 200)
