"""What each agent may do: the `[[policy]]` rules and the `[agents.GLOB]` sections."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

from checkrein.auth.requirements import ANY_APPROVER, Requirement
from checkrein.changes.policy.config import Decision as Decision
from checkrein.changes.policy.config import Limits as Limits
from checkrein.changes.policy.config import Rule as Rule
from checkrein.changes.policy.matching import Attempt, arguments_fit
from checkrein.changes.target import Call, Part, Plan, Tool
from checkrein.journal.records import Json, count_records

Candidates = Sequence[tuple[int, Rule]]
"""The numbered rules that could still decide a call, before its records are known."""


@dataclass(frozen=True, slots=True)
class Ruling:
    decision: Decision
    reason: str
    rule: int | None = None
    """Counted from 1."""
    asked_by: tuple[Rule | None, ...] = dataclasses.field(default=(None,), compare=False, repr=False)
    """Each part of a call may be held by other rules, or by none."""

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

        def fits(rule: Rule, wholly: bool) -> bool:
            is_named = rule.applies_to(attempt.tool) and arguments_fit(attempt, rule.arguments, allows=wholly)
            return is_named and rule.fits(attempt, plan, count, wholly=wholly)

        for number, rule in candidates:
            if rule.fits(attempt, plan, count):
                return self._decided_by(number, attempt, fits)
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

        def fits(rule: Rule, wholly: bool) -> bool:
            # Records that are never known would otherwise make every rule on records stop every such call.
            if not rule.applies_to(whole.tool) or (rule.needs_plan and not count and rule.tool != whole.tool.name):
                return False
            tried = forms[: len(part.forms)] if wholly else forms
            is_named = not rule.arguments or any(arguments_fit(form, rule.arguments, allows=wholly) for form in tried)
            return is_named and rule.fits(whole, plan, count or None, wholly=wholly)

        for number, rule in self._rules_for(whole.agent, whole.tool.name):
            if fits(rule, rule.decision == "allow"):
                return self._decided_by(number, whole, fits)
        return default

    def _decided_by(self, number: int, attempt: Attempt, fits: Callable[[Rule, bool], bool]) -> Ruling:
        """A rule that asks about only some of a call leaves the rest to later rules' approvers.

        Otherwise an agent could choose its approver, by also touching what an earlier rule names.
        """
        last = self.rules[number - 1]
        ruling, asked_by = _by_rule(number, last), [last]
        if last.decision != "ask":
            return ruling
        for rule in (rule for n, rule in self._rules_for(attempt.agent, attempt.tool.name) if n > number):
            if fits(last, True):
                break
            asked_by += [rule] if rule.decision == "ask" and fits(rule, False) else []
            last = rule
        return dataclasses.replace(ruling, asked_by=tuple(asked_by))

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
