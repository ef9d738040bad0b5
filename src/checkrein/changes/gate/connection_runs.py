"""The run that a connection has named, for its calls that name none. It is in the store, so any server knows it."""

import hashlib
from dataclasses import asdict, dataclass, replace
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
_UPDATE = connection_runs.update().where(_IS_IT)


@dataclass(frozen=True, slots=True)
class _Names:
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
    """Its caller holds the agent's lock."""

    def __init__(self, transaction: Transaction, caller: Caller, gap: timedelta) -> None:
        self._transaction, self._caller, self._gap = transaction, caller, gap

    def begin(self, run: str, evidence: str | None) -> None:
        self._save(_Names(begun=run, evidence=evidence and storable(mask(evidence)), last_named=run))

    def join(self, named: str | None, *, can_name: bool) -> Joined:
        if self._caller.connection is None:
            return Joined(named)
        # Clients with no session can't be told apart, so what one of them named lapses when all are idle.
        since = self._transaction.now - (FORGOTTEN_AFTER if self._caller.connection else self._gap)
        found = self._transaction.run(_FIND, **self._key(), since=since)
        is_session = self._caller.connection and not self._caller.run
        names = _Names(*found[0]) if found else _Names(own=new_run_name() if is_session else None)
        names = replace(names, last_named=named or names.last_named)
        if names != _Names():
            self._save(names)
        run = (named or names.begun if can_name else names.last_named) or names.own
        return Joined(run, names.evidence if run == names.begun else None)

    def _key(self) -> dict[str, str]:
        """A session's id is the client's word, and is as good as a credential for that session."""
        digest = hashlib.sha256((self._caller.connection or "").encode()).hexdigest()[:32]
        return {"name": self._caller.agent, "id": digest}

    def _save(self, names: _Names) -> None:
        transaction, key = self._transaction, self._key()
        values = asdict(names) | {"used_at": transaction.now}
        if not transaction.execute(_UPDATE, key | values).rowcount:
            is_forgotten = connection_runs.c.used_at < transaction.now - FORGOTTEN_AFTER
            transaction.execute(connection_runs.delete().filter_by(agent=key["name"]).where(is_forgotten))
            transaction.execute(connection_runs.insert(), {"agent": key["name"], "connection": key["id"]} | values)
