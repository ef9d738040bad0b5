"""The one way in for an agent's call: credential, switch, validation, evidence, and then the journal."""

from contextlib import ExitStack, suppress

from checkrein.changes.config import ChangesConfig
from checkrein.changes.ledger import Ledger
from checkrein.changes.outcomes import RemoteCalls, done_draft
from checkrein.changes.registry import Registry
from checkrein.changes.request import Caller, check_size, checked_evidence, named_run, target_call
from checkrein.changes.runs import run_until_idle
from checkrein.changes.switch import admit, check_credential
from checkrein.changes.target import Call, Outcome, Plan, Scope, Target, Tool, ToolSource
from checkrein.errors import BadInput, Refused
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.masking import mask
from checkrein.journal.records import Json
from checkrein.store.engine import Store, Transaction

_MOST_KEPT_OF_REFUSED_ARGUMENTS = 20_000


class Gate:
    def __init__(
        self, store: Store, ledger: Ledger, registry: Registry, remote: RemoteCalls, config: ChangesConfig
    ) -> None:
        self._store = store
        self._ledger = ledger
        self._registry = registry
        self._remote = remote
        self._config = config

    def tools(self) -> list[Tool]:
        return self._registry.tools()

    def call(self, caller: Caller, tool: str, arguments: Json) -> Json:
        """Raises `Refused` or `BadInput` if the call was turned down, and `Unavailable` if it couldn't be made."""
        if reader := self._registry.reader(tool):
            return self._read(caller, reader, Call(tool, arguments))
        with ExitStack() as planned:
            try:
                target, spec = self._registry.writer(tool)
                if target.local:
                    return self._write_locally(caller, target, spec, arguments)
                plan, change_id = self._start_remotely(planned, caller, target, spec, arguments)
            except (Refused, BadInput) as refusal:
                planned.close()
                self._journal_refusal(caller, tool, arguments, refusal)
                raise
            return _answer(change_id, self._remote.apply(target, plan, caller.actor, change_id))

    def _read(self, caller: Caller, source: ToolSource, call: Call) -> Json:
        check_size(call.arguments)
        with self._store.read() as transaction:
            check_credential(transaction, caller.agent)
            if source.local:
                return source.query(call, Scope(caller.actor, transaction))
        return source.query(call, Scope(caller.actor))

    def _write_locally(self, caller: Caller, target: Target, tool: Tool, arguments: Json) -> Json:
        with self._store.write() as transaction:
            run = self._admit(transaction, caller, arguments)
            scope = Scope(caller.actor, transaction)
            with target.plan(target_call(tool.name, arguments), scope) as plan:
                called = _called_draft(caller, run, target, tool, plan, arguments)
                outcome = target.apply(plan, scope)
            entry = self._ledger.write(transaction, called, done_draft(caller.actor, outcome), change="new")
        return _answer(entry.seq, outcome)

    def _start_remotely(
        self, planned: ExitStack, caller: Caller, target: Target, tool: Tool, arguments: Json
    ) -> tuple[Plan, int]:
        # Planning reaches the target, so an agent that is switched off doesn't get that far.
        with self._store.read() as transaction:
            admit(transaction, caller.agent)
        plan = planned.enter_context(target.plan(target_call(tool.name, arguments), Scope(caller.actor)))
        with self._store.write() as transaction:
            called = _called_draft(caller, self._admit(transaction, caller, arguments), target, tool, plan, arguments)
            lease_until = self._remote.leases.deadline(transaction)
            return plan, self._ledger.write(transaction, called, change="new", lease_until=lease_until).seq

    def _admit(self, transaction: Transaction, caller: Caller, arguments: Json) -> str:
        admit(transaction, caller.agent)
        return named_run(caller, arguments) or run_until_idle(transaction, caller.agent, self._config.run_gap)

    def _journal_refusal(self, caller: Caller, tool: str, arguments: Json, refusal: Refused | BadInput) -> None:
        run, kept = caller.run, None
        with suppress(BadInput):
            kept = arguments if check_size(arguments) <= _MOST_KEPT_OF_REFUSED_ARGUMENTS else None
            run = named_run(caller, arguments)
        with self._store.write() as transaction:
            run = run or run_until_idle(transaction, caller.agent, self._config.run_gap)
            details = {"run": run, "tool": _excerpt(tool, 200), "code": refusal.code}
            details["message"] = _excerpt(refusal.message, 2000)
            self._ledger.write(transaction, Draft(Event.REFUSED, caller.actor, details, kept))


def _called_draft(caller: Caller, run: str, target: Target, tool: Tool, plan: Plan, arguments: Json) -> Draft:
    evidence = checked_evidence(arguments)
    if plan.cannot_undo is not None:
        raise Refused("not_undoable", f"This call couldn't be taken back. {plan.cannot_undo} Ask a person to do it.")
    details = {"run": run, "tool": tool.name, "target": target.name, "kind": tool.kind}
    details |= {"summary": plan.summary, "evidence": evidence}
    return Draft(Event.ACTION_CALLED, caller.actor, details, plan.call.arguments)


def _answer(change_id: int, outcome: Outcome) -> Json:
    return {"status": outcome.status, "change_id": str(change_id), **outcome.answer}


def _excerpt(text: str, length: int) -> str:
    # Masked before it is cut, since half a credential wouldn't be recognised.
    return mask(text[: length + 5000])[:length].encode(errors="replace").decode()
