"""Safeguards that a server can be started without, to show that the harness notices."""

from contextlib import nullcontext

from checkrein.changes import compare
from checkrein.changes.approvals import decisions, holds
from checkrein.changes.search import backlog
from checkrein.changes.undo.reversal import Reversal
from checkrein.content.collector import Collector
from checkrein.errors import Unavailable
from checkrein.journal import journal
from checkrein.mcp import answers, own_tools
from checkrein.store.exclusive import Locks
from checkrein.store.postgresql import PostgreSQL
from checkrein.targets.sql.sqlite.database import SQLite
from checkrein.targets.sql.sqlite.session import SQLiteSession
from checkrein.targets.sql.target import Databases
from checkrein.targets.upstream.connections.tool_caller import ToolCaller
from checkrein.workspaces.capture.snapshot import Snapshot
from checkrein.workspaces.restoring.file_writing import FileWriter

_write, _execute, _load, _mark = ToolCaller.write, SQLiteSession.execute, Snapshot.load, Collector._mark
_entry = Reversal.entry


def _commit_all_but_the_last(session, statements):
    for sql in statements[:-1]:
        session._connection.executescript(f"{sql}; BEGIN IMMEDIATE")
    _execute(session, statements[-1:])


def _mark_once(collector, transaction):
    if not collector._last_hold:
        _mark(collector, transaction)


def _fail_unless_answered(change):
    return answers.ended_result(change) if change["answer"] else answers.tool_error(Unavailable("It failed."))


REMOVALS = {
    "the comparison": (compare, "find_conflicts", lambda *_: []),
    "the lock on an upstream's record": (Locks, "hold", lambda *_: nullcontext()),
    "the switch's lock": (PostgreSQL, "lock", lambda *_, **__: None),
    "sending once": (ToolCaller, "write", lambda *arguments: [_write(*arguments) for _ in range(2)][-1]),
    "the commit": (SQLiteSession, "commit", lambda _: None),
    "the receipt": (SQLite, "committed", lambda *_: False),
    "the last look at a file": (FileWriter, "_require_as_compared", lambda *_: None),
    "taking up open calls": (Snapshot, "load", lambda snapshot: (_load(snapshot)[0], [])),
    "the collector's second look": (Collector, "_mark", _mark_once),
    "an entry's hold on its chunks": (journal, "keep_chunks", lambda *_, **__: None),
    "one transaction": (SQLiteSession, "execute", _commit_all_but_the_last),
    "telling a waiter of doubt": (own_tools, "ended_result", _fail_unless_answered),
    "journaling a part as a part": (Reversal, "entry", lambda *arguments, in_part=False: _entry(*arguments)),
    "indexing each entry": (backlog, "_documents_of", lambda *_: ()),
    "the comparison with the preview": (decisions, "mismatch", lambda *_: None),
    "the approved call's fingerprint": (holds, "fingerprint_of", lambda call: call.tool),
    "a statement's other spellings": (Databases, "spellings", lambda *_: {}),
}


def remove(safeguard):
    setattr(*REMOVALS[safeguard])
