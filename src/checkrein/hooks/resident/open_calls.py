"""The calls that have begun and not yet ended. They are kept in a file, so that a new resident process can end them."""

import threading
from contextlib import suppress

import msgspec

from checkrein.files import replace_file
from checkrein.hooks.setups import Setup


class OpenCall(msgspec.Struct, eq=False):
    change_id: int
    agent: str
    session: str
    subagent: str
    key: str
    sent_at: str | None
    tool: str
    workspace: str
    summary: str
    asked_because: str | None
    must_prompt: bool
    ended: bool = False
    """Its closing event came, but its change couldn't be journaled yet."""


class OpenCalls:
    def __init__(self, setup: Setup) -> None:
        self._file, self._lock, self._calls = setup.folder / "open-calls.json", threading.Lock(), list[OpenCall]()
        with suppress(OSError, msgspec.DecodeError):  # The workspaces themselves also know what was open.
            self._calls = msgspec.json.decode(self._file.read_bytes(), type=list[OpenCall])

    def all(self) -> list[OpenCall]:
        """The oldest first."""
        return self._calls

    def of_session(self, session: str) -> list[OpenCall]:
        return [call for call in self._calls if call.session == session]

    def add(self, call: OpenCall) -> None:
        with self._lock:
            self._save([*self._calls, call])

    def remove(self, call: OpenCall) -> None:
        with self._lock:
            self._save([other for other in self._calls if other is not call])

    def _save(self, calls: list[OpenCall]) -> None:
        self._calls = calls
        replace_file(self._file, msgspec.json.encode(calls))
