"""What each agent may do: the `[[policy]]` rules and the `[agents.GLOB]` sections."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase, translate
from functools import lru_cache
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from checkrein.journal.records import Json
from checkrein.validation import StrictModel

Decision = Literal["allow", "ask", "deny"]
_Test = Callable[[object], object]


class Rule(StrictModel):
    agent: str = "*"
    tool: str = "*"
    decision: Decision
    arguments: dict[str, Any] = Field(default_factory=dict)
    """By dotted name: a glob for text, or a value that must be equal."""
    min_records: int | None = Field(default=None, ge=0)
    max_records: int | None = Field(default=None, ge=0)
    reason: str | None = None

    @field_validator("arguments")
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

    @property
    def counts_records(self) -> bool:
        return self.min_records is not None or self.max_records is not None

    def matches_records(self, records: int | None) -> bool:
        if records is None:
            # A count that isn't known may be any, so it can restrict a call but never let one through.
            return not self.counts_records or self.decision != "allow"
        return records >= (self.min_records or 0) and (self.max_records is None or records <= self.max_records)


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
        return self.ruling(agent, self.candidates(agent, tool, arguments), records, undoable=undoable)

    def candidates(self, agent: str, tool: str, arguments: Json) -> list[tuple[int, Rule]]:
        """The numbered rules that could still decide the call, before its records are known."""
        found, given = [], _Given(arguments)
        for number, rule, tests in self._rules_for(agent, tool):
            for name, test in tests:
                if not test(given[name]):
                    break
            else:
                found.append((number, rule))
                if not rule.counts_records:
                    break
        return found

    def outright_denial(self, agent: str, candidates: Sequence[tuple[int, Rule]]) -> Ruling | None:
        """A denial that holds whatever the call's plan would be, so that the target needn't be asked."""
        if self.limits(agent).read_only:
            return Ruling("deny", f"{agent} is read-only.")
        if len(candidates) == 1 and candidates[0][1].decision == "deny" and not candidates[0][1].counts_records:
            return _by_rule(*candidates[0])
        return None

    def ruling(
        self, agent: str, candidates: Sequence[tuple[int, Rule]], records: int | None, *, undoable: bool
    ) -> Ruling:
        if denial := self.outright_denial(agent, candidates):
            return denial
        for number, rule in candidates:
            if rule.matches_records(records):
                return _by_rule(number, rule)
        return _UNDOABLE if undoable else _NOT_UNDOABLE

    def _find_rules(self, agent: str, tool: str) -> list[tuple[int, Rule, list[tuple[str, _Test]]]]:
        return [
            (number, rule, [(name, _test_for(wanted)) for name, wanted in rule.arguments.items()])
            for number, rule in enumerate(self.rules, 1)
            if fnmatchcase(agent, rule.agent) and fnmatchcase(tool, rule.tool)
        ]

    def _merge_limits(self, agent: str) -> Limits:
        """Each setting comes from the first section that matches the agent and has it."""
        merged: Json = {}
        for glob, limits in self.agents.items():
            if fnmatchcase(agent, glob):
                merged = limits.model_dump(exclude_none=True) | merged
        return Limits(**merged)


def value_matches(given: object, wanted: object) -> bool:
    return bool(_test_for(wanted)(_folded(given)))


def _test_for(wanted: object) -> _Test:
    if isinstance(wanted, str):
        match = re.compile(translate(wanted.casefold())).match
        return lambda given: isinstance(given, str) and match(given)
    return lambda given: given == wanted and isinstance(given, bool) == isinstance(wanted, bool)


def _folded(given: object) -> object:
    # Targets ignore case and outer spaces, so a rule that didn't could be stepped around.
    return given.strip().casefold() if isinstance(given, str) else given


class _Given(dict[str, object]):
    """A call's arguments by dotted name, each looked up once however many rules ask."""

    def __init__(self, arguments: Json) -> None:
        self._arguments = arguments

    def __missing__(self, name: str) -> object:
        return self.setdefault(name, _folded(_dig(self._arguments, name)))


def _dig(arguments: object, dotted: str) -> object:
    if not isinstance(arguments, dict):
        return None
    if dotted in arguments:
        return arguments[dotted]
    first, _, rest = dotted.partition(".")
    return _dig(arguments.get(first), rest)


def _by_rule(number: int, rule: Rule) -> Ruling:
    because = f": {rule.reason.rstrip('.')}" if rule.reason else ""
    return Ruling(rule.decision, f"Policy rule {number} {_VERBS[rule.decision]}{because}.", number)
