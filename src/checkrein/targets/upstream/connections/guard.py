"""Runs an upstream's command, and ends all that it started once it or the gate is gone.

A gate that is killed can't clean up, so this is a process of its own. It leads the process group, and is run as a
script with the standard library alone: guard.py GATE_PID COMMAND...
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress

_POLL_SECONDS = 0.2
_GRACE_SECONDS = 1


def main(gate: int, command: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: None)  # A handler, since the command would inherit SIG_IGN.
    try:
        child = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"{command[0]} can't be run: {error.strerror}")
    try:
        while child.returncode is None and os.getppid() == gate:
            with suppress(subprocess.TimeoutExpired):
                child.wait(_POLL_SECONDS)
        os.killpg(os.getpid(), signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            print(f"It exited with status {child.wait(_GRACE_SECONDS)}.", file=sys.stderr, flush=True)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main(int(sys.argv[1]), sys.argv[2:])
