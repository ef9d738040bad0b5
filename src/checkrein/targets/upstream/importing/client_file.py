"""Reads the file in which an MCP client lists its servers, and replaces them there."""

import json
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count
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
    document: Any
    places: list[tuple[str, Any]]
    """The tables of servers within the document, each with its key."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """Its errors are clauses, to follow the file's name."""
        if path.suffix.lower() == ".toml":
            document = _parsed_toml(read_text(path, MAX_FILE_LENGTH))
            if not isinstance(document.get("mcp_servers"), dict):
                raise BadInput("it has no [mcp_servers] table.")
            return cls(path, "codex", document, [("mcp_servers", document["mcp_servers"])])
        places = _places_in(document := read_json(path))
        is_gemini = path.absolute().parent.name == ".gemini" or (
            path.name == "settings.json" and "mcpServers" in document
        )
        return cls(path, "gemini" if is_gemini else "other", document, places)

    @property
    def form(self) -> str:
        return self.places[0][0]

    @property
    def servers(self) -> Json:
        tables = (table.unwrap() if self.client == "codex" else table for _, table in self.places)
        return {name: server for table in tables for name, server in table.items()}

    @property
    def project(self) -> Path | None:
        """None for a user's own file, which serves whichever project is open."""
        folder = self.path.absolute().parent
        if folder.name in (".vscode", ".cursor", ".codex", ".gemini") and folder.parent != Path.home():
            return folder.parent
        return folder if self.path.name == ".mcp.json" else None

    def text_with(self, entry: Json, replacing: Collection[str]) -> str:
        """The file as it would be with the entry in place of those servers. It changes `document`."""
        if ENTRY_NAME in self.servers and ENTRY_NAME not in replacing:
            advice = "Run this without --edit, and add the new upstreams to that one's configuration."
            raise BadInput(f"{self.path} already has a server named {ENTRY_NAME}. {advice}")
        tables = [table for _, table in self.places if any(name in table for name in replacing)]
        for table in tables:
            for name in [name for name in table if name in replacing]:
                del table[name]
        tables[0][ENTRY_NAME] = entry
        if self.client == "codex":
            return tomlkit.dumps(self.document)
        if isinstance(allowed := table_at(self.document, "mcp").get("allowed"), list):
            allowed.append(ENTRY_NAME)
        return json.dumps(self.document, indent=2, ensure_ascii=False) + "\n"

    def save(self, text: str) -> Path:
        """Returns the backup, which never replaces an earlier one."""
        names = (f"{self.path.name}.before-checkrein{f'-{number}' * (number > 1)}" for number in count(1))
        backup = next(path for path in map(self.path.with_name, names) if not path.exists())
        backup.touch(mode=0o600, exist_ok=False)
        shutil.copy2(self.path, backup)
        self.path.write_text(text, encoding="utf-8", errors="backslashreplace")
        return backup


def read_json(path: Path) -> Any:
    text = read_text(path, _MAX_LENGTH)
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


def _parsed_toml(text: str) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(text)
    except (TOMLKitError, RecursionError) as error:
        raise BadInput(f"it isn't valid TOML: {error}.") from None


def _without_repeats(pairs: Any) -> Json:
    found: Json = {}
    for name, value in pairs:
        if found.setdefault(name, value) != value and isinstance(value, dict):
            raise BadInput(f"it has two different entries named {name!r}.")
        found[name] = value
    return found


def _places_in(document: Any) -> list[tuple[str, Any]]:
    # Claude Code keeps a project's private servers in the user's file, under the project's folder.
    top, project = table_at(document), table_at(document, "projects", str(Path.cwd()))
    places = [("mcpServers", top), ("servers", top), ("servers", table_at(top, "mcp")), ("mcpServers", project)]
    found = [(form, place[form]) for form, place in places if form in place]
    if not found or not all(isinstance(servers, dict) for _, servers in found):
        raise BadInput('it has no "mcpServers" or "servers" object.')
    return found
