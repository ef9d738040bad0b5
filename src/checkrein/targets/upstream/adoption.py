"""Turns an MCP client's configuration into Checkrein's."""

import json
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import json5
import tomli_w
from pydantic import BaseModel, ConfigDict, Field

from checkrein.errors import BadInput
from checkrein.journal.masking import secrets_in
from checkrein.journal.records import Json
from checkrein.targets.upstream.config import Endpoint
from checkrein.targets.upstream.credentials import names_a_secret
from checkrein.validation import parse, read_text

_RECIPES = {"filesystem": r"server-filesystem\b|mcp/filesystem\b", "memory": r"server-memory\b|mcp/memory\b"}
_REFERENCE = re.compile(r"\$\{([^}]*)\}|\$")
_VARIABLE = re.compile(r"(?:env:)?([A-Za-z_]\w*)(:-.*)?", re.ASCII)
# The lenient parser reads about 100 kB a second, so plain JSON, which may be far larger, doesn't go through it.
_MAX_LENGTH = 50_000_000
_MAX_LENIENT_LENGTH = 200_000

_HEADING = "# To see how a server's tools are treated, run: checkrein --config THIS_FILE upstreams check NAME\n\n"


class _Server(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    type: str | None = None
    command: str | None = None
    args: list[str] = Field(default_factory=list)
    env: dict[str, str | bool | None] = Field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    disabled: bool = False


@dataclass(slots=True)
class Adoption:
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

    def entry(self, command: list[str]) -> Json:
        server: Json = {"type": "stdio", "command": command[0], "args": command[1:]}
        return {self.form: {"checkrein": server | ({"env": self.environment} if self.environment else {})}}


def adopt(path: Path) -> Adoption:
    try:
        form, servers, disabled = _servers_in(_parsed(read_text(path, _MAX_LENGTH)))
        adoption, project = Adoption(form), _project_of(path.absolute())
        for name, server in servers.items():
            try:
                parsed = parse(_Server, server)
                parsed.disabled |= name in disabled
                _Translation(adoption, name, project).add(parsed)
            except BadInput as error:
                raise BadInput(f"{form}.{name}: {error.message}") from None
        if not adoption.upstreams:
            raise BadInput(" ".join(["it names no server that Checkrein can stand in front of.", *adoption.notes]))
    except BadInput as error:
        raise BadInput(f"{path}: {error.message}") from None
    if adoption.environment:
        names = ", ".join(adoption.environment)
        adoption.notes.append(f"To approve or undo, checkrein serve and your shell need these variables too: {names}.")
    return adoption


def _project_of(path: Path) -> Path | None:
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
    """Their form, the servers by name, and the names of those that the project disables."""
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


class _Translation:
    def __init__(self, adoption: Adoption, name: str, project: Path | None) -> None:
        self._adoption, self._name, self._project = adoption, name, project
        self._workspace = project or Path.cwd()

    def add(self, server: _Server) -> None:
        if reason := _why_kept(server):
            self._adoption.kept.append(self._name)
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
        for number in range(2, len(self._adoption.upstreams) + 2):
            label = f"{stem}-{number}" if label in self._adoption.upstreams else label
        self._adoption.upstreams[label] = section

    def _over_http(self, server: _Server) -> Json:
        headers = {name: self._value(name, value) for name, value in server.headers.items()}
        if not headers:
            self._note("has no headers. If it relies on the client's OAuth sign-in, it needs a token in headers here")
        return {"url": self._value("url", server.url or "")} | ({"headers": headers} if headers else {})

    def _over_stdio(self, server: _Server) -> Json:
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
        if "${" not in text and (names_a_secret(name) or secrets_in(text)):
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
        self._adoption.environment[variable] = f"${{{reference}}}"
        return f"${{{variable}{(plain and plain[2]) or ''}}}"

    def _note(self, clause: str) -> None:
        if (note := f"{self._name} {clause}.") not in self._adoption.notes:
            self._adoption.notes.append(note)


def _why_kept(server: _Server) -> str | None:
    if server.disabled:
        return "it is disabled"
    if server.type in ("sse", "ws") or (server.type is None and (server.url or "").endswith("/sse")):
        return "its transport is neither stdio nor streamable HTTP"
    if "mcp" in server.args and any(Path(part).name == "checkrein" for part in [server.command or "", *server.args]):
        return "it is Checkrein itself"
    return None
