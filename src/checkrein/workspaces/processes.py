"""Which processes have a file open. Only Linux tells, and only of the same user's processes."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from stat import S_IWUSR
from typing import NamedTuple

from checkrein.workspaces.paths import read_bytes

CAN_TELL = os.path.isdir("/proc/self/fd")


class Holder(NamedTuple):
    pid: int
    writes: bool

    @property
    def started(self) -> float:
        """On the clock of `uptime`."""
        fields = read_bytes(b"/proc/%d/stat" % self.pid).rpartition(b")")[2].split()
        return int(fields[19]) / os.sysconf("SC_CLK_TCK") if fields else uptime()

    def __str__(self) -> str:
        name = read_bytes(b"/proc/%d/comm" % self.pid).decode(errors="replace").strip()
        return f"process {self.pid} ({name})"


def uptime() -> float:
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


def holders(paths: Collection[bytes]) -> dict[bytes, list[Holder]]:
    """A file that was deleted while it was open counts too."""
    found: dict[bytes, list[Holder]] = {}
    for pid in filter(bytes.isdigit, os.listdir(b"/proc")) if paths and CAN_TELL else ():
        with suppress(OSError):
            for descriptor in os.listdir(folder := b"/proc/%s/fd/" % pid):
                with suppress(OSError):
                    if (path := os.readlink(folder + descriptor).removesuffix(b" (deleted)")) in paths:
                        writes = bool(os.lstat(folder + descriptor).st_mode & S_IWUSR)
                        found.setdefault(path, []).append(Holder(int(pid), writes))
    return found
