"""People's own use of a target's tools. Their edits are journaled, and aren't agents' changes."""

from collections.abc import Sequence

from msgspec.structs import replace

from checkrein.auth.permissions import authorize, may
from checkrein.auth.tokens import Principal
from checkrein.changes.gate.lifecycle import Lifecycle, Write
from checkrein.changes.gate.outcomes import certainly_not_applied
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

    def write_outside(self, person: Principal, target: Target, tool: Tool, arguments: Json) -> Json:
        """For a plug-in's own command that writes to another service. It is journaled before, and again after."""
        authorize(person, "edit")
        check_size(arguments)
        edit = _Edit(person, target, tool, arguments)
        with self._lifecycle.begin(edit) as begun:
            if begun.answer is None:
                try:
                    return self._lifecycle.apply(edit, begun)[1].answer
                except Exception as error:
                    result = "failed" if certainly_not_applied(error) else "unknown"
                    ended = edit.entry(Draft(Event.PERSON_EDITED, edit.actor), begun.plan.summary, result)
                    self._lifecycle.journal(edit, begun.scope, ended)
                    raise
        return begun.full_answer()


class _Edit(Write):
    change = None

    def __init__(self, person: Principal, target: Target, tool: Tool, arguments: Json) -> None:
        self.actor, self.target, self.call, self._tool = person.actor, target, Call(tool.name, arguments), tool

    def judge(self, plan: Plan, scope: Scope) -> Json | None:
        return None if plan.dry_run is None else {"status": "unchanged", "dry_run": True} | plan.dry_run

    def decide(self, transaction: Transaction, plan: Plan, called: Draft) -> Sequence[Draft]:
        return () if self.target.local else [self.entry(called, plan.summary, "running")]

    def ended(self, outcome: Outcome, done: Draft) -> Sequence[Draft]:
        return [self.entry(done, outcome.summary, "done")] if outcome.changed or not self.target.local else []

    def entry(self, usual: Draft, summary: str, result: str) -> Draft:
        details = {"tool": self._tool.name, "target": self.target.name, "kind": self._tool.kind, "summary": summary}
        details |= {} if self.target.local else {"result": result}
        return replace(usual, event=Event.PERSON_EDITED, details=details, arguments=self.call.arguments)
