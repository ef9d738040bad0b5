"""What each agent may do: the `[[policy]]` rules and the `[agents.GLOB]` sections."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from checkrein.auth.requirements import ANY_APPROVER, Requirement
from checkrein.changes.policy.matching import Attempt, arguments_fit, records_fit
from checkrein.changes.target import Call, Part, Plan, Tool
from checkrein.journal.records import Json, count_records
from checkrein.validation import ONE_OR_MORE, StrictModel

Decision = Literal["allow", "ask", "deny"]
Candidates = Sequence[tuple[int, "Rule"]]
"""The numbered rules that could still decide a call, before its records are known."""


class Rule(StrictModel):
    agent: str = "*"
    tool: str = "*"
    decision: Decision
    arguments: dict[str, Any] = Field(default_factory=dict)
    """By dotted name: a glob for text, or a value that must be equal."""
    min_records: int | None = Field(default=None, ge=0)
    max_records: int | None = Field(default=None, ge=0)
    records: dict[str, Any] | None = None
    """By a field of the record's key, as for `arguments`. This and the next two must all fit the same record."""
    field: Annotated[list[str], ONE_OR_MORE, Field(min_length=1)] | None = None
    """Globs for a field that the call changes."""
    operation: Annotated[list[Literal["create", "update", "delete"]], ONE_OR_MORE, Field(min_length=1)] | None = None
    reason: str | None = None
    approvers: Annotated[list[Annotated[str, Field(min_length=1)]], ONE_OR_MORE, Field(min_length=1)] | None = None
    """The people or groups who may approve what this rule holds."""
    approvals: int = Field(default=1, ge=1, le=10)
    self_approval: bool | None = None

    @field_validator("arguments", "records")
    @classmethod
    def _flattened(cls, arguments: Json) -> Json:
        flat: Json = {}
        for name, value in arguments.items():
            if isinstance(value, dict):
                flat |= {f"{name}.{inner}": item for inner, item in cls._flattened(value).items()}
            elif isinstance(value, str | int | float):
                flat[name] = value
            else:
                raise ValueError(f"{name} must be text, a number, true or false")
        return flat

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.max_records is not None and (self.min_records or 0) > self.max_records:
            raise ValueError("min_records is above max_records")
        return self

    @model_validator(mode="after")
    def _has_approvers_only_if_it_asks(self) -> Self:
        if self.decision != "ask" and self.requirement(self_approval=True) != ANY_APPROVER:
            raise ValueError('approvers, approvals and self_approval are only for a rule with decision = "ask"')
        return self

    def requirement(self, *, self_approval: bool) -> Requirement:
        """`self_approval` holds if the rule doesn't say."""
        allowed = self_approval if self.self_approval is None else self.self_approval
        return Requirement(tuple(self.approvers or ()), self.approvals, allowed)

    @property
    def counts_records(self) -> bool:
        return self.min_records is not None or self.max_records is not None

    @property
    def names_records(self) -> bool:
        return bool(self.records or self.field or self.operation)

    @property
    def needs_plan(self) -> bool:
        return self.counts_records or self.names_records

    def applies_to(self, tool: Tool) -> bool:
        """A rule on a key's field is only for the tools whose records can have that field."""
        known = ("*",) if tool.key_fields is None else tool.key_fields
        return "*" in known or all(name in known for name in self.records or ())

    def fits(self, attempt: Attempt, plan: Plan | None, count: int | None) -> bool:
        """What isn't known may be anything, so it can restrict a call but never let one through."""
        allows = self.decision == "allow"
        if self.counts_records and (allows if count is None else not self._is_in_range(count)):
            return False
        if not self.names_records:
            return True
        if plan is None or plan.preview is None:
            return not allows
        wanted = self.records or {}, self.field or (), self.operation or ()
        return records_fit(attempt, plan.preview, plan.volatile or {}, wanted, allows=allows)

    def _is_in_range(self, count: int) -> bool:
        return count >= (self.min_records or 0) and (self.max_records is None or count <= self.max_records)


class Limits(StrictModel):
    read_only: bool | None = None
    changes_per_hour: int | None = Field(default=None, ge=0)
    records_per_hour: int | None = Field(default=None, ge=0)
    changes_per_run: int | None = Field(default=None, ge=0)
    records_per_run: int | None = Field(default=None, ge=0)
    switch_off_after_refusals: int | None = Field(default=None, ge=1)


@dataclass(frozen=True, slots=True)
class Ruling:
    decision: Decision
    reason: str
    rule: int | None = None
    """Counted from 1."""
    asked_by: tuple[Rule | None, ...] = dataclasses.field(default=(None,), compare=False, repr=False)
    """Each part of a call may be held by another rule, or by none."""

    def requirements(self, *, self_approval: bool) -> list[Requirement]:
        """All of them must be met."""
        found = ((rule or Rule(decision="ask")).requirement(self_approval=self_approval) for rule in self.asked_by)
        return [requirement for requirement in dict.fromkeys(found) if requirement != ANY_APPROVER]


