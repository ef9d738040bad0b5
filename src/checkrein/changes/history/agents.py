"""Views of the agents and of their runs."""

import sqlalchemy as sa

from checkrein.auth.permissions import authorize
from checkrein.auth.tokens import Principal, principals
from checkrein.changes.gate.agent_call import Checks
from checkrein.changes.gate.budgets import budget_use
from checkrein.changes.history.change_range import ChangeRange
from checkrein.changes.policy.check import dead_rules, explain
from checkrein.changes.records.net_effect import NetEffects
from checkrein.changes.records.paging import Window
from checkrein.changes.registry import Registry
from checkrein.changes.switch import switch_state
from checkrein.compat.renamed import renamed_keywords
from checkrein.journal.journal import Journal
from checkrein.journal.records import Json
from checkrein.journal.sealing import masked
from checkrein.store.engine import Store
from checkrein.store.paging import DEFAULT_LIMIT


class Agents:
    def __init__(self, store: Store, journal: Journal, registry: Registry, checks: Checks) -> None:
        self._store = store
        self._net_effects = NetEffects(store, journal, registry)
        self._registry = registry
        self._policy, self._own_files = checks.policy, checks.own_files

    def agents(self, person: Principal) -> Json:
        """Each agent with its own switch and limits, and the policy's rules."""
        authorize(person, "view")
        active = sa.select(principals.c.name).where(principals.c.role == "agent", principals.c.revoked_at.is_(None))
        with self._store.read() as transaction:
            off = {state["agent"]: state for state in switch_state(transaction)["agents_off"]}
            names = sorted(transaction.execute(active).scalars())
            budgets = {name: budget_use(transaction, name, self._policy.limits(name)) for name in names}
        return {
            "agents": [
                off.get(name, {"agent": name, "enabled": True})
                | {"limits": self._policy.limits(name).model_dump(exclude_none=True), "budgets": budgets[name]}
                for name in names
            ],
            "policy": [masked(rule.model_dump(exclude_none=True)) for rule in self._policy.rules],
            "warnings": list(dead_rules(self._policy, self._registry)),
        }

    def explain(
        self, person: Principal, agent: str, tool: str, arguments: object, records: int, *, undoable: bool
    ) -> Json:
        authorize(person, "view")
        return explain(
            self._policy, self._registry, self._own_files, (agent, tool, arguments), records, undoable=undoable
        )

    @renamed_keywords(stretch="change_range")
    def net_effect(
        self,
        person: Principal,
        change_range: ChangeRange,
        limit: int = DEFAULT_LIMIT,
        cursor: str | None = None,
        search: str | None = None,
    ) -> Json:
        """Each record as the range found it and as it left it, over the changes that still stand."""
        authorize(person, "view")
        window = Window.of(limit, cursor)
        with self._store.read() as transaction:
            change_range = change_range.resolved(transaction)
            found = change_range.changes(transaction)
        return {"agent": change_range.agent, "run": change_range.run} | self._net_effects.of(found, window, search)
