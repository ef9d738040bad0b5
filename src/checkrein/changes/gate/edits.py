"""People's own use of a local target's tools. Their edits are journaled, and aren't agents' changes."""

from checkrein.auth.permissions import require_admin, require_person
from checkrein.auth.tokens import Principal
from checkrein.changes.gate.request import check_size
from checkrein.changes.ledger import Ledger
from checkrein.changes.registry import Registry
from checkrein.changes.target import Call, Scope, Target
from checkrein.errors import BadInput, NotFound
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json
from checkrein.journal.sealing import masked
from checkrein.store.engine import Store


class Edits:
    def __init__(self, store: Store, ledger: Ledger, registry: Registry) -> None:
        self._store = store
        self._ledger = ledger
        self._registry = registry

    def call(self, person: Principal, tool: str, arguments: Json) -> Json:
        return (
            self.read(person, tool, arguments) if self._registry.reader(tool) else self.write(person, tool, arguments)
        )

    def read(self, person: Principal, tool: str, arguments: Json) -> Json:
        """Secrets are in clear only for an administrator, who may write them back."""
        require_person(person)
        target = self._registry.reader(tool)
        if not isinstance(target, Target) or not target.local:
            raise NotFound(f"{tool[:200]!r} isn't a tool that reads settings.")
        check_size(arguments)
        with self._store.read() as transaction:
            answer = target.query(Call(tool, arguments), Scope(person.actor, transaction))
        return answer if person.role == "admin" else masked(answer)

    def write(self, person: Principal, tool: str, arguments: Json) -> Json:
        """Works while the switch is off."""
        require_admin(person, "edit settings")
        target, spec = self._registry.writer(tool)
        if not target.local:
            raise BadInput(f"{tool} changes {target.name}, which people edit directly, not through Checkrein.")
        check_size(arguments)
        with self._store.write() as transaction:
            scope = Scope(person.actor, transaction)
            with target.plan(Call(tool, arguments), scope) as plan:
                outcome = target.apply(plan, scope) if plan.dry_run is None else None
            if outcome and outcome.changed:
                details = {"tool": tool, "target": target.name, "kind": spec.kind, "summary": outcome.summary}
                draft = Draft(Event.PERSON_EDITED, person.actor, details, arguments, outcome.records)
                self._ledger.write(transaction, draft)
        if outcome is None:
            return {"status": "unchanged", "dry_run": True} | (plan.dry_run or {}) | plan.look_outside()
        return {"status": outcome.status, "summary": masked(outcome.summary), **outcome.answer}
