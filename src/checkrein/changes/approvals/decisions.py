"""A person's decision on a held call."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import msgspec

from checkrein.auth.permissions import authorize
from checkrein.auth.requirements import Requirement
from checkrein.auth.tokens import Principal
from checkrein.changes.approvals.counting import as_it_stands
from checkrein.changes.approvals.handoff import hand_over
from checkrein.changes.approvals.holds import mismatch
from checkrein.changes.approvals.previews import plan_to_show
from checkrein.changes.approvals.volatile import fields_in, read_volatile
from checkrein.changes.change import Change, find_change
from checkrein.changes.gate.agent_call import Checks
from checkrein.changes.gate.lifecycle import Lifecycle, Write
from checkrein.changes.ledger import Ledger
from checkrein.changes.registry import NOT_CONFIGURED, Registry
from checkrein.changes.switch import admit
from checkrein.changes.target import Call, Plan, Scope, Target, Tool
from checkrein.errors import BadInput, Refused
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft, read_entry
from checkrein.journal.records import Json
from checkrein.journal.sealing import to_json
from checkrein.redaction import mask
from checkrein.store.engine import Store, Transaction
from checkrein.text import counted

MAX_REASON_LENGTH = 2000


class Approvals:
    def __init__(self, store: Store, ledger: Ledger, registry: Registry, lifecycle: Lifecycle, checks: Checks) -> None:
        self._store = store
        self._ledger = ledger
        self._registry = registry
        self._lifecycle = lifecycle
        self._checks = checks

    def approve(self, person: Principal, change_id: str, *, through: Callable[[Target], Target] | None = None) -> Json:
        """Run the call that was shown, once, as its agent. If this is refused, the call stays held.

        If a process still has the agent's connection, that one runs it, and `through` binds the target to it there.
        """
        authorize(person, "approve")
        with self._store.read() as transaction:
            approval = self._recall(transaction, person, _approvable(transaction, change_id, lock=False))
        if waiting := self._count(person, change_id, approval.requirements):
            return waiting
        if approval.target.applied_by_caller:
            return self._let_through_once(person, change_id)
        if through:
            approval.target = through(approval.target)
        elif (answer := self._run_elsewhere(person, approval.change)) is not None:
            return answer
        begun = None
        try:
            with self._lifecycle.begin(approval) as begun:
                _, outcome = self._lifecycle.apply(approval, begun)
        except Refused:
            # If another approver was quicker, that is the real reason why the target looks different.
            if begun is None:
                with self._store.read() as transaction:
                    _approvable(transaction, change_id, lock=False)
            raise
        result = "done" if outcome.changed else "unchanged"
        answer = {"status": "approved", "change_id": str(approval.change), "result": result}
        return answer | {"summary": mask(outcome.summary)} | ({"message": outcome.message} if outcome.message else {})

    def deny(self, person: Principal, change_id: str, reason: str | None = None) -> Json:
        authorize(person, "deny")
        if len(reason or "") > MAX_REASON_LENGTH:
            raise BadInput(f"reason is longer than {MAX_REASON_LENGTH:,} characters.")
        message = (reason or "").strip().encode(errors="replace").decode() or "No reason was given."
        with self._store.write() as transaction:
            authorize(person, "deny", change := _undecided(transaction, change_id, lock=True))
            denied = Draft(Event.ACTION_DENIED, person.actor, {"message": message})
            self._ledger.write(transaction, denied, change=change.id)
        return {"status": "denied", "change_id": str(change.id), "summary": change.summary}

    def _count(self, person: Principal, change_id: str, today: Sequence[Requirement]) -> Json | None:
        """Journals an approval that isn't the last one needed, and answers for it."""
        with self._store.write() as transaction:
            change = as_it_stands(transaction, _approvable(transaction, change_id, lock=True), today)
            authorize(person, "approve", change)
            change = replace(change, approvals=to_json([*change.approved_by, person]))
            if not (missing := change.missing_approvals):
                return None
            details = msgspec.to_builtins({"requires": change.requirements, "approved_by": change.approved_by})
            self._ledger.write(transaction, Draft(Event.APPROVAL_GIVEN, person.actor, details), change=change.id)
        answer = {"status": "held", "change_id": str(change.id), "result": "held", "summary": change.summary}
        return answer | {"message": f"Your approval is recorded. The call needs {counted(missing, 'more approval')}."}

    def _let_through_once(self, person: Principal, change_id: str) -> Json:
        message = "It passes once, when the agent sends it again. Tell the agent to."
        with self._store.write() as transaction:
            change = _approvable(transaction, change_id, lock=True)
            approved = Draft(Event.ACTION_APPROVED, person.actor, {"result": "approved"})
            self._ledger.write(transaction, approved, change=change.id)
        answer = {"status": "approved", "change_id": str(change.id), "result": "approved"}
        return answer | {"summary": change.summary, "message": message}

    def _run_elsewhere(self, person: Principal, change_id: int) -> Json | None:
        if (answer := hand_over(self._store, person, change_id)) is not None:
            return answer
        with self._store.read() as transaction:
            _approvable(transaction, str(change_id), lock=False)
            held = read_entry(transaction, change_id)
        if held and (why := held.details.get("needs_connection")):
            closed = f"Call {change_id} can't be approved, because its agent's connection has closed."
            raise Refused("connection_closed", f"{closed} {why} Have the agent send it again, or deny it.")
        return None

    def _recall(self, transaction: Transaction, person: Principal, change: Change) -> "_Approval":
        target = self._registry.target(change.target)
        tool = self._registry.tool_of(target, change.tool) if target else None
        if target is None or tool is None:
            raise Refused("not_found", f"Call {change.id} needs the tool {change.tool}, which {NOT_CONFIGURED}")
        arguments = self._ledger.journal.arguments(transaction, change.id)
        shown = self._checks.holds.shown(transaction, change)
        if arguments is None or (shown is None and change.record_count is not None):
            raise Refused("invalid", f"Call {change.id} is missing or altered in the journal. Run: checkrein verify")
        afresh = read_volatile(transaction, change.id)
        volatile = {shape: fields_in(afresh, shape) for shape in shown or ()}
        plan = Plan(Call(change.tool, arguments), change.summary, shown, volatile=volatile)
        return _Approval(self._checks, person, change, (target, tool), plan)