_UNDOABLE = Ruling("allow", "No rule matches, and the call can be undone.")
_NOT_UNDOABLE = Ruling("ask", "No rule matches, and the call can't be undone.")
_VERBS = {"allow": "allows this call", "ask": "asks a person about this call", "deny": "denies this call"}


class Policy:
    """It governs writes. Reads are always allowed."""

    def __init__(self, rules: Sequence[Rule] = (), agents: Mapping[str, Limits] | None = None) -> None:
        self.rules = rules
        self.agents = agents or {}
        self._rules_for = lru_cache(maxsize=4096)(self._find_rules)
        self.limits = lru_cache(maxsize=4096)(self._merge_limits)

    def decide(self, agent: str, tool: str, arguments: Json, records: int | None, *, undoable: bool) -> Ruling:
        """From a call's name and arguments alone."""
        attempt = Attempt(agent, Tool(tool, "", {}), Call(tool, arguments))
        return self.ruling(attempt, self.candidates(attempt), None, records, undoable=undoable)

    def candidates(self, attempt: Attempt) -> Candidates:
        found = []
        for number, rule in () if attempt.parts else self._rules_for(attempt.agent, attempt.tool.name):
            if arguments_fit(attempt, rule.arguments, allows=rule.decision == "allow") and rule.applies_to(
                attempt.tool
            ):
                found.append((number, rule))
                if not rule.needs_plan:
                    break
        return found

    def outright_denial(self, agent: str, candidates: Candidates) -> Ruling | None:
        """A denial that holds whatever the call's plan would be, so that the target needn't be asked."""
        if self.limits(agent).read_only:
            return Ruling("deny", f"{agent} is read-only.")
        if len(candidates) == 1 and candidates[0][1].decision == "deny" and not candidates[0][1].needs_plan:
            return _by_rule(*candidates[0])
        return None

    def ruling_on(self, attempt: Attempt, candidates: Candidates, plan: Plan) -> Ruling:
        count = None if plan.preview is None else count_records(plan.preview)
        return self.ruling(attempt, candidates, plan, count, undoable=plan.cannot_undo is None)

    def ruling(
        self, attempt: Attempt, candidates: Candidates, plan: Plan | None, count: int | None, *, undoable: bool
    ) -> Ruling:
        if denial := self.outright_denial(attempt.agent, candidates):
            return denial
        if attempt.parts:
            rulings = [self._ruling_on_part(attempt, part) for part in attempt.parts]
            strictest = max(rulings, key=lambda one: (list(_VERBS).index(one.decision), one.rule is not None))
            asked_by = tuple(rule for one in rulings if one.decision == "ask" for rule in one.asked_by)
            return dataclasses.replace(strictest, asked_by=asked_by or (None,))
        for number, rule in candidates:
            if rule.fits(attempt, plan, count):
                return _by_rule(number, rule)
        return _UNDOABLE if undoable else _NOT_UNDOABLE

    def _ruling_on_part(self, whole: Attempt, part: Part) -> Ruling:
        default = Ruling(*part.default) if part.default else _UNDOABLE
        if default.decision == "deny":
            return default
        plan, count = Plan(whole.call, "", part.records), part.records and count_records(part.records)
        forms = [
            Attempt(whole.agent, whole.tool, Call(whole.tool.name, arguments), path_bases=whole.path_bases)
            for arguments in (*part.forms, *part.guesses)
        ]
        for number, rule in self._rules_for(whole.agent, whole.tool.name):
            # Records that are never known would otherwise make every rule on records stop every such call.
            if not rule.applies_to(whole.tool) or (rule.needs_plan and not count and rule.tool != whole.tool.name):
                continue
            allows = rule.decision == "allow"
            tried = forms[: len(part.forms)] if allows else forms
            is_named = not rule.arguments or any(arguments_fit(form, rule.arguments, allows=allows) for form in tried)
            if is_named and rule.fits(whole, plan, count or None):
                return _by_rule(number, rule)
        return default

    def _find_rules(self, agent: str, tool: str) -> Candidates:
        numbered = enumerate(self.rules, 1)
        return [(n, rule) for n, rule in numbered if fnmatchcase(agent, rule.agent) and fnmatchcase(tool, rule.tool)]

    def _merge_limits(self, agent: str) -> Limits:
        """Each setting comes from the first section that matches the agent and has it."""
        merged: Json = {}
        for glob, limits in self.agents.items():
            if fnmatchcase(agent, glob):
                merged = limits.model_dump(exclude_none=True) | merged
        return Limits(**merged)


def _by_rule(number: int, rule: Rule) -> Ruling:
    because = f": {rule.reason.rstrip('.')}" if rule.reason else ""
    return Ruling(rule.decision, f"Policy rule {number} {_VERBS[rule.decision]}{because}.", number, (rule,))
