"""Answers each request that reaches the resident process, also when the gate can't be opened."""

import json
import logging
import os
import threading
from contextlib import suppress

from checkrein.app.installation import Installation
from checkrein.app.locations import sqlite_file
from checkrein.errors import CheckreinError
from checkrein.hooks.clients import CLIENTS
from checkrein.hooks.events import HookOutput, blocked, may_open_a_call, read_event, warned
from checkrein.hooks.resident.door import Door
from checkrein.hooks.setups import Setup
from checkrein.workspaces.workspace import NotReady

log = logging.getLogger(__name__)

_WAY_OUT = "Tell a person. `checkrein hooks status` shows more, and `checkrein hooks uninstall` goes on without it."


class Service:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._opening = setup, threading.Lock()
        self._door: Door | None = None
        self._store_file: int | None = None

    @property
    def is_busy(self) -> bool:
        return bool(self._door and self._door.calls.all())

    def answer(self, client_name: str, hook_parent: int, payload: bytes) -> HookOutput:
        client, event = CLIENTS[client_name], None
        try:
            event = read_event(client, payload)
            return self._opened().handle(event, hook_parent)
        except NotReady as error:
            problem = error.message
        except CheckreinError as error:
            problem = f"{error.message} {_WAY_OUT}"
        except Exception as error:
            log.exception("An event couldn't be handled.")
            problem = f"It failed with {type(error).__name__}: see {self._setup.folder / 'log'}. {_WAY_OUT}"
        may_be_a_call = (event.moment == "before" and event.call) if event else may_open_a_call(client, payload)
        client = event.client if event else client
        if may_be_a_call and not self._setup.allow_on_failure.exists():
            return blocked(client, f"Checkrein can't check this call, so it is blocked. {problem}")
        return warned(client, f"Checkrein: {problem}")

    def status(self) -> bytes:
        recorders = list(self._door.recorders.values()) if self._door else []
        return json.dumps({"pid": os.getpid(), "workspaces": [one.progress() for one in recorders]}).encode()

    def tidy(self) -> None:
        try:
            if self._door:
                self._door.tidy()
        except CheckreinError as error:
            log.warning("%s", error)

    def close(self) -> None:
        door, self._door = self._door, None
        if door:
            door.close()
            door.installation.close()

    def _opened(self) -> Door:
        with self._opening:
            # SQLite would go on writing to a file that has been deleted or replaced.
            if self._door and self._store_file != self._inode(self._door.installation.locations.store_url()):
                self.close()
            if self._door is None:
                installation = Installation(locations := self._setup.locations(), create=False)
                self._door, self._store_file = Door(self._setup, installation), self._inode(locations.store_url())
            return self._door

    @staticmethod
    def _inode(store_url: str) -> int | None:
        with suppress(OSError):
            return file.stat().st_ino if (file := sqlite_file(store_url)) else None
        return None
