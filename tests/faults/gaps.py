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
from checkrein.changes.gate.agent_call import AgentCall
from checkrein.changes.gate.gate import Gate
from checkrein.changes.gate.lifecycle import Write
from checkrein.changes.ledger import Ledger
from checkrein.changes.undo.rewind import Rewind
from checkrein.changes.undo.undo import Undo
from checkrein.content import collector, writer
from checkrein.content.turns import Turns
from checkrein.hooks.resident.door import Door
from checkrein.journal import staging
from checkrein.journal.entries import Event
from checkrein.store.postgresql_session import PipelinedSession
from checkrein.targets.alerting.target import AlertSettings
from checkrein.targets.forges.api import Api
from checkrein.targets.forges.target import Reviews
from checkrein.targets.forges.writing import restoring
from checkrein.targets.sql.target import Databases
from checkrein.targets.sql.undo import restore
from checkrein.targets.upstream.changing import restoring as upstream
from checkrein.targets.upstream.target import Upstream
from checkrein.workspaces.restoring.records import WorkspaceRecords
from checkrein.workspaces.restoring.restoration import Restoration
from checkrein.workspaces.workspace import Workspace

_OF_A_CALL = ("planned", "before entry", "entry uncommitted", "before call", "mid call", "after call")
_OF_A_RESTORE = ("before entry", "entry uncommitted", "before call", "compared", "mid call", "after call")
_OF_AN_END = ("outcome uncommitted", "before answer")
_OF_A_CAPTURE = ("before content", "content uncommitted", "captured")
_OF_A_CLEAN_UP = ("before content", "swept", "content uncommitted", "outcome uncommitted")
OF_A_LARGE_ENTRY = ("staged", "staging left")
GAPS = {*OF_A_LARGE_ENTRY, *_OF_A_CALL, *_OF_A_RESTORE, *_OF_AN_END, *_OF_A_CAPTURE, *_OF_A_CLEAN_UP}
RESTORES = ("undo", "redo", "rewind", "undo in part")
_OPENING = (Event.ACTION_CALLED, Event.ACTION_APPROVED, Event.RESTORE_STARTED)
_CLOSING = (Event.ACTION_DONE, Event.ACTION_UNDONE, Event.ACTION_REDONE, Event.ACTION_PARTLY_UNDONE)


def gaps_of(target, action):
    """Those that this action passes through."""
    if action == "clean up":
        return list(_OF_A_CLEAN_UP)
    restores = action in RESTORES
    absent = set() if target in ("reviews", "workspace") else {"mid call"}
    if target == "settings":
        absent |= {"compared", "before entry", "entry uncommitted"} if restores else {"outcome uncommitted"}
    own = _OF_A_RESTORE if restores else _OF_A_CALL + _OF_A_CAPTURE * (target == "workspace")
    own += OF_A_LARGE_ENTRY * (target in ("sqlite", "postgresql"))
    return [gap for gap in (*own, *_OF_AN_END) if gap not in absent]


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

    def install(self, files):
        """In the server's process."""
        _wrap(Ledger, "write", self._around_entry)
        for target in (AlertSettings, Databases, Upstream, Reviews):
            _wrap(target, "apply", self._around_call)
            _wrap(target, "restore", self._around_call)
        for module in (restore, upstream, restoring):
            _wrap(module, "require_unchanged", self._then("compared"))
        _wrap(psycopg.Connection, "commit", self._around_commit)
        _wrap(PipelinedSession, "commit", self._around_stores_commit)
        _wrap(Api, "write", self._then("mid call"))
        for write in (Write, AgentCall):
            _wrap(write, "judge", self._then("planned"))
        self._install_for_workspaces(files)
        _wrap(staging, "_parts", self._between_parts)
        _wrap(staging, "_release", self._first("staging left"))
        _wrap(Turns, "write", self._first("before content"))
        _wrap(collector.Collector, "_repack", self._first("swept"))
        for module, name in ((writer, "add_hold"), (collector, "insert_pack")):
            _wrap(module, name, self._then("content uncommitted"))
        for owner, name in ((Gate, "write"), (Approvals, "approve"), (Undo, "_with_ways_out"), (Rewind, "rewind")):
            _wrap(owner, name, self._around_request)

    def _install_for_workspaces(self, files):
        def in_turn(proceed, *_):
            with files.persons_turn():
                return proceed()

        def noting(proceed, *paths):
            return self._then("mid call")(proceed) if files.note(paths[-1]) else proceed()

        _wrap(WorkspaceRecords, "restore", in_turn)
        _wrap(WorkspaceRecords, "restore", self._around_call)
        _wrap(Restoration, "write", self._first("compared"))
        for name in ("replace", "unlink"):
            _wrap(os, name, noting)
        for name, before, after in (("begin", "before call", "mid call"), ("finish", "after call", "captured")):
            _wrap(Workspace, name, self._first(before))
            _wrap(Workspace, name, self._then(after))
        _wrap(Door, "handle", self._around_request)

    def _around_entry(self, proceed, _ledger, _transaction, first, *_):
        if first.event in _OPENING:
            self.reach("before entry")
        entry = proceed()
        if first.event in (*_OPENING, *_CLOSING, Event.CONTENT_REMOVED):
            self.reach("entry uncommitted" if first.event in _OPENING else "outcome uncommitted")
        return entry

    def _around_call(self, proceed, *arguments):
        if arguments[-1].rehearsal:
            return proceed()
        self.reach("before call")
        result = proceed()
        self.reach("after call")
        return result

    def _between_parts(self, proceed, _chunks):
        for part in proceed():
            yield part
            self.reach("staged")

    def _around_commit(self, proceed, connection):
        with suppress(FileNotFoundError):
            self.cut_commit.unlink()
            with socket.socket(fileno=os.dup(connection.fileno())) as line:
                line.shutdown(socket.SHUT_RD)
        return proceed()

    def _around_stores_commit(self, proceed, session):
        """The statements that go with the commit stay unsent until then."""
        return self._around_commit(proceed, session._connection.connection.dbapi_connection)

    def _around_request(self, proceed, *_):
        with self._locked(fcntl.LOCK_SH):
            return self._then("before answer")(proceed)

    def _first(self, gap):
        def around(proceed, *_):
            self.reach(gap)
            return proceed()

        return around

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
