"""The one path of every write: `begin` checks, plans and journals it, someone acts, and `finish` journals the outcome.

An agent's call, an approval and a person's edit differ only in their `Write`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from checkrein.changes.gate.outcomes import Outcomes, done_draft, with_answer
from checkrein.changes.ledger import Ledger
from checkrein.changes.target import Call, Outcome, Plan, Scope, Target
from checkrein.errors import CheckreinError
from checkrein.journal.concealing import redactor
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json
from checkrein.journal.staging import staged
from checkrein.store.engine import Store, Transaction


class Write(ABC):
    """The steps in which one kind of write differs from the others, in their order. Any of them may refuse."""

    actor: str
    target: Target
    call: Call
    change: int | Literal["new"] | None
    keep_answer = False
    """Whoever made the call isn't the one who gets its outcome."""

    def prepare(self) -> None:  # noqa: B027
        """Whatever takes time in proportion to the arguments, before any lock that the switch would wait for."""

    def check(self, transaction: Transaction) -> None:  # noqa: B027
        """Without locks, so that a write that can't go ahead doesn't reach a remote target."""

    def admit(self, transaction: Transaction) -> None:  # noqa: B027
        """With locks, in the transaction that journals the write."""

    def plan(self, scope: Scope) -> AbstractContextManager[Plan]:
        return self.target.plan(self.call, scope)

    def judge(self, plan: Plan, scope: Scope) -> Json | None:
        """Whatever takes time in proportion to the plan. An answer ends the write, with nothing journaled."""
        return None

    @abstractmethod
    def decide(self, transaction: Transaction, plan: Plan, called: Draft) -> Sequence[Draft] | Json:
        """The entries with which the write begins, or an answer that ends it. `called` is the usual one."""

    def ended(self, outcome: Outcome, done: Draft) -> Sequence[Draft]:
        """The entries with which it ends, unless it is an agent's call to a remote target. `done` is the usual one."""
        return [done]


@dataclass(frozen=True, slots=True)
class Begun:
    plan: Plan
    scope: Scope
    answer: Json | None = None
    """Set if there is nothing to apply: the write is held, or was a dry run."""
    unjournaled: Sequence[Draft] = ()
    """In the store, a write's entries all commit together with it, so they wait for its outcome."""
    conceal: Callable[[str], str] | None = None

    def full_answer(self) -> Json:
        """Ask for it after the block of `begin`, since a dry run may go on to ask other services."""
        return (self.answer or {}) | (self.plan.dry_run_extra() if self.plan.dry_run is not None else {})


class Lifecycle:
    def __init__(self, store: Store, ledger: Ledger, outcomes: Outcomes) -> None:
        self._store = store
        self._ledger = ledger
        self.outcomes = outcomes

    @contextmanager
    def begin(self, write: Write) -> Iterator[Begun]:
        """The plan's locks last through the block. Whoever acts after the block calls `outcomes.finish`."""
        try:
            write.prepare()
        except CheckreinError:
            self._check(write)  # An agent that is switched off is told that, whatever else is wrong.
            raise
        with ExitStack() as held:
            shared = held.enter_context(self._store.write()) if write.target.local else None
            scope = Scope(write.actor, shared)
            if shared:
                write.admit(shared)
            else:
                self._check(write)
            plan = held.enter_context(write.plan(scope))
            if (answer := write.judge(plan, scope)) is not None:
                yield Begun(plan, scope, answer)
                return
            details = {"summary": plan.summary, "subject": plan.subject}
            conceal = redactor(plan.preview, write.target.redactor(plan.call, plan.preview))
            called = Draft(
                Event.ACTION_CALLED, write.actor, details, plan.call.arguments, plan.preview or None, conceal
            )
            yield _begin_in_store(write, plan, called, scope) if shared else self._begin_outside(write, plan, called)

    def apply(self, write: Write, begun: Begun) -> tuple[int | None, Outcome]:
        """Has the target act, finishes the write, and returns its change's id with the outcome."""
        plan, scope = begun.plan, begun.scope
        if scope.change_id is not None:
            return scope.change_id, self.outcomes.apply(
                write.target, plan, scope, scope.change_id, begun.conceal, keep_answer=write.keep_answer
            )
        outcome = write.target.apply(plan, scope)
        done = replace(done_draft(write.actor, outcome), conceal=begun.conceal)
        drafts = [*begun.unjournaled, *write.ended(outcome, with_answer(done, outcome) if write.keep_answer else done)]
        return self.journal(write, scope, *drafts) if drafts else None, outcome

    def journal(self, write: Write, scope: Scope, *drafts: Draft) -> int | None:
        with nullcontext(scope.store) if scope.store else self._store.write() as transaction:
            return self._ledger.write(transaction, *drafts, change=write.change).change

    def note(self, draft: Draft) -> None:
        """Journals something that is no change."""
        draft = self._ledger.seal(draft)
        with self._store.write() as transaction:
            self._ledger.write(transaction, draft)

    def _check(self, write: Write) -> None:
        with self._store.read() as transaction:
            write.check(transaction)

    def _begin_outside(self, write: Write, plan: Plan, called: Draft) -> Begun:
        # Sealing grows with the change, so it is done before the lock that the switch would wait for.
        called = self._ledger.seal(called)
        with staged(self._store, called) as called, self._store.write() as transaction:
            write.admit(transaction)
            decided = write.decide(transaction, plan, called)
            if isinstance(decided, dict):
                return Begun(plan, Scope(write.actor), decided)
            lease_until = self.outcomes.leases.deadline(transaction)
            entry = self._ledger.write(transaction, *decided, change=write.change, lease_until=lease_until)
        return Begun(plan, Scope(write.actor, change_id=entry.change), conceal=called.conceal)


def _begin_in_store(write: Write, plan: Plan, called: Draft, scope: Scope) -> Begun:
    decided = write.decide(scope.transaction, plan, called)
    if isinstance(decided, dict):
        return Begun(plan, scope, decided)
    # No crash can part the preview from the outcome, so only the outcome's records are kept.
    return Begun(plan, scope, unjournaled=[replace(draft, records=None) for draft in decided], conceal=called.conceal)
