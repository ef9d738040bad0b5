"""Views of the agents and of their runs."""

from itertools import islice

import sqlalchemy as sa

from checkrein.auth.permissions import authorize
from checkrein.auth.tokens import Principal, principals
from checkrein.changes.compare import differing_fields
from checkrein.changes.gate.agent_call import Checks
from checkrein.changes.history.change_range import ChangeRange
from checkrein.changes.policy.check import dead_rules, explain
from checkrein.changes.records.describing import PLAINLY, describe_record
from checkrein.changes.registry import Registry
from checkrein.changes.switch import switch_state
from checkrein.changes.target import Presenting
from checkrein.compat.renamed import renamed_keywords
from checkrein.journal.journal import Journal
from checkrein.journal.records import Json, Key, Row, Shape, without
from checkrein.journal.sealing import masked
from checkrein.store.engine import Store
from checkrein.store.paging import DEFAULT_LIMIT, check_limit, cursor_number


class Agents:
    def __init__(self, store: Store, journal: Journal, registry: Registry, checks: Checks) -> None:
        self._store = store
        self._journal = journal
        self._registry = registry
        self._policy, self._own_files = checks.policy, checks.own_files

    def agents(self, person: Principal) -> Json:
        """Each agent with its own switch and limits, and the policy's rules."""
        authorize(person, "view")
        active = sa.select(principals.c.name).where(principals.c.role == "agent", principals.c.revoked_at.is_(None))
        with self._store.read() as transaction:
            off = {state["agent"]: state for state in switch_state(transaction)["agents_off"]}
            names = sorted(transaction.execute(active).scalars())
        return {
            "agents": [
                off.get(name, {"agent": name, "enabled": True})
                | {"limits": self._policy.limits(name).model_dump(exclude_none=True)}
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
        self, person: Principal, change_range: ChangeRange, limit: int = DEFAULT_LIMIT, cursor: str | None = None
    ) -> Json:
        """Each record as the range found it and as it left it, over the changes that still stand."""
        authorize(person, "view")
        start = 0 if cursor is None else cursor_number(cursor)
        stop = start + check_limit(limit)
        net: dict[tuple[Shape, Key], Row] = {}
        presenters: dict[Shape, Presenting] = {}
        standing = unknown = 0
        with self._store.read() as transaction:
            change_range = change_range.resolved(transaction)
            found = change_range.changes(transaction)
            for change in reversed(found):
                if change.undone_by or change.result not in ("done", "running", "unknown"):
                    continue
                records = self._journal.records(transaction, change.applied_seq or 0)
                standing, unknown = standing + (change.result == "done"), unknown + (not records)
                if records and change.partial_seq:
                    records = without(records, self._journal.records(transaction, change.partial_seq) or {})
                for shape, rows in (records or {}).items():
                    presenters[shape] = self._registry.target(change.target) or PLAINLY
                    for key, before, after in rows:
                        net[shape, key] = (key, net.get((shape, key), (key, before))[1], after)
        effects = [(shape, row) for (shape, _), row in net.items() if differing_fields(shape, row[1], row[2])]
        return {
            "agent": change_range.agent,
            "run": change_range.run,
            "calls": len(found),
            "standing": standing,
            "unknown": unknown,
            "record_count": len(effects),
            "records": [
                describe_record(shape, row, presenter=presenters[shape]) for shape, row in islice(effects, start, stop)
            ],
            "next_cursor": str(stop) if stop < len(effects) else None,
        }
