"""The one way in for an agent's call."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import partial, wraps
from typing import Any, TypeVar, cast

from checkrein.changes.change import find_change
from checkrein.changes.coercion import coerced
from checkrein.changes.gate.agent_call import AgentCall, Checks
from checkrein.changes.gate.by_caller import CallByCaller
from checkrein.changes.gate.connection_runs import ConnectionRuns
from checkrein.changes.gate.lifecycle import Begun, Lifecycle
from checkrein.changes.gate.refusals import Refusals
from checkrein.changes.gate.request import Caller, check_size
from checkrein.changes.registry import Registry
from checkrein.changes.runs import checked_run
from checkrein.changes.switch import check_credential
from checkrein.changes.target import Call, Outcome, Target, Tool, ToolSource, reading
from checkrein.errors import BadInput, CheckreinError, Refused
from checkrein.journal.concealing import Conceal, redactor
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json
from checkrein.store.engine import Store
from checkrein.telemetry.spans import traced

Method = TypeVar("Method", bound=Callable[..., Json])


def _in_a_span(method: Method) -> Method:
    """For a method that takes a caller, and a tool or its name."""

    @wraps(method)
    def in_span(self: "Gate", caller: Caller, *rest: Any, **named: Any) -> Json:
        tool = next((one for one in (*rest, named.get("tool")) if isinstance(one, str | Tool)), "")
        name = tool.name if isinstance(tool, Tool) else tool
        return traced(caller.agent, name, partial(method, self, caller, *rest, **named))

    return cast(Method, in_span)


class Gate:
    """Its methods raise `Refused` or `BadInput` if a call is turned down, and `Unavailable` if it can't be made."""

    def __init__(
        self, store: Store, registry: Registry, lifecycle: Lifecycle, checks: Checks, refusals: Refusals
    ) -> None:
        self._store = store
        self._registry = registry
        self._lifecycle = lifecycle
        self._checks = checks
        self._refusals = refusals

    def tools(self) -> list[Tool]:
        return self._registry.tools()

    def has_tool(self, name: str) -> bool:
        return self._registry.has_tool(name)

    @_in_a_span
    def call(self, caller: Caller, tool: str, arguments: Json) -> Json:
        if reader := self._registry.reader(tool):
            check_size(arguments)
            call = Call(tool, coerced(arguments, self._registry.schema_of(tool)))
            self.admit_reader(caller, reader, call)
            with reading(self._store, reader, caller.actor) as scope:
                return reader.query(call, scope)
        return self.write(caller, *self._writer(caller, tool, arguments), arguments)

    def begin_run(self, caller: Caller, name: str, evidence: str | None = None) -> Json:
        """Names the later calls of the caller's connection. Budgets go on counting as they did."""
        run = checked_run(name)
        check_size({"evidence": evidence})
        with self._store.write() as transaction:
            check_credential(transaction, caller.agent)
            transaction.lock(f"agent {caller.agent}")
            ConnectionRuns(transaction, caller, self._checks.config.run_gap).begin(run, evidence)
        return {"status": "begun", "run": run}

    def admit_reader(self, caller: Caller, target: ToolSource | None = None, call: Call | None = None) -> None:
        """Checks a read, also one that a door passes on by itself."""
        with self._store.read() as transaction:
            _, acts_for = check_credential(transaction, caller.agent)
        if isinstance(target, Target) and call:
            try:
                self._checks.own_files.check(call, target.path_bases(call) or ())
            except Refused as refusal:
                self._refusals.record(caller, call.tool, call.arguments, refusal, None, names_run=False)
                raise
        if call and self.journals_reads_by(call.tool):
            conceal = target.redactor(call, None) if isinstance(target, Target) else None
            self._journal_read(caller, acts_for, call, conceal)

    def journals_reads_by(self, tool: str) -> bool:
        return any(fnmatchcase(tool, glob) for glob in self._checks.config.journal_reads)

    @_in_a_span
    def write(self, caller: Caller, target: Target, tool: Tool, arguments: Json) -> Json:
        """Begins a call, has its target apply it, and finishes it."""
        write = AgentCall(self._checks, caller, target, tool, arguments)
        with self._begun(write) as begun:
            if begun.answer is None:
                return self._answer(caller, *self._lifecycle.apply(write, begun))
        return self._not_begun(write, begun)

    @_in_a_span
    def begin(self, caller: Caller, tool: str, arguments: Json) -> Json:
        """For a caller that acts by itself. If the answer's status is `running`, it goes ahead and calls `finish`.

        Should it die instead, the lease lapses, and the result is unknown until the target or a person settles it.
        """
        write = AgentCall(self._checks, caller, *self._writer(caller, tool, arguments), arguments)
        with self._begun(write) as begun:
            if begun.answer is None and begun.scope.change_id is None:
                raise BadInput(f"{tool} changes Checkrein's own store, so only Checkrein can apply it. Use call.")
        if begun.answer is None:
            return {"status": "running", "change_id": str(begun.scope.change_id)}
        return self._not_begun(write, begun)

    @_in_a_span
    def begin_by_caller(self, caller: Caller, target: Target, tool: Tool, arguments: Json, *, can_prompt: bool) -> Json:
        """As `begin`, for a target that is `applied_by_caller`.

        With `can_prompt`, a call that needs a person isn't held. The answer has `must_prompt`, and the caller asks.
        """
        write = CallByCaller(self._checks, caller, target, tool, arguments)
        write.can_prompt = can_prompt
        with self._begun(write) as begun:
            answer = {"status": "running", "change_id": str(begun.scope.change_id), "must_prompt": write.must_prompt}
        return (self._not_begun(write, begun) if begun.answer else answer) | {"asked_because": write.asked_because}

    def finish(self, caller: Caller, change_id: str, outcome: Outcome | Exception) -> Json:
        """Journals what became of a call that `begin` let through, in this process or another."""
        with self._store.read() as transaction:
            change = find_change(transaction, change_id)
        if change.agent != caller.agent or change.result not in ("running", "unknown", "failed"):
            raise Refused("not_running", f"Change {change.id} isn't a call of {caller.agent}'s that is still open.")
        result = self._lifecycle.outcomes.finish(change.id, caller.actor, outcome)
        if isinstance(outcome, Outcome):
            target = self._registry.target(change.target)
            return self._answer(caller, change.id, outcome, may_loop=not (target and target.applied_by_caller))
        return {"status": result, "change_id": str(change.id)}

    def _journal_read(self, caller: Caller, acts_for: str | None, call: Call, conceal: Conceal | None) -> None:
        details = {"tool": call.tool, "run": caller.run, "acts_for": acts_for}
        self._lifecycle.note(Draft(Event.READ, caller.actor, details, call.arguments, conceal=conceal))

    def _writer(self, caller: Caller, tool: str, arguments: Json) -> tuple[Target, Tool]:
        try:
            target, writer = self._registry.writer(tool)
            if reserved := arguments.keys() & writer.reserved:
                raise BadInput(f"{min(reserved)} isn't a known field.")
        except BadInput as refusal:
            self._refusals.record(caller, tool, arguments, refusal, None)
            raise
        return target, writer

    @contextmanager
    def _begun(self, write: AgentCall) -> Iterator[Begun]:
        """Journals a refusal, once the plan's locks have been let go."""
        begun = None
        try:
            with self._lifecycle.begin(write) as begun:
                yield begun
        except CheckreinError as error:
            if begun and begun.scope.change_id:  # It was journaled, so the error is its outcome.
                self._checks.idle_calls.note(write.caller.agent)
            elif isinstance(error, Refused | BadInput):
                tool, arguments = write.tool, write.arguments
                conceal = None
                with suppress(BadInput):  # Arguments that aren't JSON of a legal size aren't kept, or looked into.
                    check_size(arguments)
                    conceal = _concealing(write)
                self._refusals.record(write.caller, tool.name, arguments, error, conceal, names_run=not tool.passed_on)
            raise

    def _answer(self, caller: Caller, change_id: int | None, outcome: Outcome, *, may_loop: bool = True) -> Json:
        if may_loop and not outcome.changed:
            self._checks.idle_calls.note(caller.agent)
        return {"status": outcome.status, "change_id": str(change_id), **outcome.answer}

    def _not_begun(self, write: AgentCall, begun: Begun) -> Json:
        if begun.plan.dry_run is not None and self.journals_reads_by(write.tool.name):  # It shows records.
            with self._store.read() as transaction:
                _, acts_for = check_credential(transaction, write.caller.agent)
            self._journal_read(write.caller, acts_for, Call(write.tool.name, write.arguments), _concealing(write))
        answer = begun.full_answer()
        self._checks.holds.supersede(write.stale, answer["change_id"])
        return answer


def _concealing(write: AgentCall) -> Conceal | None:
    return redactor(write.preview, write.target.redactor(Call(write.tool.name, write.arguments), write.preview))
