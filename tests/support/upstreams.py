"""Upstreams for an installation, and an agent that uses them from plain, synchronous tests."""

import json
import sys
from functools import partial
from pathlib import Path

import tomli_w
from anyio.from_thread import start_blocking_portal

from tests.support.clients import connected
from tests.support.npm import program

SERVERS = Path(__file__).parent / "servers"
NOTES_RECIPE = Path(__file__).parents[2] / "examples" / "notes.recipe.toml"
ALLOW = [{"decision": "allow"}]
NOTES_READS = [
    "echo",
    "wait",
    "count",
    "log",
    "flood",
    "environment",
    "sample",
    "introspect",
    "spawn",
    "evolve",
    "touch",
]


def configure(site, policy=(), *, wait=0, **upstreams):
    changes = {"approval_wait_seconds": wait}
    site.configure(tomli_w.dumps({"changes": changes, "policy": list(policy), "upstreams": upstreams}))


def notes(site, *options, folder="notes", **settings):
    (site.folder / folder).mkdir(exist_ok=True)
    command = [sys.executable, str(SERVERS / "notes.py"), *options]
    return {"command": command, "cwd": folder, "recipes": str(NOTES_RECIPE), "reads": NOTES_READS} | settings


def events(site, folder="notes"):
    log = site.folder / folder / "events.log"
    return log.read_text().splitlines() if log.exists() else []


def filesystem(site, **settings):
    (site.folder / "docs").mkdir(exist_ok=True)
    return {
        "command": [program("mcp-server-filesystem"), str(site.folder / "docs")],
        "recipes": "filesystem",
    } | settings


def memory(site):
    env = {"MEMORY_FILE_PATH": str(site.folder / "memory.jsonl")}
    return {"command": [program("mcp-server-memory")], "env": env, "recipes": "memory"}


def text(result):
    return result.content[0].text


def data(result):
    return json.loads(text(result))


class Agent:
    """Has the SDK client's methods, as blocking ones. It hangs up when the site closes, or at `close`."""

    def __init__(self, site, transport="http", *, connection=None, **settings):
        self._site = site
        if transport == "http":
            site.url  # noqa: B018 (started first, so that it stops last)
        self.portal = site.enter_context(start_blocking_portal())
        self._connection = self.portal.wrap_async_context_manager(connection or connected(site, transport, **settings))
        self.client = self._connection.__enter__()
        site.callback(self.close)

    def __getattr__(self, name):
        return lambda *arguments, **options: self.portal.call(
            partial(getattr(self.client, name), *arguments, **options)
        )

    def close(self):
        connection, self._connection = self._connection, None
        if connection:
            connection.__exit__(None, None, None)

    def call(self, tool, /, **arguments):
        return self.call_tool(tool, arguments)

    def start(self, tool, /, **arguments):
        return self.portal.start_task_soon(self.client.call_tool, tool, arguments)

    def change(self, tool, /, **arguments):
        """The call's change, as `Site` takes one."""
        self.call(tool, **arguments)
        latest = self._site.changes(limit=1)[0]
        assert latest["tool"] == tool
        return latest | {"change_id": latest["id"]}
