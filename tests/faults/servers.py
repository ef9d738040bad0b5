"""Servers, each with an upstream of its own, and the resident process, as the harness sees them: real processes."""

import fcntl
import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.faults.gaps import Trap


@contextmanager
def launcher():
    """Yields a function that sends it a request."""
    command, pipe = [sys.executable, "-m", "tests.faults.launcher"], subprocess.PIPE
    # In a session of its own, an interrupt leaves it there to clear up.
    options = {"cwd": Path(__file__).parents[2], "text": True, "start_new_session": True}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, **options) as process:

        def ask(**request):
            print(json.dumps(request), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield ask


class Server:
    def __init__(self, launch, folder, **settings):
        folder.mkdir(exist_ok=True)
        self._launch, self._settings = launch, settings
        self.folder, self.trap = folder, Trap(folder)
        self.upstream_pid_file = folder / "upstream.pid"
        self.pid = self.url = None

    def start(self):
        started = self._launch(folder=str(self.folder), **self._settings)
        self.pid, self.url = started["pid"], started["url"]
        assert self.url, (self.folder / "log").read_text()

    def kill(self):
        if self.pid is None:
            return
        pid, self.pid, self.url = self.pid, None, None
        os.kill(pid, signal.SIGKILL)
        self._launch(reap=pid)
        with self.upstream_pid_file.open("a") as noted:
            fcntl.flock(noted, fcntl.LOCK_SH)  # The upstream finishes what it was sent, and then ends.

    def kill_upstream(self):
        with self.upstream_pid_file.open() as noted:
            try:
                fcntl.flock(noted, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:  # It is alive, so the id is still its own.
                with suppress(ProcessLookupError):
                    os.kill(int(noted.read()), signal.SIGKILL)
