"""An agent's call as a write: credential, switch, the gate's own files, evidence, policy and budget."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import msgspec
from msgspec.structs import replace

from checkrein.changes.approvals.holds import Holds
from checkrein.changes.approvals.previews import plan_to_show
from checkrein.changes.config import ChangesConfig
from checkrein.changes.gate.budgets import Budgets
from checkrein.changes.gate.connection_runs import ConnectionRuns
from checkrein.changes.gate.lifecycle import Write
from checkrein.changes.gate.own_files import OwnFiles
from checkrein.changes.gate.request import Caller, checked_evidence, named_run, target_call
from checkrein.changes.gate.throttling import IdleCalls
from checkrein.changes.policy.rules import Policy, Ruling
from checkrein.changes.runs import continue_run
from checkrein.changes.switch import admit
from checkrein.changes.target import Plan, Scope, Target, Tool
from checkrein.errors import Refused
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json, Records, count_records
from checkrein.store.engine import Transaction
from checkrein.telemetry.spans import traceparent


@dataclass(frozen=True, slots=True)
class Checks:
    """What every agent's call is checked against."""

    policy: Policy
    own_files: OwnFiles
    config: ChangesConfig
    holds: Holds
    budgets: Budgets = field(default_factory=Budgets)
    idle_calls: IdleCalls = field(default_factory=IdleCalls)


class AgentCall(Write):
    change: int | Literal["new"] = "new"

    def __init__(self, checks: Checks, caller: Caller, target: Target, tool: Tool, arguments: Json) -> None:
        self._checks, self.caller, self.tool, self.arguments = checks, caller, tool, arguments
        self.actor, self.target = caller.actor, target
        self.preview: Records | None = None
        self.stale: Sequence[int] = ()
        """The same call's earlier holds, whose previews no longer match."""

    def check(self, transaction: Transaction) -> None:
        admit(transaction, self.caller.agent)

    def admit(self, transaction: Transaction) -> None:
        agent, run, gap = self.caller.agent, self.caller.run, self._checks.config.run_gap
        self._acts_for = admit(transaction, agent, lock_agent=True)
        self._own_run: Callable[[], str] = (lambda: run) if run else continue_run(transaction, agent, gap)
        self._runs = ConnectionRuns(transaction, self.caller, gap)

    def prepare(self) -> None:
        policy, self.call = self._checks.policy, target_call(self.tool, self.arguments)
        self._attempt = self._checks.own_files.attempt(self.caller.agent, self.target, self.tool, self.call)
        self._rules = policy.candidates(self._attempt)
        if denial := policy.outright_denial(self.caller.agent, self._rules):
            raise not_allowed(denial)

    def plan(self, scope: Scope) -> AbstractContextManager[Plan]:
        return plan_to_show(self.target, self.call, scope, self._weigh)

    def judge(self, plan: Plan, scope: Scope) -> Json | None:
        self._count = None if plan.preview is None else count_records(plan.preview)
        self._in_store = scope.store is not None
        if plan.dry_run is not None:
            answer = {"status": "unchanged", "change_id": None, "dry_run": True}
            return answer | {"would_wait": bool(self._ask_because and self._count)} | plan.dry_run
        if self._ask_because:
            self.stale = self._checks.holds.stale(self.caller.agent, plan, scope)
        return None

    def decide(self, transaction: Transaction, plan: Plan, called: Draft) -> Sequence[Draft] | Json:
        agent, checks = self.caller.agent, self._checks
        joined = self._runs.join(self._run, can_name=not self.tool.passed_on)
        details = {
            "run": joined.run or self._session,
            "session": self._session,
            "tool": self.tool.name,
            "target": self.target.name,
            "kind": self.tool.kind,
            "evidence": self._evidence or joined.evidence,
            "planned_records": self._count,
            "cannot_undo": plan.cannot_undo,
        }
        details |= {name: one for name, one in (("acts_for", self._acts_for), ("traceparent", traceparent())) if one}
        if self._ask_because and self._requirements:
            details["requires"] = msgspec.to_builtins(self._requirements)
        called = replace(called, details=called.details | details)
        if (self._in_store or plan.exact) and self._count == 0:
            checks.idle_calls.admit(agent, plan.call)
            return [called]  # It will change nothing, so there is nothing to ask about or to charge for.
        if self._ask_because:
            return checks.holds.hold(transaction, called, plan, self._ask_because, self.stale)
        if not (self._in_store or self.target.applied_by_caller):  # It may yet fail, or turn out to change nothing.
            checks.idle_calls.check(agent)
        cost = 1 if self._count is None else self._count
        checks.budgets.check(transaction, agent, self._session, checks.policy.limits(agent), cost)
        return [called]

    @cached_property
    def _session(self) -> str:
        """The run that the call is in if it names none. Budgets count by it, since the agent can't choose it."""
        return self._own_run()

    def _weigh(self, plan: Plan) -> bool:
        """Whether a person will be shown the plan."""
        self.preview = plan.preview
        is_ours = not self.tool.passed_on
        self._run = named_run(self.arguments) if is_ours else None
        self._evidence = checked_evidence(self.arguments) if is_ours else None
        ruling = self._checks.policy.ruling_on(self._attempt, self._rules, plan)
        if ruling.decision == "deny":
            raise not_allowed(ruling)
        self._ask_because = ruling.reason if ruling.decision == "ask" else plan.ask_because
        if self._ask_because:
            self._requirements = ruling.requirements(self_approval=self._checks.config.self_approval)
        return bool(self._ask_because) and plan.dry_run is None


def not_allowed(ruling: Ruling) -> Refused:
    return Refused("not_allowed", f"{ruling.reason} Don't try another way: tell a person what you wanted and why.")
