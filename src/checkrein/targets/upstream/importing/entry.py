"""The one entry with which a client starts Checkrein, in place of the servers that were imported."""

import math
from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa

from checkrein.app.locations import Locations, sqlite_file
from checkrein.journal.records import Json
from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.folders import exposure_warnings
from checkrein.targets.upstream.importing.imported import APPROVAL_WAIT_SECONDS, ImportedConfig
from checkrein.validation import parse

_SPARE_SECONDS = 15
_GEMINI_WAITS_SECONDS = 600


def gate_entry(imported: ImportedConfig, command: Sequence[str], where: Locations) -> Json:
    """It names the store and the key, since a client starts it in another folder and without the shell's variables."""
    store, environment = where.store_url(), dict(imported.environment)
    if file := sqlite_file(store):
        store = f"sqlite:///{file.absolute()}"
    arguments = [*command[1:], "--config", str(where.config), "--key-file", str(where.key_path().absolute())]
    if _has_password(store):  # Anyone on the machine can read a process's arguments.
        environment["CHECKREIN_STORE"] = store
        imported.notes.append("The entry holds the store's password. Keep the client's file out of version control.")
    else:
        arguments += ["--store", store]
    upstreams = {name: parse(UpstreamConfig, section) for name, section in imported.upstreams.items()}
    imported.notes += exposure_warnings(upstreams, where.config_folder, where.own_files())
    server: Json = {"command": command[0], "args": arguments}
    longest = max(upstream.timeout_seconds for upstream in upstreams.values()) + APPROVAL_WAIT_SECONDS
    call_seconds = math.ceil(longest) + _SPARE_SECONDS
    if imported.file.client == "codex":  # It passes variables on by name, and waits only a minute for a tool.
        # Unless a server is required, a session starts without its tools if it takes over a second.
        start_seconds = math.ceil(max(upstream.startup_seconds for upstream in upstreams.values())) + _SPARE_SECONDS
        server |= {"required": True, "startup_timeout_sec": max(start_seconds, 30), "tool_timeout_sec": call_seconds}
        server |= {"env_vars": list(imported.environment)} if imported.environment else {}
        environment = {name: value for name, value in environment.items() if name not in imported.environment}
    elif imported.file.client == "other":
        server = {"type": "stdio"} | server
    elif call_seconds > _GEMINI_WAITS_SECONDS:
        server["timeout"] = call_seconds * 1000
    return server | ({"env": environment} if environment else {})


def _has_password(url: str) -> bool:
    with suppress(sa.exc.ArgumentError, ValueError):
        return bool((parsed := sa.make_url(url)).password or "password" in parsed.query)
    return False
