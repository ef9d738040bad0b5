"""Reaches the resident process from the command line."""

import fcntl
import os
import signal
import time
from contextlib import chdir, closing, suppress
from pathlib import Path
from typing import TextIO

from checkrein.app.installation import Installation
from checkrein.hooks.client import ask
from checkrein.hooks.resident.door import Door
from checkrein.hooks.resident.open_calls import OpenCalls
from checkrein.hooks.setups import Setup

_PATIENCE_SECONDS = 5


def ask_status(setup: Setup) -> bytes | None:
    """None if it isn't running."""
    with suppress(FileNotFoundError, ConnectionError), chdir(setup.folder):
        return ask(b"status\n", time.monotonic() + 2 * _PATIENCE_SECONDS)
    return None


def stop_resident(setup: Setup, *, finish_in: Path | None = None) -> bool:
    """Returns whether it was running. The calls that are open under `finish_in` are then ended, in its stead."""
    if not setup.folder.is_dir():
        return False
    with (setup.folder / "lock").open("a+") as lock:
        was_running, started = False, time.monotonic()
        signalled = set[tuple[int, int]]()
        while not _take(lock):
            lock.seek(0)
            ending = signal.SIGTERM if time.monotonic() - started < _PATIENCE_SECONDS else signal.SIGKILL
            with suppress(ValueError, ProcessLookupError):
                if (order := (int(lock.read()), ending)) not in signalled:
                    signalled.add(order)
                    os.kill(*order)
            was_running = True
            time.sleep(0.02)
        lock.truncate(0)
        if finish_in:
            _finish_calls(setup, finish_in)
    return was_running


def _finish_calls(setup: Setup, folder: Path) -> None:
    if change_ids := [call.change_id for call in OpenCalls(setup).all() if Path(call.workspace).is_relative_to(folder)]:
        with Installation(setup.locations(), create=False) as installation, closing(Door(setup, installation)) as door:
            door.finish(call for call in door.calls.all() if call.change_id in change_ids)


def _take(lock: TextIO) -> bool:
    with suppress(BlockingIOError):
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
