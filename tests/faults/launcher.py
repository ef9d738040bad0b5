"""Forks servers from a process that has already imported them, since a soak starts a thousand.

It reads one JSON request to a line, and answers likewise. When its input ends, it kills the servers that are left.
"""

import gc
import json
import os
import signal
import sys
import tempfile
import traceback
from pathlib import Path

import jsonschema  # noqa: F401
import psycopg  # noqa: F401
import sqlalchemy.dialects.postgresql.psycopg  # noqa: F401

import checkrein.targets.sql.postgres.database  # noqa: F401
import checkrein.targets.upstream.connections.connection as connection
from checkrein.app import background
from checkrein.app.locations import Locations
from checkrein.compat.first_release import Checkrein
from checkrein.targets.forges import api
from checkrein.targets.forges.github import GitHub
from checkrein.web.server import WebServer
from tests.faults import sabotage
from tests.faults.gaps import Trap


def main():
    _shorten_pauses()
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


def _warm_up():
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


def _serve(announce, store, folder, key, without):
    folder = Path(folder)
    log = os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(log, stream.fileno())
    if without:
        sabotage.remove(without)
    Trap(folder).install()
    server = WebServer(Checkrein(Locations(store, folder / "checkrein.toml", Path(key))), "127.0.0.1", 0)
    os.write(announce, server.url.encode())
    os.close(announce)
    server.run()


if __name__ == "__main__":
    main()
