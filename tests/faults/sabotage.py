"""Safeguards that a server can be started without, to show that the harness notices."""

from contextlib import nullcontext

from checkrein.changes import compare
from checkrein.store.exclusive import Locks
from checkrein.store.postgresql import PostgreSQL
from checkrein.targets.sql.sqlite.database import SQLite
from checkrein.targets.sql.sqlite.session import SQLiteSession
from checkrein.targets.upstream.connections.tool_caller import ToolCaller

_write = ToolCaller.write

REMOVALS = {
    "the comparison": (compare, "find_conflicts", lambda *_: []),
    "the lock on an upstream's record": (Locks, "hold", lambda *_: nullcontext()),
    "the switch's lock": (PostgreSQL, "lock", lambda *_, **__: None),
    "sending once": (ToolCaller, "write", lambda *arguments: [_write(*arguments) for _ in range(2)][-1]),
    "the commit": (SQLiteSession, "commit", lambda _: None),
    "the receipt": (SQLite, "committed", lambda *_: False),
}


def remove(safeguard):
    setattr(*REMOVALS[safeguard])
