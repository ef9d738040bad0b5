"""Forks servers from a process that has already imported them, since a soak starts a thousand.

It reads one JSON request to a line, and answers likewise. When its input ends, it kills the servers that are left.
"""

import gc
import importlib
import json
import os
import signal
import sys
import tempfile
import traceback
from datetime import timedelta
from pathlib import Path

import checkrein.targets.upstream.connections.connection as connection
from checkrein.app import background
from checkrein.app.locations import Locations
from checkrein.changes.approvals import handoff
from checkrein.changes.config import ChangesConfig
from checkrein.changes.history.content_limit import make_room
from checkrein.changes.search import indexer, indexing
from checkrein.compat.first_release import Checkrein
from checkrein.hooks.resident import __main__ as resident_process
from checkrein.journal import pages, staging
from checkrein.mcp import waiting
from checkrein.targets.forges import api
from checkrein.targets.forges.github import GitHub
from checkrein.web.api import router
from checkrein.web.requests import App
from checkrein.web.server import WebServer
from checkrein.workspaces.capture import tracker
from tests.faults import sabotage
from tests.faults.files import Files
from tests.faults.gaps import Trap
from tests.faults.writes import LONG_BYTES

_IMPORTED_LATE = """
anyio._backends._asyncio encodings.idna httpcore2 jsonschema psycopg sqlalchemy.dialects.postgresql.psycopg
uvicorn.lifespan.on uvicorn.loops.auto uvicorn.protocols.http.auto
checkrein.hooks.resident.service checkrein.review.anchoring.content checkrein.targets.alerting.monitoring.reconciler
checkrein.targets.sql.postgres.database checkrein.targets.workspace.parts
"""


def main():
    _shorten_pauses()
    _lower_thresholds()
    _warm_up()
    children = set()
    try:
        for request in map(json.loads, sys.stdin):
            if "reap" in request:
                children.remove(request["reap"])
                answer = os.waitpid(request["reap"], 0)
            else:
                answer = _fork(request)
                children.add(answer["pid"])
            print(json.dumps(answer), flush=True)
    finally:
        for pid in children:
            os.kill(pid, signal.SIGKILL)


def _shorten_pauses():
    connection.FIRST_BACKOFF_SECONDS = connection.LONGEST_BACKOFF_SECONDS = 0.02
    background.SETTLE_SECONDS = background.PAUSE_AFTER_FAILURE_SECONDS = 0.3
    GitHub.write_gap, api.READ_PAUSES = 0, (0, 0)
    waiting._POLL_SECONDS, staging._PAUSE_SECONDS, indexing._PAUSE_SECONDS = 0.05, 0.01, 0.01
    handoff.PICK_UP = handoff.LEASE = waiting.LEASE = timedelta(seconds=2)


def _lower_thresholds():
    pages.LONGEST_SMALL = staging.BYTES_AT_A_TIME = LONG_BYTES
    # So that servers race to index, and die doing it.
    indexer.ENTRIES_BETWEEN_RUNS, indexing.ENTRIES_AT_A_TIME = 1, 5
    tracker._MOST_NOTES = 4  # So that a workspace often lets go of its old files.


@router.put("/clean-up")
def _clean_up(app: App):
    """What a prune ends with, and then what a store does that has just passed its limit."""
    app.content.collect(every_byte=True)
    make_room(app.content, app.ledger, ChangesConfig(content_megabytes=max(app.content.size() - 1, 1) / 1e6))
    return {}


def _warm_up():
    for module in _IMPORTED_LATE.split():
        importlib.import_module(module)
    # Nothing here uses TLS, and reading the system's certificates costs more than a whole call to the forge.
    os.environ.update(SSL_CERT_FILE="", SSL_CERT_DIR=str(Path(__file__).parent))
    with tempfile.TemporaryDirectory() as name:
        config = Path(name, "checkrein.toml")
        config.touch()
        with Checkrein(Locations(f"sqlite:///{name}/store.db", config, Path(name, "key"))) as app:
            WebServer(app, "127.0.0.1", 0)
    gc.collect()
    gc.freeze()


def _fork(request):
    reading, writing = os.pipe()
    if pid := os.fork():
        os.close(writing)
        with os.fdopen(reading) as announced:
            return {"pid": pid, "url": announced.read()}
    try:
        _serve(writing, **request)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _serve(announce, store, folder, key, workspace, without, resident=False):
    folder = Path(folder)
    log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(log, stream.fileno())
    if without:
        sabotage.remove(without)
    Trap(folder).install(Files(*workspace))
    if resident:
        os.environ["HOME"] = str(folder)
        os.chdir(folder)
        os.write(announce, b"socket")
        resident_process.main()  # It closes `announce`, with all else that it inherits.
        return
    server = WebServer(Checkrein(Locations(store, folder / "checkrein.toml", Path(key))), "127.0.0.1", 0)
    os.write(announce, server.url.encode())
    os.close(announce)
    server.run()


if __name__ == "__main__":
    main()
