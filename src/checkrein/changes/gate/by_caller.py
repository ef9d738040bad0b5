"""A call that its agent makes by itself once the gate lets it, as a coding agent runs its own commands."""

from collections.abc import Sequence

from msgspec.structs import replace

from checkrein.changes.gate.agent_call import AgentCall
from checkrein.changes.target import Plan
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json
from checkrein.store.engine import Transaction


class CallByCaller(AgentCall):
    """An approval can't run it, so it lets the same call through once, when the agent sends it again."""

    can_prompt = False
    """The caller has a prompt of its own, at which it will ask a person before it acts."""
    asked_because: str | None = None
    """Why it needs a person, if it does."""
    must_prompt = False

    def decide(self, transaction: Transaction, plan: Plan, called: Draft) -> Sequence[Draft] | Json:
        self.asked_because = self._ask_because
        if self._ask_because and (approved := self._checks.holds.approved(transaction, self.caller.agent, plan.call)):
            self.change = approved
            run = {"run": self._run or self._session, "session": self._session}
            return [replace(called, details=called.details | {"made_in": run})]
        # Whoever answers that prompt is unknown, so it can't stand in for particular approvers.
        if self._ask_because and self.can_prompt and not self._requirements:
            self.must_prompt, self._ask_because = True, None
        return super().decide(transaction, plan, called)
