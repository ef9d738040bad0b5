"""Turns an MCP client's configuration into Checkrein's."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.redaction import is_secret_variable, secrets_in
from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.importing.client_file import ClientFile
from checkrein.targets.upstream.importing.client_server import ClientOAuth, ClientServer
from checkrein.targets.upstream.importing.imported import ImportedConfig
from checkrein.targets.upstream.importing.recognition import (
    names_no_folder,
    profile_of,
    shipped_profiles,
    workspaces_of,
)
from checkrein.targets.upstream.importing.turned_off import TurnedOff
from checkrein.targets.upstream.recipes.format import Profile
from checkrein.validation import parse

_REFERENCE = re.compile(r"\$\{([^}]*)\}|\$")
_BARE = re.compile(r"\$([A-Za-z_]\w*)", re.ASCII)
_VARIABLE = re.compile(r"(?:env:)?([A-Za-z_]\w*)(:-.*)?", re.ASCII)
_IN_EVERY_SHELL = ("HOME", "PATH", "USER")


def import_config(path: Path) -> ImportedConfig:
    try:
        imported = ImportedConfig(file := ClientFile.read(path))
        turned_off, profiles = TurnedOff(file), shipped_profiles()
        for name, server in file.servers.items():
            try:
                turned_off.apply_to(parsed := parse(ClientServer, server), name)
                _Translation(imported, name).add(parsed, profiles)
            except BadInput as error:
                raise BadInput(f"{file.form}.{name}: {error.message}") from None
        if not imported.upstreams:
            raise BadInput(" ".join(["it names no server that Checkrein can stand in front of.", *imported.notes]))
    except BadInput as error:
        raise BadInput(f"{path}: {error.message}") from None
    imported.notes += [*turned_off.notes(imported.replaced), *_widened(file, imported.replaced)]
    if names := ", ".join(name for name in imported.environment if name not in _IN_EVERY_SHELL):
        imported.notes.append(f"To approve or undo, checkrein serve and your shell need these variables too: {names}.")
    return imported


def _widened(file: ClientFile, replaced: list[str]) -> Iterator[str]:
    """Claude Code's own file has servers for all projects and for each. One entry can only be in one place."""
    private = {name for keys, table in file.places.items() if keys[0] == "projects" for name in table}
    if not private.issuperset(replaced):
        for name in (name for name in replaced if name in private):
            yield f"{name} was for this project alone. An entry among the user's own servers offers it in all."


class _Translation:
    def __init__(self, imported: ImportedConfig, name: str) -> None:
        self._result, self._name, self._project = imported, name, imported.file.project
        self._client, self._workspace = imported.file.client, self._project or Path.cwd()

    def add(self, server: ClientServer, profiles: Mapping[str, Profile]) -> None:
        if reason := _why_kept(server):
            self._result.kept.append(self._name)
            self._note(f"is left out, because {reason}")
            return
        label = stem = re.sub(r"[^A-Za-z0-9_-]+", "-", self._name).strip("-_")[:36] or "server"
        for number in range(2, len(self._result.upstreams) + 2):
            label = f"{stem}-{number}" if label in self._result.upstreams else label
        section = self._over_http(server, label) if server.url else self._over_stdio(server)
        optional = {
            "timeout_seconds": server.timeout_seconds,
            "startup_seconds": server.startup_timeout_sec,
            "include_tools": server.include_tools,
            "exclude_tools": server.exclude_tools or None,
        }
        section |= {key: value for key, value in optional.items() if value is not None}
        parse(UpstreamConfig, section)
        if recipe := profile_of(section, profiles):
            section["recipes"] = recipe
            self._apply(profiles[recipe], section)
        else:
            self._note("has no profile, so its calls wait for a person until reads or policy say otherwise")
        if ignored := sorted(server.model_extra or ()):
            self._note(f"has settings that aren't carried over: {', '.join(ignored)}")
        self._result.upstreams[label] = section
        self._result.replaced.append(self._name)

    def _apply(self, profile: Profile, section: Json) -> None:
        if profile.untried:
            self._note("has a profile that is written from its published list of tools, and is untried")
        if profile.workspace is None:
            return
        if names_no_folder(section, profile):
            self._stand_in_for_roots(section)
        if roots := [str(root).replace("$", "$$") for root in workspaces_of(section, profile, self._note)]:
            section["workspace"] = roots if len(roots) > 1 else roots[0]

    def _stand_in_for_roots(self, section: Json) -> None:
        """Such a server works in its client's roots, which the gate doesn't pass on by default."""
        if self._client == "codex":  # It has none.
            self._note("names no folder. Add one to its command")
        elif self._project:
            section["command"].append(str(self._project))
            self._note(f"names no folder, so it is given the project, {self._project}")
        else:
            section["roots"] = True
            self._note("names no folder, so it gets the client's roots. Fewer writes can be undone than with a folder")

    def _over_http(self, server: ClientServer, label: str) -> Json:
        headers = {name: self._value(name, value) for name, value in server.headers.items()}
        headers |= {name: self._reference(variable) for name, variable in server.env_http_headers.items()}
        if server.bearer_token_env_var:
            headers["Authorization"] = f"Bearer {self._reference(server.bearer_token_env_var)}"
        if not headers:
            self._note(f"has no headers. If it uses OAuth, sign in with: checkrein upstreams login {label}")
        optional = {"headers": headers, "oauth": server.oauth and self._registered(server.oauth)}
        return {"url": self._value("url", server.url or "")} | {key: value for key, value in optional.items() if value}

    def _registered(self, client: ClientOAuth) -> Json:
        if not client.client_id:
            return {}
        address = f"http://127.0.0.1:{client.port or 'PORT'}/callback"
        self._note(f"signs in as a registered client, which must allow the address {address}")
        texts = {"client_id": client.client_id, "client_secret": client.client_secret}
        oauth: Json = {key: self._value(key, text) for key, text in texts.items() if text}
        return oauth | ({"port": client.port} if client.port else {})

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
            self._note_credential("its command")
        if self._project is None and any(part.startswith(".") or "${workspaceFolder" in part for part in command):
            self._note(f"is given {self._workspace} as its project. For another, import from that folder")
        texts = {name: json.dumps(value) if isinstance(value, bool) else value for name, value in server.env.items()}
        env = {name: self._value(name, value) for name, value in texts.items() if value is not None}
        env = {name: self._reference(f"{name}:-") for name in server.env_vars} | env
        section = {"command": [self._value("command", part, dollar="$") for part in command]}
        cwd = self._value("cwd", server.cwd or "")
        cwd = cwd if cwd.startswith(("$", "~")) else str(self._workspace / cwd)
        return section | {"cwd": cwd} | ({"env": env} if env else {})

    def _value(self, name: str, text: str, dollar: str = "$$") -> str:
        text = _BARE.sub(r"${\1}", text) if self._client == "gemini" else text
        if "${" not in text and (is_secret_variable(name) or secrets_in(text)):
            self._note_credential(name)
        if self._client == "codex":
            return text.replace("$", dollar)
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
        handed = f"${{{reference}}}"
        if (earlier := self._result.environment.get(variable, handed)) != handed and ":-" in earlier + handed:
            handed = f"${{{variable}:-}}"  # Otherwise one server would get another's default.
        self._result.environment[variable] = handed
        return f"${{{variable}{(plain and plain[2]) or ''}}}"

    def _note_credential(self, where: str) -> None:
        self._result.has_credentials = True
        self._note(f"has a credential written out in {where}. Keep the new file private, or use a variable")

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
