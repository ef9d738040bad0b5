"""Disks that fill up, without the machine's own doing so."""

import errno
import os
import resource
import subprocess
from contextlib import contextmanager, suppress

from tests.support import postgres


@contextmanager
def small_disk(folder):
    """Where mounting isn't allowed, it stays an ordinary folder."""
    folder.mkdir()
    with suppress(FileNotFoundError):
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", folder], capture_output=True)
    try:
        yield folder
    finally:
        if folder.is_mount():
            subprocess.run(["umount", "--lazy", folder], check=True)


@contextmanager
def filled(folder):
    assert folder.is_mount()
    filler = os.open(folder / "filler", os.O_WRONLY | os.O_CREAT)
    try:
        while True:
            os.write(filler, bytes(2**20))
    except OSError as error:
        assert error.errno == errno.ENOSPC
    try:
        yield
    finally:
        os.close(filler)
        (folder / "filler").unlink()


@contextmanager
def unable_to_write(pid):
    """Every write to a file fails, as on a full disk."""
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


def forbid_postgresql_to_write(pids):
    """Until it is restarted. Only a process of the same user may do this."""
    for pid in pids:
        # A backend may have ended since it was listed.
        subprocess.run(["prlimit", f"--pid={pid}", "--fsize=0"], user=postgres.USER, stderr=subprocess.DEVNULL)
