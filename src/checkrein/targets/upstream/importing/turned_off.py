"""What a client's settings turn off. Behind Checkrein a tool has another name, so they would no longer hold."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.targets.upstream.importing.client_file import ENTRY_NAME, ClientFile, read_json, table_at
from checkrein.targets.upstream.importing.client_server import ClientServer

_MACOS = Path("/Library/Application Support")
MANAGED_BY_CLAUDE = (Path("/etc/claude-code/managed-settings.json"), _MACOS / "ClaudeCode/managed-settings.json")
MANAGED_BY_GEMINI = (Path("/etc/gemini-cli/settings.json"), _MACOS / "GeminiCli/settings.json")


class TurnedOff:
    def __init__(self, file: ClientFile) -> None:
        self._claude = list(_claude_settings(file))
        self._gemini: list[Json] = []
        self._switches: Json = {}
        """What `gemini mcp disable` has written."""
        if file.client == "gemini":
            folder = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini"
            moved = os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH")
            others = [folder / "settings.json", *([Path(moved)] if moved else MANAGED_BY_GEMINI)]
            others = [path for path in others if path.resolve() != file.path.resolve()]
            self._gemini = [table_at(one, "mcp") for one in (file.document, *map(_if_there, others))]
            self._switches = _if_there(folder / "mcp-server-enablement.json")

    def apply_to(self, server: ClientServer, name: str) -> None:
        denied = self._tools_in_rules("deny", name)
        server.disabled |= not server.enabled or "*" in denied or self._by_claude(server, name) or self._by_gemini(name)
        server.exclude_tools += denied

    def notes(self, imported: list[str]) -> Iterator[str]:
        for name in imported:
            if asked := self._tools_in_rules("ask", name):
                yield (
                    f"Claude Code's rules that ask before {name}'s {', '.join(asked)} don't fit the new names. "
                    'To keep them, add a [[policy]] with decision = "ask".'
                )
        has_list = any("allowedMcpServers" in one for one in self._claude)
        lists = [_items(one, "allowed", str) for one in self._gemini[1:]]
        if has_list or any(names and ENTRY_NAME not in names for names in lists):
            yield f"The client's other settings list the servers that it may use. See that {ENTRY_NAME} is among them."

    def _by_gemini(self, name: str) -> bool:
        return table_at(self._switches, name.lower().strip()).get("enabled") is False or any(
            name in _items(one, "excluded", str) or name not in (_items(one, "allowed", str) or [name])
            for one in self._gemini
        )

    def _by_claude(self, server: ClientServer, name: str) -> bool:
        def listed(key: str, kind: type) -> list[Any]:
            return [item for one in self._claude for item in _items(one, key, kind)]

        def fits(entry: Json) -> bool:
            return (
                entry.get("serverName") == name
                or entry.get("serverCommand") == [server.command, *server.args]
                or bool(server.url and fnmatchcase(server.url, str(entry.get("serverUrl"))))
            )

        # Once an allow list names any server of this kind by its address or command, a name alone isn't enough.
        allowed = listed("allowedMcpServers", dict)
        allowed = [one for one in allowed if ("serverUrl" if server.url else "serverCommand") in one] or allowed
        has_list = any(isinstance(one.get("allowedMcpServers"), list) for one in self._claude)
        return (
            name in listed("disabledMcpjsonServers", str) + listed("disabledMcpServers", str)
            or any(map(fits, listed("deniedMcpServers", dict)))
            or (has_list and not any(map(fits, allowed)))
        )

    def _tools_in_rules(self, decision: str, name: str) -> list[str]:
        """The globs of this server's tools in Claude Code's permission rules."""
        tools = []
        for rule in (rule for one in self._claude for rule in _items(table_at(one, "permissions"), decision, str)):
            # A rule has the name as it is in a tool's name, which may itself hold two underscores.
            for spelt in dict.fromkeys([name, re.sub(r"[^A-Za-z0-9_-]", "_", name)]):
                parts, size = rule.split("__"), spelt.count("__") + 2
                if rule.startswith("mcp__") and fnmatchcase(f"mcp__{spelt}", "__".join(parts[:size])):
                    tools.append("__".join(parts[size:]) or "*")
        return list(dict.fromkeys(tools))


def _claude_settings(file: ClientFile) -> Iterator[Json]:
    project = file.project or Path.cwd()
    yield table_at(file.document, "projects", str(project))
    if file.path.name not in (".mcp.json", ".claude.json"):
        return
    moved = os.environ.get("CLAUDE_CONFIG_DIR")
    yield table_at(_if_there(Path(moved or Path.home()) / ".claude.json"), "projects", str(project))
    yield _if_there(Path(moved or Path.home() / ".claude") / "settings.json")
    yield from (_if_there(project / ".claude" / name) for name in ("settings.json", "settings.local.json"))
    yield from map(_if_there, MANAGED_BY_CLAUDE)


def _if_there(path: Path) -> Json:
    try:
        return table_at(read_json(path)) if os.path.isfile(path) and path.stat().st_size else {}  # noqa: PTH113
    except BadInput as error:
        raise BadInput(f"{path} may disable some of its servers, but {error.message}") from None


def _items(table: Json, key: str, kind: type) -> list[Any]:
    return [item for item in table[key] if isinstance(item, kind)] if isinstance(table.get(key), list) else []
