"""Reads the file in which an MCP client lists its servers."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import json5
import tomlkit
from tomlkit.exceptions import TOMLKitError

from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.validation import MAX_FILE_LENGTH, read_text

ENTRY_NAME = "checkrein"

# The lenient parser reads about 100 kB a second, so plain JSON, which may be far larger, doesn't go through it.
_MAX_LENGTH = 50_000_000
_MAX_LENIENT_LENGTH = 200_000


@dataclass(frozen=True, slots=True)
class ClientFile:
    path: Path
    client: Literal["codex", "gemini", "other"]
    text: str
    document: Json
    places: dict[tuple[str, ...], Json]
    """The tables of servers within the document, each under the keys that lead to it."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """Its errors are clauses, to follow the file's name."""
        if path.suffix.lower() == ".toml":
            document = _parsed_toml(text := read_text(path, MAX_FILE_LENGTH))
            if not isinstance(document.get("mcp_servers"), dict):
                raise BadInput("it has no [mcp_servers] table.")
            return cls(path, "codex", text, document, {("mcp_servers",): document["mcp_servers"]})
        places = _places_in(document := table_at(_parsed_json(text := read_text(path, _MAX_LENGTH))))
        is_gemini = path.absolute().parent.name == ".gemini" or (
            path.name == "settings.json" and "mcpServers" in document
        )
        return cls(path, "gemini" if is_gemini else "other", text, document, places)

    @property
    def form(self) -> str:
        return next(iter(self.places))[-1]

    @property
    def servers(self) -> Json:
        return {name: server for table in self.places.values() for name, server in table.items()}

    @property
    def project(self) -> Path | None:
        """None for a user's own file, which serves whichever project is open."""
        folder = self.path.absolute().parent
        if folder.name in (".vscode", ".cursor", ".codex", ".gemini") and folder.parent != Path.home():
            return folder.parent
        return folder if self.path.name == ".mcp.json" else None


def read_json(path: Path) -> Any:
    return _parsed_json(read_text(path, _MAX_LENGTH))


def _parsed_json(text: str) -> Any:
    try:
        try:
            return json.loads(text, object_pairs_hook=_without_repeats)
        except ValueError:
            if len(text) > _MAX_LENIENT_LENGTH:
                raise
            return json5.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"it isn't valid JSON: {str(error).replace('<string>:', 'line ')}.") from None


def table_at(document: Any, *keys: str) -> Json:
    """Empty if there is none."""
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def _parsed_toml(text: str) -> Json:
    try:
        return tomlkit.parse(text).unwrap()
    except (TOMLKitError, RecursionError) as error:
        raise BadInput(f"it isn't valid TOML: {error}.") from None


def _without_repeats(pairs: Any) -> Json:
    found: Json = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value and isinstance(value, dict):
            raise BadInput(f"it has two different entries named {name!r}.")
        found[name] = value
    return found


def _places_in(document: Json) -> dict[tuple[str, ...], Json]:
    # Claude Code keeps a project's private servers in the user's file, under the project's folder.
    places = [("mcpServers",), ("servers",), ("mcp", "servers"), ("projects", str(Path.cwd()), "mcpServers")]
    found = {keys: outer[keys[-1]] for keys in places if keys[-1] in (outer := table_at(document, *keys[:-1]))}
    if not found or not all(isinstance(servers, dict) for servers in found.values()):
        raise BadInput('it has no "mcpServers" or "servers" object.')
    return found
