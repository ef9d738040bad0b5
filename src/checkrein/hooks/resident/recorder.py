"""Takes one workspace's calls through the gate, with a look at the folder before and after each."""

import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from checkrein.app.installation import Installation
from checkrein.changes.gate.request import Caller
from checkrein.changes.target import Outcome
from checkrein.errors import CheckreinError, Refused
from checkrein.hooks.config import SECTION
from checkrein.hooks.resident.open_calls import OpenCall, OpenCalls
from checkrein.hooks.tools import ONLY_THE_WORKSPACE
from checkrein.workspaces.workspace import Workspace

READY_SECONDS = 30.0
_IDLE_SECONDS = 30


class Recorder:
    def __init__(self, installation: Installation, root: Path, calls: OpenCalls) -> None:
        self._installation, self._calls, self.root = installation, calls, root
        self.lock = threading.RLock()
        self._leases: dict[int, ExitStack] = {}
        self._just_ended: set[int] = set()
        """The changes whose closing events are being handled. A later look also sees what others have done since."""
        self._last_call: float | None = None
        self._resumed = False
        self._open_workspace()

    def _open_workspace(self) -> None:
        self._config = self._installation.current().config.section(SECTION)
        self._workspace = Workspace(self.root, self._installation.content, self._config)
        self._workspace.start(resume=True)

    def _own_calls(self) -> list[OpenCall]:
        return [call for call in self._calls.all() if call.workspace == str(self.root)]

    def get_ready(self) -> None:
        with self.lock:
            if self._installation.current().config.section(SECTION) != self._config and not self._own_calls():
                self._workspace.close()
                self._open_workspace()
        self._workspace.wait_ready(READY_SECONDS)
        with self.lock:
            if not self._resumed:
                for call in self._own_calls():
                    self._keep_alive(call.change_id)
                self._resumed = True
            for call in [call for call in self._own_calls() if call.ended]:
                self.finish(call, seen=False)
            for orphan in set(self._workspace.open_calls()) - {call.change_id for call in self._own_calls()}:
                change = self._installation.current().listing.one(str(orphan))
                captured = self._workspace.finish(orphan, seen=False)
                self._journal(orphan, change["agent"], captured.outcome(change["summary"]))
        self._installation.make_room()

    def begin(self, call: OpenCall, paths: list[Path] | None) -> None:
        """For a call that the gate has let through. The caller holds `lock`."""
        self._workspace.begin(call.change_id, paths)
        self._keep_alive(call.change_id)
        self._calls.add(call)

    def finish(self, call: OpenCall, *, seen: bool) -> None:
        if not seen:
            return self._finish(call)
        self._just_ended.add(call.change_id)
        call.ended = True
        try:
            return self._finish(call)
        finally:
            self._just_ended.discard(call.change_id)

    def _finish(self, call: OpenCall) -> None:
        self._workspace.wait_ready(READY_SECONDS)
        with self.lock:
            if call not in self._calls.all():
                return
            if call.change_id in self._workspace.open_calls():
                captured = self._workspace.finish(call.change_id, seen=call.change_id in self._just_ended)
                outcome = captured.outcome(call.summary)
                asked = call.asked_because and f"{ONLY_THE_WORKSPACE} {call.asked_because}"
                message = " ".join(filter(None, (outcome.message, asked))) or None
                self._journal(call.change_id, call.agent, replace(outcome, message=message))
            else:  # It was captured, and then couldn't be journaled.
                self._end_lease(call.change_id)
                self._installation.current().outcomes.settle("server:hooks", str(call.change_id))
            self._forget(call)

    def cancel(self, call: OpenCall, why: str) -> None:
        with self.lock:
            if call in self._calls.all():
                self._workspace.cancel(call.change_id)
                self._journal(call.change_id, call.agent, Refused("not_allowed", why))
                self._forget(call)

    def rest(self) -> None:
        if self._last_call and time.monotonic() - self._last_call > _IDLE_SECONDS:
            self._last_call = None
            self._workspace.idle()

    def progress(self) -> str:
        try:
            self._workspace.wait_ready(0)
        except CheckreinError as error:
            return error.message
        return f"Following {self.root}."

    def close(self) -> None:
        for change_id in list(self._leases):
            self._end_lease(change_id)
        self._workspace.close()

    def _journal(self, change_id: int, agent: str, outcome: Outcome | Exception) -> None:
        with suppress(Refused):  # Someone has settled it meanwhile.
            self._installation.current().gate.finish(Caller(agent), str(change_id), outcome)

    def _keep_alive(self, change_id: int) -> None:
        if change_id not in self._leases:
            self._leases[change_id] = lease = ExitStack()
            lease.enter_context(self._installation.current().outcomes.leases.renewed(change_id))

    def _end_lease(self, change_id: int) -> None:
        self._leases.pop(change_id, ExitStack()).close()

    def _forget(self, call: OpenCall) -> None:
        self._end_lease(call.change_id)
        self._calls.remove(call)
        self._last_call = time.monotonic()
