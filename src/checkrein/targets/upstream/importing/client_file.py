"""Reads the file in which an MCP client lists its servers."""

import json
from pathlib import Path
from typing import Any

import json5
from pydantic import BaseModel, ConfigDict, Field

from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.validation import read_text

# The lenient parser reads about 100 kB a second, so plain JSON, which may be far larger, doesn't go through it.
_MAX_LENGTH = 50_000_000
_MAX_LENIENT_LENGTH = 200_000


class ClientServer(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    type: str | None = None
    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, str | bool | None] = Field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    disabled: bool = False


def read_servers(path: Path) -> tuple[str, Json, list[str]]:
    """Their form, the servers by name, and the names of those that the project disables."""
    return _servers_in(_parsed(read_text(path, _MAX_LENGTH)))


def project_of(path: Path) -> Path | None:
    """None for a user's own file, which serves whichever project is open."""
    if path.parent.name in (".vscode", ".cursor") and path.parent.parent != Path.home():
        return path.parent.parent
    return path.parent if path.name == ".mcp.json" else None


def _parsed(text: str) -> Any:
    try:
        try:
            return json.loads(text, object_pairs_hook=_without_repeats)
        except ValueError:
            if len(text) > _MAX_LENIENT_LENGTH:
                raise
            return json5.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"it isn't valid JSON: {str(error).replace('<string>:', 'line ')}.") from None


def _without_repeats(pairs: Any) -> Json:
    found: Json = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value and isinstance(value, dict):
            raise BadInput(f"it has two different entries named {name!r}.")
        found[name] = value
    return found


def _servers_in(document: Any) -> tuple[str, Json, list[str]]:
    top = document if isinstance(document, dict) else {}
    settings = top["mcp"] if isinstance(top.get("mcp"), dict) else {}
    # Claude Code keeps a project's private servers in the user's file, under the project's folder.
    project = top["projects"].get(str(Path.cwd())) if isinstance(top.get("projects"), dict) else None
    places = [("mcpServers", top), ("servers", top), ("servers", settings), ("mcpServers", project)]
    found = [(form, place[form]) for form, place in places if isinstance(place, dict) and form in place]
    if not found or not all(isinstance(servers, dict) for _, servers in found):
        raise BadInput('it has no "mcpServers" or "servers" object.')
    disabled = project.get("disabledMcpServers") if isinstance(project, dict) else None
    by_name = {name: server for _, servers in found for name, server in servers.items()}
    return found[0][0], by_name, disabled if isinstance(disabled, list) else []
