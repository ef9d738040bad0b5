"""The run that a connection has named, for its calls that name none. It is in the store, so any server knows it."""

import hashlib
from datetime import timedelta
from typing import NamedTuple

import sqlalchemy as sa

from checkrein.changes.gate.request import Caller
from checkrein.changes.runs import new_run_name
from checkrein.redaction import mask
from checkrein.store.engine import Transaction
from checkrein.store.schema import UtcTime, metadata
from checkrein.text import storable

FORGOTTEN_AFTER = timedelta(days=30)

connection_runs = sa.Table(
    "connection_runs",
    metadata,
    sa.Column("agent", sa.Text, primary_key=True),
    sa.Column("connection", sa.Text, primary_key=True),
    sa.Column("own", sa.Text),
    sa.Column("begun", sa.Text),
    sa.Column("evidence", sa.Text),
    sa.Column("last_named", sa.Text),
    sa.Column("used_at", UtcTime, nullable=False, index=True),
)

_IS_IT = (connection_runs.c.agent == sa.bindparam("name")) & (connection_runs.c.connection == sa.bindparam("id"))
_FIND = sa.select(*connection_runs.c["own", "begun", "evidence", "last_named"]).where(
    _IS_IT, connection_runs.c.used_at > sa.bindparam("since")
)
_UPDATE, _INSERT = connection_runs.update().where(_IS_IT), connection_runs.insert()
_DELETE = connection_runs.delete().where(
    connection_runs.c.agent == sa.bindparam("name"),
    (connection_runs.c.connection == sa.bindparam("id")) | (connection_runs.c.used_at < sa.bindparam("since")),
)


class _Names(NamedTuple):
    own: str | None = None
    """Of an HTTP session, until it names another."""
    begun: str | None = None
    evidence: str | None = None
    """For the run that was begun."""
    last_named: str | None = None
    """By `begin_run`, or by a call's `run`."""


class Joined(NamedTuple):
    run: str | None
    """None leaves the call in its session's run."""
    evidence: str | None = None


class ConnectionRuns:
    """For one call, whose transaction holds the agent's lock."""

    def __init__(self, transaction: Transaction, caller: Caller, gap: timedelta) -> None:
        self._transaction, self._caller = transaction, caller
        self._key, self._found = _key_of(caller), None
        if caller.connection is not None:
            # Clients with no session can't be told apart, so what one of them named lapses when all are idle.
            since = transaction.now - (FORGOTTEN_AFTER if caller.connection else gap)
            self._found = transaction.send(_FIND, **self._key, since=since)

    def begin(self, run: str, evidence: str | None) -> None:
        self._save(_Names(begun=run, evidence=evidence and storable(mask(evidence)), last_named=run), exists=False)

    def join(self, named: str | None, *, can_name: bool) -> Joined:
        if self._found is None:
            return Joined(named)
        found = self._found()
        is_session = self._caller.connection and not self._caller.run
        names = _Names(*found[0]) if found else _Names(own=new_run_name() if is_session else None)
        names = names._replace(last_named=named or names.last_named)
        if names != _Names():
            self._save(names, exists=bool(found))
        run = (named or names.begun if can_name else names.last_named) or names.own
        return Joined(run, names.evidence if run == names.begun else None)

    def _save(self, names: _Names, *, exists: bool) -> None:
        """Unless its row is known to exist, any that there is is replaced."""
        transaction, key = self._transaction, self._key
        values = names._asdict() | {"used_at": transaction.now}
        if exists:
            transaction.send(_UPDATE, **key, **values)
        else:
            transaction.send(_DELETE, **key, since=transaction.now - FORGOTTEN_AFTER)
            transaction.send(_INSERT, agent=key["name"], connection=key["id"], **values)


def _key_of(caller: Caller) -> dict[str, str]:
    """A session's id is the client's word, and is as good as a credential for that session."""
    return {"name": caller.agent, "id": hashlib.sha256((caller.connection or "").encode()).hexdigest()[:32]}
