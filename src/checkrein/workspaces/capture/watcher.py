"""Nominates the paths that may have changed, so that a look needn't scan them all."""

import errno
import logging
import os
import sys

log = logging.getLogger(__name__)


class Watcher:
    """On inotify itself, since libraries above it hide an overflow. Where it can't work, it nominates everything."""

    def __init__(self, *, enabled: bool) -> None:
        self._folders: dict[int, bytes] = {}
        self._inotify = None
        if enabled and sys.platform == "linux":
            from inotify_simple import INotify, flags

            self._flags = flags
            writes = flags.MODIFY | flags.CLOSE_WRITE | flags.ATTRIB
            names = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
            self._mask = writes | names | flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK
            try:
                self._inotify = INotify(nonblocking=True)
            except OSError as error:
                self._give_up(error)

    def watch(self, folder: bytes) -> None:
        """Call it before listing the folder, so that nothing can happen unseen in between."""
        if self._inotify:
            try:
                self._folders[self._inotify.add_watch(os.fsdecode(folder), self._mask)] = folder
            except OSError as error:
                if error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES):
                    self._give_up(error)

    def nominations(self) -> tuple[set[bytes], bool]:
        """The paths with events since the last time, and whether that is all that may have changed."""
        paths, is_all = set(), self._inotify is not None
        while self._inotify and (events := self._inotify.read(timeout=0)):
            for watch, mask, _, name in events:
                if mask & (self._flags.Q_OVERFLOW | self._flags.UNMOUNT):
                    is_all = False
                elif folder := self._folders.get(watch):
                    paths.add(folder + b"/" + os.fsencode(name) if name else folder)
                    if mask & self._flags.IGNORED:
                        del self._folders[watch]
        return paths, is_all

    def close(self) -> None:
        if self._inotify:
            self._inotify.close()
            self._inotify = None

    def _give_up(self, error: OSError) -> None:
        log.warning("Every call will scan the whole workspace, since inotify is at a limit: %s", error.strerror)
        self.close()
