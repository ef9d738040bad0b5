"""A person's decision on a held call."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from checkrein.auth.permissions import require_admin
from checkrein.auth.tokens import Principal
from checkrein.changes.change import Change, find_change
from checkrein.changes.compare import before_images, describe_conflict, find_conflicts
from checkrein.changes.gate.outcomes import RemoteCalls, done_draft
from checkrein.changes.ledger import Ledger
from checkrein.changes.policy.rules import Policy
from checkrein.changes.registry import Registry
from checkrein.changes.switch import admit
from checkrein.changes.target import Call, Outcome, Plan, Scope, Target
from checkrein.errors import BadInput, Refused
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.masking import mask
from checkrein.journal.records import Json, Records
from checkrein.store.engine import Store, Transaction

MAX_REASON_LENGTH = 2000


class Approvals:
    def __init__(self, store: Store, ledger: Ledger, registry: Registry, remote: RemoteCalls, policy: Policy) -> None:
        self._store = store
        self._ledger = ledger
        self._registry = registry
        self._remote = remote
        self._policy = policy

    def approve(self, person: Principal, change_id: str) -> Json:
        """Run the call that was shown, once, as its agent. If this is refused, the call stays held."""
        require_admin(person, "approve a call")
        with self._store.read() as transaction:
            change = _approvable(transaction, change_id, lock=False)
            target, call, shown = self._recall(transaction, change)
        ruling = self._policy.decide(change.agent, call.tool, call.arguments, change.record_count, undoable=True)
        if ruling.decision == "deny":
            raise Refused("not_allowed", f"Call {change.id} can't be approved under today's policy. {ruling.reason}")
        actor = f"agent:{change.agent}"
        started = Draft(Event.ACTION_APPROVED, person.actor), Draft(Event.ACTION_CALLED, actor)
        if target.local:
            with self._store.write() as transaction:
                _approvable(transaction, change_id, lock=True)
                scope = Scope(actor, transaction)
                with _planned_as_shown(target, call, scope, change, shown) as plan:
                    outcome = target.apply(plan, scope)
                self._ledger.write(transaction, *started, done_draft(actor, outcome), change=change.id)
            return _approved(change, outcome)
        with ExitStack() as planned:
            try:
                plan = planned.enter_context(_planned_as_shown(target, call, Scope(actor), change, shown))
            except Refused:
                # If another approver was quicker, that is the real reason why the target looks different.
                with self._store.read() as transaction:
                    _approvable(transaction, change_id, lock=False)
                raise
            with self._store.write() as transaction:
                _approvable(transaction, change_id, lock=True)
                self._remote.start(transaction, plan, *started, change=change.id)
            return _approved(change, self._remote.apply(target, plan, actor, change.id))

    def deny(self, person: Principal, change_id: str, reason: str | None = None) -> Json:
        require_admin(person, "deny a call")
        if len(reason or "") > MAX_REASON_LENGTH:
            raise BadInput(f"reason is longer than {MAX_REASON_LENGTH:,} characters.")
        message = (reason or "").strip().encode(errors="replace").decode() or "No reason was given."
        with self._store.write() as transaction:
            change = _undecided(transaction, change_id, lock=True)
            self._ledger.write(
                transaction, Draft(Event.ACTION_DENIED, person.actor, {"message": message}), change=change.id
            )
        return {"status": "denied", "change_id": str(change.id), "summary": change.summary}

    def _recall(self, transaction: Transaction, change: Change) -> tuple[Target, Call, Records | None]:
        journal, target = self._ledger.journal, self._registry.target(change.target)
        if target is None or not (self._registry.has_writer(change.tool) or target.presume(change.tool)):
            raise Refused("not_found", f"Call {change.id} needs the tool {change.tool}, which isn't configured.")
        arguments = journal.arguments(transaction, change.id)
        shown: Records | None = {} if change.record_count == 0 else None
        if change.record_count:
            shown = journal.records(transaction, change.id)
        if arguments is None or (shown is None and change.record_count is not None):
            raise Refused("invalid", f"Call {change.id} is missing or altered in the journal. Run: checkrein verify")
        return target, Call(change.tool, arguments), shown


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


@contextmanager
def _planned_as_shown(
    target: Target, call: Call, scope: Scope, change: Change, shown: Records | None
) -> Iterator[Plan]:
    """The plan keeps its locks until it is applied, so what is compared here still holds then."""
    with ExitStack() as planned:
        try:
            plan = planned.enter_context(target.plan(call, scope))
        except (Refused, BadInput) as error:
            difference: str | None = f"it would now be refused: {mask(error.message).rstrip('.')}"
        else:
            difference = _difference(shown, plan.preview) if shown is not None else None
            if plan.cannot_undo and not change.cannot_undo:
                difference = "it could no longer be undone"
        if difference:
            raise Refused(
                "changed_since",
                f"Call {change.id} no longer matches its preview: {difference}. Nothing was touched. "
                "Deny it, and the agent can ask again.",
            )
        yield plan


def _difference(shown: Records, fresh: Records | None) -> str | None:
    """Creates are only counted, since their keys may be generated."""

    def existing(records: Records) -> Records:
        return {shape: [row for row in rows if row[1] is not None] for shape, rows in records.items()}

    def tally(records: Records) -> Counter[object]:
        return Counter(
            (shape, before and key, after is None) for shape, rows in records.items() for key, before, after in rows
        )

    if fresh is None or tally(shown) != tally(fresh):
        return "it would now change other records, or none"
    conflicts = find_conflicts(before_images(existing(shown)), before_images(existing(fresh))) if shown else []
    return describe_conflict(conflicts[0]) if conflicts else None


def _approved(change: Change, outcome: Outcome) -> Json:
    result = "done" if outcome.changed else "unchanged"
    answer = {"status": "approved", "change_id": str(change.id), "result": result, "summary": mask(outcome.summary)}
    return answer | ({"message": outcome.message} if outcome.message else {})
