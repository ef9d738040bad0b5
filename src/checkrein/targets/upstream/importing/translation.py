"""Turns an MCP client's configuration into Checkrein's."""

import json
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

import tomli_w

from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.redaction import is_secret_variable, secrets_in
from checkrein.targets.upstream.config import Endpoint
from checkrein.targets.upstream.importing.client_file import ClientServer, project_of, read_servers
from checkrein.validation import parse

_RECIPES = {"filesystem": r"server-filesystem\b|mcp/filesystem\b", "memory": r"server-memory\b|mcp/memory\b"}
_REFERENCE = re.compile(r"\$\{([^}]*)\}|\$")
_VARIABLE = re.compile(r"(?:env:)?([A-Za-z_]\w*)(:-.*)?", re.ASCII)

_HEADING = "# To see how a server's tools are treated, run: checkrein --config THIS_FILE upstreams check NAME\n\n"


@dataclass(slots=True)
class ImportedConfig:
    form: str
    """`mcpServers` or `servers`."""
    upstreams: dict[str, Json] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)
    """The variables that the client must hand to Checkrein, as the client writes them."""
    kept: list[str] = field(default_factory=list)
    """The servers that stay in the client's configuration."""
    notes: list[str] = field(default_factory=list)

    @property
    def config(self) -> str:
        return _HEADING + tomli_w.dumps({"alerting": {"enabled": False}, "upstreams": self.upstreams})


def import_config(path: Path) -> ImportedConfig:
    try:
        form, servers, disabled = read_servers(path)
        imported, project = ImportedConfig(form), project_of(path.absolute())
        for name, server in servers.items():
            try:
                parsed = parse(ClientServer, server)
                parsed.disabled |= name in disabled
                _Translation(imported, name, project).add(parsed)
            except BadInput as error:
                raise BadInput(f"{form}.{name}: {error.message}") from None
        if not imported.upstreams:
            raise BadInput(" ".join(["it names no server that Checkrein can stand in front of.", *imported.notes]))
    except BadInput as error:
        raise BadInput(f"{path}: {error.message}") from None
    if imported.environment:
        names = ", ".join(imported.environment)
        imported.notes.append(f"To approve or undo, checkrein serve and your shell need these variables too: {names}.")
    return imported


class _Translation:
    def __init__(self, imported: ImportedConfig, name: str, project: Path | None) -> None:
        self._result, self._name, self._project = imported, name, project
        self._workspace = project or Path.cwd()

    def add(self, server: ClientServer) -> None:
        if reason := _why_kept(server):
            self._result.kept.append(self._name)
            self._note(f"is left out, because {reason}")
            return
        section = self._over_http(server) if server.url else self._over_stdio(server)
        parse(Endpoint, section)
        words = " ".join(section.get("command", ()))
        if recipe := next((recipe for recipe, pattern in _RECIPES.items() if re.search(pattern, words)), None):
            section["recipes"] = recipe
        if "recipes" not in section:
            self._note("has no recipe, so its calls wait for a person until reads or policy say otherwise")
        elif section["recipes"] == "filesystem" and re.search(r"filesystem\S*$", words):
            self._note("names no folder. Add one to its command, or set roots = true to use the client's")
        if ignored := sorted(server.model_extra or ()):
            self._note(f"has settings that aren't carried over: {', '.join(ignored)}")
        label = stem = re.sub(r"[^A-Za-z0-9_-]+", "-", self._name).strip("-_")[:36] or "server"
        for number in range(2, len(self._result.upstreams) + 2):
            label = f"{stem}-{number}" if label in self._result.upstreams else label
        self._result.upstreams[label] = section

    def _over_http(self, server: ClientServer) -> Json:
        headers = {name: self._value(name, value) for name, value in server.headers.items()}
        if not headers:
            self._note("has no headers. If it relies on the client's OAuth sign-in, it needs a token in headers here")
        return {"url": self._value("url", server.url or "")} | ({"headers": headers} if headers else {})

    def _over_stdio(self, server: ClientServer) -> Json:
        if not server.command:
            raise BadInput("it has neither a command nor a url.")
        command = [server.command, *server.args]
        if not server.args and not Path(server.command).exists():
            try:
                command = shlex.split(server.command)  # Cursor takes a whole command line here.
            except ValueError as error:
                raise BadInput(f"command: {error}.") from None
        if secrets_in(_REFERENCE.sub("&", " ".join(command))):
            self._note("has a credential written out in its command. Keep the new file private, or use a variable")
        if self._project is None and any(part.startswith(".") or "${workspaceFolder" in part for part in command):
            self._note(f"is given {self._workspace} as its project. For another, import from that folder")
        texts = {name: json.dumps(value) if isinstance(value, bool) else value for name, value in server.env.items()}
        env = {name: self._value(name, value) for name, value in texts.items() if value is not None}
        section = {"command": [self._value("command", part, dollar="$") for part in command]}
        cwd = self._value("cwd", server.cwd or "")
        cwd = cwd if cwd.startswith(("$", "~")) else str(self._workspace / cwd)
        return section | {"cwd": cwd} | ({"env": env} if env else {})

    def _value(self, name: str, text: str, dollar: str = "$$") -> str:
        if "${" not in text and (is_secret_variable(name) or secrets_in(text)):
            self._note(f"has a credential written out in {name}. Keep the new file private, or use a variable")
        return _REFERENCE.sub(lambda match: dollar if match[1] is None else self._reference(match[1]), text)

    def _reference(self, reference: str) -> str:
        known = {
            "workspaceFolder": str(self._workspace),
            "workspaceFolderBasename": self._workspace.name,
            "userHome": str(Path.home()),
            "pathSeparator": "/",
            "/": "/",
        }
        if reference in known:
            return known[reference]
        # Only the client can fill in such things as ${input:token}, so it hands each over as a variable.
        plain = _VARIABLE.fullmatch(reference)
        variable = plain[1] if plain else re.sub(r"[^A-Za-z0-9]+", "_", reference).upper().lstrip("_0123456789")
        self._result.environment[variable] = f"${{{reference}}}"
        return f"${{{variable}{(plain and plain[2]) or ''}}}"

    def _note(self, clause: str) -> None:
        if (note := f"{self._name} {clause}.") not in self._result.notes:
            self._result.notes.append(note)


def _why_kept(server: ClientServer) -> str | None:
    if server.disabled:
        return "it is disabled"
    if server.type in ("sse", "ws") or (server.type is None and (server.url or "").endswith("/sse")):
        return "its transport is neither stdio nor streamable HTTP"
    if "mcp" in server.args and any(Path(part).name == "checkrein" for part in [server.command or "", *server.args]):
        return "it is Checkrein itself"
    return None
