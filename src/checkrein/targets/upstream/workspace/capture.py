"""The workspaces that this process follows for its upstreams, each for as long as the process lasts."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from checkrein.app.plugin import Host
from checkrein.app.plugins import installed
from checkrein.errors import CheckreinError
from checkrein.targets.upstream.workspace.confinement import NotConfined
from checkrein.workspaces.config import WorkspaceConfig
from checkrein.workspaces.paths import to_text

if TYPE_CHECKING:
    from checkrein.workspaces.restoring.records import WorkspaceRecords
    from checkrein.workspaces.workspace import Workspace

FIRST_COPY_SECONDS = 40
"""How long a call waits for it. Many clients give up on a call after a minute."""
_IDLE_SECONDS = 30
_SECTION = "workspaces"


class Captures:
    def __init__(self, host: Host) -> None:
        self._host, self._lock = host, threading.Lock()
        self._open: dict[Path, tuple[Workspace, WorkspaceConfig]] = {}
        self._idle_timers: dict[Path, threading.Timer] = {}

    @property
    def config(self) -> WorkspaceConfig:
        """What is kept is set in one place, for upstreams and for coding agents."""
        return self._host.current().config.section(_SECTION) if _SECTION in installed() else WorkspaceConfig()

    def records(self) -> "WorkspaceRecords":
        from checkrein.workspaces.restoring.records import WorkspaceRecords

        return WorkspaceRecords(self._host.content, self.config)

    @contextmanager
    def turn(self, root: Path, seconds: float) -> Iterator["Workspace"]:
        """Calls and undos in a workspace take turns, in all processes, so that no step is taken for another's."""
        from checkrein.workspaces.capture.limits import TooLarge

        with self._exclusive(root, seconds):
            workspace = self._workspace(root)
            self._host.make_room()
            try:
                workspace.wait_ready(FIRST_COPY_SECONDS)
            except TooLarge as error:
                raise NotConfined(error.message) from None
            try:
                yield workspace
            finally:
                self._tidy_when_idle(workspace)

    def close(self) -> None:
        with self._lock:
            for timer in self._idle_timers.values():
                timer.cancel()
                timer.join()
            for workspace, _ in self._open.values():
                workspace.close()

    def _workspace(self, root: Path) -> "Workspace":
        from checkrein.workspaces.workspace import Workspace

        config = self.config
        with self._lock:
            workspace, opened_with = self._open.get(root, (None, None))
            if workspace is None or opened_with != config:
                if workspace:
                    workspace.close()
                workspace = Workspace(root, self._host.content, config, owner="upstreams")
                self._open[root] = workspace, config
        return workspace

    def _tidy_when_idle(self, workspace: "Workspace") -> None:
        def tidy() -> None:
            with suppress(CheckreinError), self._exclusive(workspace.root, 0):
                workspace.idle()

        with self._lock:
            if earlier := self._idle_timers.get(workspace.root):
                earlier.cancel()
            timer = self._idle_timers[workspace.root] = threading.Timer(_IDLE_SECONDS, tidy)
            timer.daemon = True
            timer.start()

    def _exclusive(self, root: Path, seconds: float) -> AbstractContextManager[None]:
        return self._host.store.exclusive([f"workspace {to_text(bytes(root))}"], seconds)
