"""What can go wrong. Each fault is a block, at whose end the cause has been removed."""

import os
import signal
import subprocess
import time
from contextlib import contextmanager, nullcontext, suppress

import psycopg

from tests.faults import disks
from tests.faults.world import LEASE_SECONDS
from tests.support.site import eventually

_OTHERS = "FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"


@contextmanager
def kill_server(world, server):
    server.kill()
    yield
    server.trap.release()
    server.start()


@contextmanager
def kill_upstream(world, server):
    server.kill_upstream()
    yield


@contextmanager
def freeze_server(world, server):
    """For longer than a lease, so that the other server takes its work for abandoned."""
    os.kill(server.pid, signal.SIGSTOP)
    try:
        time.sleep(LEASE_SECONDS)
        yield
    finally:
        os.kill(server.pid, signal.SIGCONT)


@contextmanager
def restart_postgresql(world, server):
    world.postgresql.stop()
    try:
        yield
    finally:
        eventually(lambda: _starts(world.postgresql))


@contextmanager
def drop_database_connections(world, server):
    world.postgresql.execute(f"SELECT count(pg_terminate_backend(pid)) {_OTHERS}")
    yield


@contextmanager
def drop_commit_answer(world, server):
    server.trap.cut_commit.touch()
    yield
    server.trap.cut_commit.unlink(missing_ok=True)


@contextmanager
def drop_forge_request(world, server):
    world.targets["reviews"].hang_up = "before"
    yield
    world.targets["reviews"].hang_up = None


@contextmanager
def drop_forge_answer(world, server):
    world.targets["reviews"].hang_up = "after"
    yield
    world.targets["reviews"].hang_up = None


def fill_disk(world, server):
    """The one with the SQLite files and the upstream's notes."""
    return disks.filled(world.disk) if world.disk.is_mount() else forbid_writing(world, server)


def forbid_writing(world, server):
    return disks.unable_to_write(server.pid)


@contextmanager
def fill_postgresql_disk(world, server):
    with psycopg.connect(world.postgresql.url("postgres")) as connection:
        [(postmaster,)] = connection.execute("SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)")
        backends = [pid for (pid,) in connection.execute("SELECT pid FROM pg_stat_activity")]
    disks.forbid_postgresql_to_write([postmaster, *backends])
    try:
        yield
    finally:
        with suppress(subprocess.CalledProcessError):  # It may have given up by itself.
            world.postgresql.stop()
        eventually(lambda: _starts(world.postgresql))


def _starts(postgresql):
    with suppress(subprocess.CalledProcessError):
        postgresql.start()
        return True
    return False


FAULTS = {
    "race": lambda *_: nullcontext(),
    "kill server": kill_server,
    "kill upstream": kill_upstream,
    "freeze server": freeze_server,
    "restart PostgreSQL": restart_postgresql,
    "drop database connections": drop_database_connections,
    "drop commit's answer": drop_commit_answer,
    "drop client": lambda *_: nullcontext(),
    "drop forge request": drop_forge_request,
    "drop forge answer": drop_forge_answer,
    "fill disk": fill_disk,
    "forbid writing": forbid_writing,
    "fill PostgreSQL's disk": fill_postgresql_disk,
}
