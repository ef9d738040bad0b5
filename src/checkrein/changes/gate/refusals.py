"""Journals the gate's refusals, and switches off an agent that keeps earning them."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

import sqlalchemy as sa

from checkrein.changes.config import ChangesConfig
from checkrein.changes.gate.connection_runs import ConnectionRuns
from checkrein.changes.gate.request import Caller, check_size, named_run
from checkrein.changes.gate.throttling import count_instead
from checkrein.changes.ledger import Ledger
from checkrein.changes.policy.rules import Policy
from checkrein.changes.runs import run_until_idle
from checkrein.changes.switch import move_switch
from checkrein.changes.tables import first_id_since, refusals, switches
from checkrein.errors import BadInput, CheckreinError
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json
from checkrein.redaction import excerpt
from checkrein.store.engine import Store, Transaction

REFUSAL_WINDOW = timedelta(minutes=10)
BY_POLICY = "policy:switch_off_after_refusals"

_MOST_KEPT_OF_ARGUMENTS = 20_000


class Refusals:
    def __init__(self, store: Store, ledger: Ledger, policy: Policy, config: ChangesConfig) -> None:
        self._store = store
        self._ledger = ledger
        self._policy = policy
        self._config = config

    def record(
        self,
        caller: Caller,
        tool: str,
        arguments: Json,
        refusal: CheckreinError,
        conceal: Callable[[str], str] | None,
        *,
        names_run: bool = True,
    ) -> None:
        run = kept = None
        with suppress(BadInput):
            kept = arguments if check_size(arguments) <= _MOST_KEPT_OF_ARGUMENTS else None
            run = named_run(arguments) if names_run else None
        with self._store.write() as transaction:
            transaction.lock(f"agent {caller.agent}")
            session = caller.run or run_until_idle(transaction, caller.agent, self._config.run_gap)
            run, _ = ConnectionRuns(transaction, caller, self._config.run_gap).join(run, can_name=names_run)
            details = {"run": run or session, "tool": excerpt(tool, 200), "code": refusal.code}
            details["message"] = excerpt(refusal.message, 2000)
            hidden = {"message": conceal(details["message"])} if conceal else {}
            if not count_instead(transaction, self._ledger, caller.agent, details | hidden):
                self._ledger.write(transaction, Draft(Event.REFUSED, caller.actor, details, kept, conceal=conceal))
            had_enough = refusal.code != "actions_off" and self._has_had_enough(transaction, caller.agent)
        if had_enough:
            # In a transaction of its own, because the switch's lock comes before all others.
            with self._store.write() as transaction:
                move_switch(transaction, self._ledger, BY_POLICY, enabled=False, agent=caller.agent)

    def _has_had_enough(self, transaction: Transaction, agent: str) -> bool:
        limit = self._policy.limits(agent).switch_off_after_refusals
        if limit is None:
            return False
        # Switching an agent back on gives it a fresh start.
        since = transaction.now - REFUSAL_WINDOW
        last_switched = transaction.execute(sa.select(switches.c.changed_at).where(switches.c.agent == agent)).scalar()
        recent = sa.select(sa.func.coalesce(sa.func.sum(refusals.c.calls), 0)).where(
            refusals.c.agent == agent,
            refusals.c.id >= first_id_since(refusals, max(since, last_switched or since)),
            refusals.c.code != "actions_off",
        )
        return bool(transaction.execute(recent).scalar_one() >= limit)
