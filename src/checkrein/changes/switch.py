"""The switch that stops agents' changes, and the check that every call makes against it."""

from collections.abc import Sequence

import sqlalchemy as sa

from checkrein.auth.permissions import authorize
from checkrein.auth.tokens import Principal, check_name, principals
from checkrein.changes.ledger import Ledger
from checkrein.changes.tables import ALL_AGENTS, NOT_DONE, SWITCH_LOCK, changes, switches
from checkrein.errors import NotFound, Refused
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json
from checkrein.store.engine import Store, Transaction
from checkrein.times import format_time

_IS_AGENT = (principals.c.name == sa.bindparam("agent")) & (principals.c.role == "agent")
_SWITCHED_OFF = sa.select(sa.func.min(switches.c.agent)).where(
    (switches.c.agent == ALL_AGENTS) | (switches.c.agent == sa.bindparam("agent")), ~switches.c.enabled
)
_STANDING = sa.select(_SWITCHED_OFF.scalar_subquery(), principals.c.acts_for).where(
    _IS_AGENT, principals.c.revoked_at.is_(None)
)


def check_credential(transaction: Transaction, agent: str) -> tuple[str | None, str | None]:
    """Returns the switch that is off for this agent, if one is, and the person for whom it acts."""
    return _unless_revoked(transaction.run(_STANDING, agent=agent), agent)


def _unless_revoked(standing: Sequence[tuple[str | None, str | None]], agent: str) -> tuple[str | None, str | None]:
    if not standing:
        raise Refused("not_allowed", f"The credential of {agent} was revoked. Stop, and tell the person you work for.")
    switched_off, acts_for = standing[0]
    return switched_off, acts_for


def admit(transaction: Transaction, agent: str, *, lock_agent: bool = False) -> str | None:
    """Refuse unless the agent may change things, and return the person for whom it acts.

    Switching off then waits for this transaction to end. With `lock_agent`, so do the agent's other calls.
    """
    transaction.send_lock(SWITCH_LOCK, shared=True)
    if lock_agent:
        transaction.send_lock(f"agent {agent}")
    standing = transaction.send(_STANDING, agent=agent)
    if lock_agent:
        _ = transaction.now  # Its call will need the time, which comes in the same round trip.
    switched_off, acts_for = _unless_revoked(standing(), agent)
    if switched_off:
        whose = "Agent changes are" if switched_off == ALL_AGENTS else f"Changes by {agent} are"
        raise Refused(
            "actions_off",
            f"{whose} switched off, so nothing was changed. Don't retry: tell a person what you wanted to change "
            "and why. Read tools still work.",
        )
    return acts_for


def switch_state(transaction: Transaction) -> Json:
    states = {
        row.agent: {"enabled": row.enabled, "changed_by": row.changed_by, "changed_at": format_time(row.changed_at)}
        for row in transaction.execute(switches.select().order_by(switches.c.agent))
    }
    overall = states.pop(ALL_AGENTS, {"enabled": True, "changed_by": None, "changed_at": None})
    return overall | {"agents_off": [{"agent": name} | state for name, state in states.items() if not state["enabled"]]}


class Switch:
    def __init__(self, store: Store, ledger: Ledger) -> None:
        self._store = store
        self._ledger = ledger

    def state(self, agent: str | None = None) -> Json:
        with self._store.read() as transaction:
            return switch_report(transaction, agent)

    def set(self, person: Principal, *, enabled: bool, agent: str | None = None) -> Json:
        """Once this has returned with `enabled=False`, no change starts in any process."""
        authorize(person, "switch" if enabled else "switch_off")
        with self._store.right_of_way(), self._store.write() as transaction:
            move_switch(transaction, self._ledger, person.actor, enabled=enabled, agent=agent)
            return switch_report(transaction, agent)


def move_switch(transaction: Transaction, ledger: Ledger, actor: str, *, enabled: bool, agent: str | None) -> None:
    transaction.lock(SWITCH_LOCK)
    if switch_report(transaction, agent)["enabled"] != enabled:
        ledger.write(transaction, Draft(Event.SWITCH_CHANGED, actor, {"enabled": enabled, "agent": agent}))


def require_agent(transaction: Transaction, agent: str) -> None:
    check_name(agent)
    if transaction.execute(principals.select().where(_IS_AGENT), {"agent": agent}).first() is None:
        raise NotFound(f"No agent is named {agent}. See: checkrein tokens list")


def switch_report(transaction: Transaction, agent: str | None) -> Json:
    """One switch, with the ids of the remote calls that it governs and that are still running."""
    state = switch_state(transaction)
    running = sa.select(changes.c.id).where(
        NOT_DONE, changes.c.result == "running", changes.c.lease_until > transaction.now
    )
    if agent is not None:
        require_agent(transaction, agent)
        own = next((off for off in state["agents_off"] if off["agent"] == agent), {"agent": agent, "enabled": True})
        state = own | {"all_enabled": state["enabled"]}
        running = running.where(changes.c.agent == agent)
    return state | {"running": [str(id_) for id_ in transaction.execute(running.order_by(changes.c.id)).scalars()]}
