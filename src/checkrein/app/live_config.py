"""The configuration as its file now has it, or the last good one if the file is broken."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from checkrein.app.config import Config, load_config
from checkrein.errors import BadInput

log = logging.getLogger(__name__)

_SAVE_SECONDS = 0.3


Built = TypeVar("Built")


class LiveConfig(Generic[Built]):
    """Keeps what is built from the file in step with it."""

    def __init__(self, path: Path | None, copy: Path | None = None) -> None:
        """Make it before the first reading of the file, so that no edit falls between the two."""
        self._path, self._copy = path, copy
        self._reloading = threading.Lock()
        self._seen = self._stamp()
        self.problem: str | None = None

    def start(self, first: Config, build: Callable[[Config], Built]) -> None:
        self._build, self._built = build, build(first)

    def current(self) -> Built:
        if self._stamp() != self._seen:
            with self._reloading:
                self._reload()
        return self._built

    def _reload(self) -> None:
        stamp = self._stamp()
        if stamp == self._seen:
            return
        if not stamp or not stamp[0]:
            # An editor empties or removes a file just before writing it, and an empty policy would allow everything.
            time.sleep(_SAVE_SECONDS)
            stamp = self._stamp()
        try:
            if stamp and not stamp[0]:  # A save that failed, on a full disk for one, leaves it so.
                raise BadInput(f"Configuration {self._path}: it is empty. If that is meant, put a comment in it.")
            self._built, self.problem = self._build(load_config(self._path, self._copy)), None
        except BadInput as error:
            self.problem = f"{error.message} The last good configuration stays in force."
            log.error("%s", self.problem)
        self._seen = stamp

    def _stamp(self) -> tuple[int, ...]:
        try:
            status = self._path and (self._copy or self._path).stat()
        except OSError:
            return ()
        return (status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino) if status else ()
