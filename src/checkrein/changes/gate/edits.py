"""People's own use of a local target's tools. Their edits are journaled, and aren't agents' changes."""

from collections.abc import Sequence
from dataclasses import replace

from checkrein.auth.permissions import authorize, may
from checkrein.auth.tokens import Principal
from checkrein.changes.gate.lifecycle import Lifecycle, Write
from checkrein.changes.gate.request import check_size
from checkrein.changes.registry import Registry
from checkrein.changes.target import Call, Outcome, Plan, Scope, Target, Tool
from checkrein.errors import BadInput, NotFound
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json
from checkrein.journal.sealing import masked
from checkrein.store.engine import Store, Transaction


class Edits:
    def __init__(self, store: Store, lifecycle: Lifecycle, registry: Registry) -> None:
        self._store = store
        self._lifecycle = lifecycle
        self._registry = registry

    def call(self, person: Principal, tool: str, arguments: Json) -> Json:
        return (
            self.read(person, tool, arguments)
            if self._registry.reader(tool, for_agents=False)
            else self.write(person, tool, arguments)
        )

    def read(self, person: Principal, tool: str, arguments: Json) -> Json:
        """Secrets are in clear only for an administrator, who may write them back."""
        authorize(person, "view")
        target = self._registry.reader(tool, for_agents=False)
        if not isinstance(target, Target) or not target.local:
            raise NotFound(f"{tool[:200]!r} isn't a tool that reads settings.")
        check_size(arguments)
        with self._store.read() as transaction:
            answer = target.query(Call(tool, arguments), Scope(person.actor, transaction))
        return answer if may(person, "see_secrets") else masked(answer)

    def write(self, person: Principal, tool: str, arguments: Json) -> Json:
        """Works while the switch is off."""
        authorize(person, "edit")
        target, spec = self._registry.writer(tool, for_agents=False)
        if not target.local:
            raise BadInput(f"{tool} changes {target.name}, which people edit directly, not through Checkrein.")
        check_size(arguments)
        edit = _Edit(person, target, spec, arguments)
        with self._lifecycle.begin(edit) as begun:
            if begun.answer is None:
                _, outcome = self._lifecycle.apply(edit, begun)
                return {"status": outcome.status, "summary": masked(outcome.summary), **outcome.answer}
        return begun.full_answer()


class _Edit(Write):
    change = None

    def __init__(self, person: Principal, target: Target, tool: Tool, arguments: Json) -> None:
        self.actor, self.target, self.call, self._tool = person.actor, target, Call(tool.name, arguments), tool

    def judge(self, plan: Plan, scope: Scope) -> Json | None:
        return None if plan.dry_run is None else {"status": "unchanged", "dry_run": True} | plan.dry_run

    def decide(self, transaction: Transaction, plan: Plan, called: Draft) -> Sequence[Draft]:
        return ()

    def ended(self, outcome: Outcome, done: Draft) -> Sequence[Draft]:
        details = {"tool": self._tool.name, "target": self.target.name, "kind": self._tool.kind}
        details["summary"] = outcome.summary
        edited = replace(done, event=Event.PERSON_EDITED, details=details, arguments=self.call.arguments)
        return [edited] if outcome.changed else []
