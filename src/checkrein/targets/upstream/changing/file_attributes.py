"""A file's owner, mode and number of hard links, which a server loses when it saves by replacing the file."""

import os
import stat
from contextlib import suppress
from typing import NamedTuple


class Attributes(NamedTuple):
    owner: str | None = None
    """As `uid:gid`."""
    mode: str | None = None
    links: int | None = None


def attributes_of(path: str) -> Attributes:
    """Empty for anything but a plain file."""
    with suppress(OSError, ValueError):
        if stat.S_ISREG((status := os.lstat(path)).st_mode):
            return Attributes(
                f"{status.st_uid}:{status.st_gid}", f"{stat.S_IMODE(status.st_mode):04o}", status.st_nlink
            )
    return Attributes()


def to_keep(expected: Attributes, now: Attributes, wanted: Attributes) -> Attributes:
    """What someone has set since the change stays as they set it."""
    sides = zip(expected, now, wanted, strict=True)
    return Attributes._make(old if old is not None and left == present else present for left, present, old in sides)


def put_back(path: str, wanted: Attributes) -> None:
    """As far as this account may. A set-user-id bit is never put on a file that the gate has written."""
    now = attributes_of(path)
    if not (now.mode and wanted.mode and wanted.owner) or (now.owner, now.mode) == (wanted.owner, wanted.mode):
        return
    with suppress(OSError):
        file = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
        try:
            user, group = map(int, wanted.owner.split(":"))
            for owner in ((-1, group), (user, -1)):  # An ordinary account may be allowed only the first.
                with suppress(PermissionError):
                    os.fchown(file, *owner)
            os.fchmod(file, int(wanted.mode, 8) & 0o777)
        finally:
            os.close(file)


def foreseen(now: Attributes, wanted: Attributes) -> Attributes:
    """What `put_back` would leave, for a dry run."""
    may_give_away = os.geteuid() == 0 or (wanted.owner or "").startswith(f"{os.geteuid()}:")
    return Attributes(wanted.owner if may_give_away else now.owner, wanted.mode, now.links)


def differences(path: str, now: Attributes, wanted: Attributes) -> list[str]:
    sentences = []
    if wanted.owner and now.owner and now.owner != wanted.owner:
        sentences.append(f"The owner of {path} was {wanted.owner}, and is now {now.owner}.")
    if wanted.mode and now.mode and now.mode != wanted.mode:
        sentences.append(f"The mode of {path} was {wanted.mode}, and is now {now.mode}.")
    if wanted.links and now.links and now.links < wanted.links:
        sentences.append(
            f"{path} was one of {wanted.links} hard links to the same file. The server saves a file by replacing it, "
            "so it is now a separate file from the others."
        )
    return sentences
