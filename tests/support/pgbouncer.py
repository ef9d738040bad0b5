"""A real PgBouncer, on loopback, in front of the tests' PostgreSQL."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.support.postgres import USER, free_port


class PgBouncer:
    def __init__(self, port):
        self.port = port

    def url(self, direct_url):
        """The same database and login, through the pooler."""
        return sa.make_url(direct_url).set(port=self.port).render_as_string(hide_password=False)


@contextmanager
def running(postgresql, *, mode="transaction", users=("postgres",), aliases=(), **settings):
    """`users` may log in, with any password or none. `aliases` and `settings` go into pgbouncer.ini."""
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    if program is None:
        pytest.skip("PgBouncer isn't installed (on Debian: apt install pgbouncer)")
    with tempfile.TemporaryDirectory(prefix="checkrein-pgbouncer-") as name:
        folder, port = Path(name), free_port()
        if USER:
            shutil.chown(folder, USER)
        (folder / "users").write_text("".join(f'"{user}" ""\n' for user in users))
        settings |= {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": "", "pool_mode": mode}
        settings |= {"auth_type": "trust", "auth_file": folder / "users", "logfile": folder / "log"}
        lines = ["[databases]", *aliases, f"* = host=127.0.0.1 port={postgresql.port}", "[pgbouncer]"]
        lines += [f"{key} = {value}" for key, value in settings.items()]
        (folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        with subprocess.Popen([program, "--quiet", folder / "pgbouncer.ini"], user=USER, cwd=folder) as process:
            try:
                _wait_for(process, port)
                yield PgBouncer(port)
            finally:
                process.kill()


def _wait_for(process, port):
    while process.poll() is None:
        try:
            socket.create_connection(("127.0.0.1", port)).close()
            return
        except ConnectionRefusedError:
            time.sleep(0.02)
    pytest.fail(f"PgBouncer ended with the status {process.returncode}.")
