"""A real PostgreSQL, on loopback, for the length of the test run."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

# PostgreSQL won't run as root.
USER = "nobody" if os.geteuid() == 0 else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, programs, folder):
        self._programs = programs
        self._folder = folder
        self.port = free_port()

    def url(self, database, user="postgres"):
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def run(self, program, *arguments):
        command = [self._programs / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=USER, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def start(self, *, fsync=False):
        options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={fsync} -c max_connections=200"
        self.run("pg_ctl", "start", "--wait", "-l", self._folder / "log", "-o", options)

    def stop(self):
        self.run("pg_ctl", "stop", "--wait", "-m", "immediate")

    def execute(self, statement, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            connection.execute(statement)

    def dump(self, url):
        command = [self._programs / "pg_dump", "--schema-only", "--create", url]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def copy(self, source_url, target_url, *options):
        dump = subprocess.run([self._programs / "pg_dump", *options, source_url], check=True, capture_output=True)
        restore = [self._programs / "psql", "--quiet", "--set=ON_ERROR_STOP=1", target_url]
        subprocess.run(restore, input=dump.stdout, check=True, stdout=subprocess.DEVNULL)

    @contextmanager
    def database(self):
        name = f"test_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name}")
        try:
            yield self.url(name)
        finally:
            self.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def running(version=None):
    """The system's own, or a `version` that the Makefile installs."""
    initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    if version:
        initdb = (Path(__file__).parents[2] / f".tools/postgresql-{version}/bin/initdb").resolve()
        if not initdb.exists():
            pytest.skip(f"PostgreSQL {version} isn't installed (make .tools/postgresql-{version}/.installed)")
    if initdb is None:
        pytest.skip("PostgreSQL isn't installed (on Debian: apt install postgresql)")
    with tempfile.TemporaryDirectory(prefix="checkrein-postgres-") as folder:
        if USER:
            shutil.chown(folder, USER)
        server = Server(Path(initdb).parent, Path(folder))
        server.run("initdb", "--no-sync", "--auth=trust", "--username=postgres", "--encoding=UTF8", "--locale=C.UTF-8")
        server.start()
        try:
            yield server
        finally:
            server.stop()
