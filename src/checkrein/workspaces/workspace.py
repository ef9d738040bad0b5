"""Looks at a project's folder before and after each call. The difference is the call's change."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from checkrein.content.content import Content
from checkrein.errors import CheckreinError, Unavailable
from checkrein.workspaces.capture.calls import OpenCall
from checkrein.workspaces.capture.limits import TooLarge
from checkrein.workspaces.capture.snapshot import Snapshot
from checkrein.workspaces.capture.tracker import Tracker
from checkrein.workspaces.captured import Captured
from checkrein.workspaces.config import WorkspaceConfig
from checkrein.workspaces.paths import describe, to_text
from checkrein.workspaces.roots import checked_root


class NotReady(Unavailable):
    pass


class Workspace:
    """Keep one for as long as possible, since it holds the scan's state. Any thread may use it."""

    def __init__(self, root: Path, content: Content, config: WorkspaceConfig, owner: str = "workspace") -> None:
        """Processes that follow the same folder for different ends each need an `owner` of their own."""
        self.root = checked_root(root)
        self._root, self._content, self._config = bytes(self.root), content, config
        self._snapshot = Snapshot(content, f"{owner} {to_text(self._root)}")
        self._lock, self._starting = threading.Lock(), threading.Lock()
        self._tracker: Tracker | None = None
        self._open: set[int] = set()
        self._resume = False
        self._thread: threading.Thread | None = None
        self._failure: CheckreinError | None = None
        self._progress = 0, 0

    def start(self, *, resume: bool = False) -> None:
        """Begins the first capture in a thread. With `resume`, calls that a killed process left open are taken up."""
        with self._starting:
            self._resume |= resume
            if self._thread is None:
                self._thread = threading.Thread(target=self._prepare, name="checkrein-capture", daemon=True)
                self._thread.start()

    def wait_ready(self, seconds: float) -> None:
        """Raises `NotReady` if that takes longer, and `Unavailable` if it failed. The next call then tries again."""
        if self._thread is None and self._tracker and not self._snapshot.has_gone:
            return
        self.start()
        if thread := self._thread:
            thread.join(seconds)
            if thread.is_alive():
                done, total = self._progress
                state = f"{done:,} of {total:,} files are read" if total else "its files are being listed"
                raise NotReady(f"Checkrein is making its first copy of {self.root}: {state}. Try again shortly.")
        if failure := self._failure:
            raise failure

    def open_calls(self) -> list[int]:
        return sorted(self._open)

    def begin(self, change_id: int, paths: Iterable[Path] | None = None) -> None:
        """A file tool gives the `paths` that it names, and its change is only those."""
        with self._tracking() as tracker:
            tracker.begin(change_id, None if paths is None else [bytes(self.root / path) for path in paths])
            self._open.add(change_id)

    def finish(self, change_id: int, *, seen: bool = True) -> Captured:
        """Without `seen`, the call's end was never reported. After `Unavailable` it is still open."""
        if change_id not in self._open:
            raise KeyError(change_id)
        try:
            with self._tracking() as tracker:
                captured = tracker.finish(change_id, seen=seen)
                self._open.remove(change_id)
        except TooLarge as error:
            captured = Captured(self._root, cannot_undo=error.message)
            self._open.discard(change_id)
        return captured

    def cancel(self, change_id: int) -> None:
        """For a call that never ran. What has happened since the last look is then nobody's change."""
        with self._lock:
            self._open.discard(change_id)
        with self._tracking() as tracker:
            if change_id in tracker.calls:
                tracker.cancel(change_id)

    def idle(self) -> None:
        """Scans everything, which finds what the watcher can't see."""
        with self._tracking() as tracker:
            tracker.scan()

    def close(self) -> None:
        with self._lock:
            self._drop()

    def _prepare(self) -> None:
        self._failure = None
        try:
            with self._tracking():
                pass
        except CheckreinError as error:
            self._failure = error
        finally:
            with self._starting:
                self._thread = None

    @contextmanager
    def _tracking(self) -> Iterator[Tracker]:
        with self._lock:
            try:
                if self._tracker is None or self._snapshot.has_gone:
                    self._drop()
                    self._tracker = self._load()
                yield self._tracker
            except BaseException as error:
                self._drop()
                if isinstance(error, OSError):
                    raise Unavailable(f"{self.root} can't be captured: {describe(error)}.") from error
                raise

    def _load(self) -> Tracker:
        known, calls = self._snapshot.load()
        if self._resume:
            self._open.update(call.change_id for call in calls if not self._content.notes(call.change_id))
            self._resume = False
        stored = {call.change_id: call for call in calls}
        tracker = Tracker(self._root, self._content, self._config, self._snapshot, known)
        tracker.calls = {id_: stored.get(id_) or OpenCall(id_, 0, set(), lost=True) for id_ in self._open}
        try:
            tracker.scan(self._report)
        except BaseException:
            tracker.close()
            raise
        return tracker

    def _report(self, done: int, total: int) -> None:
        self._progress = done, total

    def _drop(self) -> None:
        if self._tracker:
            self._tracker.close()
        self._tracker, self._progress = None, (0, 0)
