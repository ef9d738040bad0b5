"""Holds a server's request at a chosen step, so that a fault can be aimed there.

The harness and the server share a folder. A gap is armed by a file of its name, which the first request to reach it
renames, and that request waits until the renamed file is gone.
"""

import fcntl
import os
import socket
import time
from contextlib import contextmanager, suppress
from functools import wraps

import psycopg

from checkrein.changes.approvals.decisions import Approvals
from checkrein.changes.gate.gate import Gate
from checkrein.changes.ledger import Ledger
from checkrein.changes.undo.rewind import Rewind
from checkrein.changes.undo.undo import Undo
from checkrein.journal.entries import Event
from checkrein.targets.alerting.target import AlertSettings
from checkrein.targets.forges.api import Api
from checkrein.targets.forges.target import Reviews
from checkrein.targets.forges.writing import restoring
from checkrein.targets.sql.target import Databases
from checkrein.targets.sql.undo import restore
from checkrein.targets.upstream.changing import restoring as upstream
from checkrein.targets.upstream.target import Upstream

GAPS = (
    "before entry",
    "entry uncommitted",
    "before call",
    "compared",
    "mid call",
    "after call",
    "outcome uncommitted",
    "before answer",
)
_OPENING = (Event.ACTION_CALLED, Event.ACTION_APPROVED, Event.RESTORE_STARTED)
_CLOSING = (Event.ACTION_DONE, Event.ACTION_UNDONE, Event.ACTION_REDONE)


def gaps_of(target, action):
    """Those that this action passes through."""
    restores = action in ("undo", "redo", "rewind")
    absent = {"mid call"} if target != "reviews" else set()
    if target == "settings":
        absent |= {"compared", "before entry", "entry uncommitted"} if restores else {"outcome uncommitted"}
    if not restores:
        absent.add("compared")
    return [gap for gap in GAPS if gap not in absent]


class Trap:
    def __init__(self, folder):
        self._folder, self._sprung = folder, folder / "sprung"
        self.cut_commit = folder / "cut commit"
        """While this file exists, the next commit on PostgreSQL is sent, and its connection then lost."""

    def arm(self, gap):
        (self._folder / gap).touch()

    @property
    def is_sprung(self):
        return self._sprung.exists()

    def release(self):
        for name in (*GAPS, self._sprung.name):
            (self._folder / name).unlink(missing_ok=True)

    def reach(self, gap):
        with suppress(FileNotFoundError):
            (self._folder / gap).rename(self._sprung)
            while self.is_sprung:
                time.sleep(0.002)

    def wait_until_idle(self):
        """A request goes on after its client has hung up."""
        with self._locked(fcntl.LOCK_EX):
            pass

    def install(self):
        """In the server's process."""
        _wrap(Ledger, "write", self._around_entry)
        for target in (AlertSettings, Databases, Upstream, Reviews):
            _wrap(target, "apply", self._around_call)
            _wrap(target, "restore", self._around_call)
        for module in (restore, upstream, restoring):
            _wrap(module, "require_unchanged", self._then("compared"))
        _wrap(psycopg.Connection, "commit", self._around_commit)
        _wrap(Api, "write", self._then("mid call"))
        for owner, name in ((Gate, "write"), (Approvals, "approve"), (Undo, "_with_ways_out"), (Rewind, "rewind")):
            _wrap(owner, name, self._around_request)

    def _around_entry(self, proceed, _ledger, _transaction, first, *_):
        if first.event in _OPENING:
            self.reach("before entry")
        entry = proceed()
        if first.event in _OPENING + _CLOSING:
            self.reach("entry uncommitted" if first.event in _OPENING else "outcome uncommitted")
        return entry

    def _around_call(self, proceed, *arguments):
        if arguments[-1].rehearsal:
            return proceed()
        self.reach("before call")
        result = proceed()
        self.reach("after call")
        return result

    def _around_commit(self, proceed, connection):
        with suppress(FileNotFoundError):
            self.cut_commit.unlink()
            with socket.socket(fileno=os.dup(connection.fileno())) as line:
                line.shutdown(socket.SHUT_RD)
        return proceed()

    def _around_request(self, proceed, *_):
        with self._locked(fcntl.LOCK_SH):
            return self._then("before answer")(proceed)

    def _then(self, gap):
        def around(proceed, *_):
            result = proceed()
            self.reach(gap)
            return result

        return around

    @contextmanager
    def _locked(self, mode):
        with (self._folder / "busy").open("a") as busy:
            fcntl.flock(busy, mode)
            yield


def _wrap(owner, name, around):
    original = getattr(owner, name)

    @wraps(original)
    def wrapped(*arguments, **options):
        return around(lambda: original(*arguments, **options), *arguments)

    setattr(owner, name, wrapped)
