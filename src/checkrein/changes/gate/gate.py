"""The one way in for an agent's call: credential, switch, validation, evidence, policy, budget, and the journal."""

from contextlib import ExitStack
from dataclasses import dataclass

from checkrein.changes.approvals.holds import hold
from checkrein.changes.config import ChangesConfig
from checkrein.changes.gate.budgets import Budgets
from checkrein.changes.gate.outcomes import RemoteCalls, done_draft
from checkrein.changes.gate.refusals import Refusals
from checkrein.changes.gate.request import Caller, check_size, checked_evidence, named_run, target_call
from checkrein.changes.gate.throttling import IdleCalls
from checkrein.changes.ledger import Ledger
from checkrein.changes.policy.rules import Policy, Rule, Ruling
from checkrein.changes.registry import Registry
from checkrein.changes.runs import run_until_idle
from checkrein.changes.switch import admit, check_credential
from checkrein.changes.target import Call, Outcome, Plan, Scope, Target, Tool, ToolSource
from checkrein.errors import BadInput, CheckreinError, NotFound, Refused
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json, count_records
from checkrein.store.engine import Store, Transaction


@dataclass(frozen=True, slots=True)
class _Write:
    caller: Caller
    target: Target
    tool: Tool
    arguments: Json


class Gate:
    def __init__(
        self,
        store: Store,
        ledger: Ledger,
        registry: Registry,
        remote: RemoteCalls,
        policy: Policy,
        config: ChangesConfig,
    ) -> None:
        self._store = store
        self._ledger = ledger
        self._registry = registry
        self._remote = remote
        self._policy = policy
        self._config = config
        self._budgets = Budgets()
        self._idle_calls = IdleCalls()
        self._refusals = Refusals(store, ledger, policy, config)

    def tools(self) -> list[Tool]:
        return self._registry.tools()

    def has_tool(self, name: str) -> bool:
        return self._registry.has_tool(name)

    def call(self, caller: Caller, tool: str, arguments: Json) -> Json:
        """Raises `Refused` or `BadInput` if the call was turned down, and `Unavailable` if it couldn't be made."""
        if reader := self._registry.reader(tool):
            return self._read(caller, reader, Call(tool, arguments))
        try:
            target, writer = self._registry.writer(tool)
        except NotFound as refusal:
            self._refusals.record(caller, tool, arguments, refusal, None)
            raise
        return self.write(caller, target, writer, arguments)

    def admit_reader(self, caller: Caller) -> None:
        """For a read that the door passes on by itself."""
        with self._store.read() as transaction:
            check_credential(transaction, caller.agent)

    def write(self, caller: Caller, target: Target, tool: Tool, arguments: Json) -> Json:
        write = _Write(caller, target, tool, arguments)
        with ExitStack() as planned:
            try:
                started = self._write_locally(write) if target.local else self._start_remotely(write, planned)
            except (Refused, BadInput) as refusal:
                planned.close()
                conceal = target.concealer(Call(tool.name, arguments), None)
                self._refusals.record(caller, tool.name, arguments, refusal, conceal, names_run=not tool.passed_on)
                raise
            if isinstance(started, dict):
                return started
            plan, change_id = started
            try:
                outcome = self._remote.apply(write.target, plan, caller.actor, change_id)
            except CheckreinError:
                self._idle_calls.note(caller.agent)
                raise
            return self._answer(caller, change_id, outcome)

    def _answer(self, caller: Caller, change_id: int, outcome: Outcome) -> Json:
        if not outcome.changed:
            self._idle_calls.note(caller.agent)
        return {"status": outcome.status, "change_id": str(change_id), **outcome.answer}

    def _read(self, caller: Caller, source: ToolSource, call: Call) -> Json:
        check_size(call.arguments)
        with self._store.read() as transaction:
            check_credential(transaction, caller.agent)
            if source.local:
                return source.query(call, Scope(caller.actor, transaction))
        return source.query(call, Scope(caller.actor))

    def _write_locally(self, write: _Write) -> Json:
        with self._store.write() as transaction:
            session = self._admit(transaction, write.caller)
            call, rules = self._screen(write)
            scope = Scope(write.caller.actor, transaction)
            with write.target.plan(call, scope) as plan:
                called = self._weigh(transaction, write, session, plan, rules)
                if isinstance(called, Draft):
                    outcome = write.target.apply(plan, scope)
                    entry = self._ledger.write(transaction, called, done_draft(scope.actor, outcome), change="new")
        return (
            self._answer(write.caller, entry.seq, outcome)
            if isinstance(called, Draft)
            else called | plan.look_outside()
        )

    def _start_remotely(self, write: _Write, planned: ExitStack) -> tuple[Plan, int] | Json:
        # Planning reaches the target, so an agent that is switched off or denied doesn't get that far.
        with self._store.read() as transaction:
            admit(transaction, write.caller.agent)
        call, rules = self._screen(write)
        plan = planned.enter_context(write.target.plan(call, Scope(write.caller.actor)))
        with self._store.write() as transaction:
            called = self._weigh(transaction, write, self._admit(transaction, write.caller), plan, rules)
            if not isinstance(called, Draft):
                return called
            return plan, self._remote.start(transaction, plan, called, change="new")

    def _admit(self, transaction: Transaction, caller: Caller) -> str:
        """Returns the run that the call is in if it names none, which the agent can't choose."""
        admit(transaction, caller.agent)
        transaction.lock(f"agent {caller.agent}")
        return caller.run or run_until_idle(transaction, caller.agent, self._config.run_gap)

    def _screen(self, write: _Write) -> tuple[Call, list[tuple[int, Rule]]]:
        call = target_call(write.tool, write.arguments)
        rules = self._policy.candidates(write.caller.agent, call.tool, call.arguments)
        if denial := self._policy.outright_denial(write.caller.agent, rules):
            raise _not_allowed(denial)
        return call, rules

    def _weigh(
        self, transaction: Transaction, write: _Write, session: str, plan: Plan, rules: list[tuple[int, Rule]]
    ) -> Draft | Json:
        """The entry of a call that may go ahead, or the answer to one that is held or only a dry run."""
        agent, records = write.caller.agent, None if plan.preview is None else count_records(plan.preview)
        is_ours = not write.tool.passed_on
        details = {
            "run": (is_ours and named_run(write.arguments)) or session,
            "session": session,
            "tool": write.tool.name,
            "target": write.target.name,
            "kind": write.tool.kind,
            "summary": plan.summary,
            "evidence": checked_evidence(write.arguments) if is_ours else None,
            "planned_records": records,
            "cannot_undo": plan.cannot_undo,
        }
        conceal = write.target.concealer(plan.call, plan.preview)
        called = Draft(Event.ACTION_CALLED, write.caller.actor, details, plan.call.arguments, conceal=conceal)
        ruling = self._policy.ruling(agent, rules, records, undoable=plan.cannot_undo is None)
        if ruling.decision == "deny":
            raise _not_allowed(ruling)
        ask_because = ruling.reason if ruling.decision == "ask" else plan.ask_because
        if plan.dry_run is not None:
            would_wait = bool(ask_because and records)
            return {"status": "unchanged", "change_id": None, "dry_run": True, "would_wait": would_wait} | plan.dry_run
        if (write.target.local or plan.exact) and records == 0:
            self._idle_calls.admit(agent, plan.call)
            return called  # It will change nothing, so there is nothing to ask about or to charge for.
        if ask_because:
            return hold(transaction, self._ledger, called, plan, ask_because, self._config.approval_lifetime)
        if not write.target.local:
            self._idle_calls.check(agent)
        self._budgets.check(transaction, agent, session, self._policy.limits(agent), 1 if records is None else records)
        return called


def _not_allowed(ruling: Ruling) -> Refused:
    return Refused("not_allowed", f"{ruling.reason} Don't try another way: tell a person what you wanted and why.")