class _Approval(Write):
    change: int
    keep_answer = True

    def __init__(self, checks: Checks, person: Principal, held: Change, of: tuple[Target, Tool], shown: Plan) -> None:
        self._policy, self._person, self._held, self._shown = checks.policy, person, held, shown.preview
        self.actor, self.change, (self.target, tool), self.call = f"agent:{held.agent}", held.id, of, shown.call
        self._attempt = checks.own_files.attempt(held.agent, self.target, tool, self.call)
        self._rules = self._policy.candidates(self._attempt)
        self._self_approval = checks.config.self_approval
        self.requirements = self._obey_policy(shown)

    def admit(self, transaction: Transaction) -> None:
        _approvable(transaction, str(self.change), lock=True)

    @contextmanager
    def plan(self, scope: Scope) -> Iterator[Plan]:
        """The plan keeps its locks until it is applied, so what is compared here still holds then."""
        with ExitStack() as planned:
            try:
                plan = planned.enter_context(plan_to_show(self.target, self.call, scope, lambda _: True))
            except (Refused, BadInput) as error:
                if error.code == "timed_out":
                    raise Refused(error.code, f"{error.message} Call {self.change} is still held.") from None
                raise self._stale(f"it would now be refused: {mask(error.message).rstrip('.')}") from None
            if difference := mismatch(self._held, self._shown, plan):
                raise self._stale(difference)
            if self._shown is None:
                self._obey_policy(plan)
            yield plan

    def decide(self, transaction: Transaction, plan: Plan, called: Draft) -> Sequence[Draft]:
        return Draft(Event.ACTION_APPROVED, self._person.actor), called

    def _obey_policy(self, plan: Plan) -> list[Requirement]:
        ruling = self._policy.ruling_on(self._attempt, self._rules, plan)
        if ruling.decision == "deny":
            raise Refused("not_allowed", f"Call {self.change} can't be approved under today's policy. {ruling.reason}")
        return ruling.requirements(self_approval=self._self_approval)

    def _stale(self, difference: str) -> Refused:
        return Refused(
            "changed_since",
            f"Call {self.change} no longer matches its preview: {difference}. Nothing was touched. "
            "Deny it, and the agent can ask again.",
        )


def _undecided(transaction: Transaction, change_id: str, *, lock: bool) -> Change:
    change = find_change(transaction, change_id, lock=lock)
    if obstacle := change.decision_obstacle(transaction.now):
        raise obstacle
    return change


def _approvable(transaction: Transaction, change_id: str, *, lock: bool) -> Change:
    change = _undecided(transaction, change_id, lock=lock)
    try:
        admit(transaction, change.agent)
    except Refused as refusal:
        cause = "its agent was revoked" if refusal.code == "not_allowed" else "its agent's changes are switched off"
        raise Refused(refusal.code, f"Call {change.id} can't be approved, because {cause}.") from None
    return change
