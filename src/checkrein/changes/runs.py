"""Names the run of a call that names none."""

import hashlib
import secrets
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

from checkrein.errors import BadInput
from checkrein.redaction import mask
from checkrein.store.engine import Transaction
from checkrein.store.schema import UtcTime, metadata

MAX_RUN_LENGTH = 200

open_runs = sa.Table(
    "open_runs",
    metadata,
    sa.Column("agent", sa.Text, primary_key=True),
    sa.Column("run", sa.Text, nullable=False),
    sa.Column("last_call_at", UtcTime, nullable=False),
)

_OF_AGENT = open_runs.c.agent == sa.bindparam("name")
_CONTINUE = (
    open_runs.update()
    .where(_OF_AGENT, open_runs.c.last_call_at > sa.bindparam("idle_since"))
    .values(last_call_at=sa.bindparam("now"))
    .returning(open_runs.c.run)
)
_END, _OPEN = open_runs.delete().where(_OF_AGENT), open_runs.insert()


def new_run_name() -> str:
    return f"{datetime.now(UTC):%m%d-%H%M}-{secrets.token_hex(3)}"


def checked_run(run: object) -> str:
    if not isinstance(run, str) or not run.strip() or len(run) > MAX_RUN_LENGTH or not run.isprintable():
        raise BadInput(f"run must be one line of text, of 1 to {MAX_RUN_LENGTH} characters, that names the task.")
    return stored_run(run.strip())


def stored_run(run: str) -> str:
    """A name that looks like a credential is masked, and gets a tag so that two such runs stay two."""
    shown = mask(run)
    return run if shown == run else f"{shown} {hashlib.sha256(run.encode()).hexdigest()[:6]}"


def run_until_idle(transaction: Transaction, agent: str, gap: timedelta) -> str:
    """For an agent with no connection to go by: the same run, until it has changed nothing for `gap`."""
    transaction.send_lock(f"agent {agent}")
    return continue_run(transaction, agent, gap)()


def continue_run(transaction: Transaction, agent: str, gap: timedelta) -> Callable[[], str]:
    """`run_until_idle` in two steps, so that it can share a round trip. Hold the agent's lock, and ask once."""
    now = transaction.now
    continued = transaction.send(_CONTINUE, name=agent, idle_since=now - gap, now=now)

    def name() -> str:
        if rows := continued():
            return str(rows[0][0])
        run = new_run_name()
        transaction.send(_END, name=agent)
        transaction.send(_OPEN, agent=agent, run=run, last_call_at=now)
        return run

    return name
