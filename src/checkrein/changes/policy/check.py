"""Finds policy rules that can never match, and explains which rule decides a call."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

from checkrein.changes.gate.own_files import OwnFiles
from checkrein.changes.gate.request import GATE_ARGUMENTS, target_call
from checkrein.changes.policy.matching import Attempt, value_matches
from checkrein.changes.policy.rules import Policy, Rule, Ruling
from checkrein.changes.registry import Registry
from checkrein.changes.target import NO_UNDO, Target, Tool, is_reversible
from checkrein.errors import BadInput, NotFound, Refused
from checkrein.journal.records import Json

_NUMBER = (("number", "integer"), "a number")
_TYPES = {str: (("string",), "text"), bool: (("boolean",), "true or false"), int: _NUMBER, float: _NUMBER}


def dead_rules(policy: Policy, registry: Registry) -> Iterator[str]:
    for number, rule in enumerate(policy.rules, 1):
        if cause := _why_dead(policy, number, rule, [tool for _, tool in registry.tools_like(rule.tool)]):
            yield f"Policy rule {number} can never match: {cause}."


def explain(
    policy: Policy,
    registry: Registry,
    own_files: OwnFiles,
    call: tuple[str, str, object],
    records: int,
    *,
    undoable: bool,
) -> Json:
    """`call` is the agent, the tool's name and the arguments."""
    agent, name, arguments = call
    source, tool = next((known for known in registry.tools_like(name) if known[1].name == name), (None, None))
    if tool is None:
        raise NotFound(f"There is no tool named {name[:200]!r}.")
    if not isinstance(arguments, dict) or records < 0:
        raise BadInput("arguments must be a JSON object, and records must not be negative.")
    ruling = Ruling("allow", "It is a read, and policy governs only writes.")
    try:
        if isinstance(source, Target):
            attempt = own_files.attempt(agent, source, tool, target_call(tool, arguments))
            ruling = _foreseen(policy, source, attempt, records, undoable=undoable) if tool.writes else ruling
    except Refused as refusal:
        ruling = Ruling("deny", refusal.message)
    return {"decision": ruling.decision, "rule": ruling.rule, "reason": ruling.reason}


def _foreseen(policy: Policy, target: Target, attempt: Attempt, records: int, *, undoable: bool) -> Ruling:
    """Nothing is planned, so a rule on the call's records is only mentioned, unless they can never be known."""
    tool, candidates = attempt.tool, policy.candidates(attempt)
    cannot_undo = tool.cannot_undo if is_reversible(target) else NO_UNDO
    is_blind = bool(cannot_undo) and tool.passed_on
    certain = [(number, rule) for number, rule in candidates if is_blind or not rule.names_records]
    ruling = policy.ruling(attempt, certain, None, None if is_blind else records, undoable=undoable and not cannot_undo)
    if ruling.decision == "allow" and tool.ask_because:
        ruling = Ruling("ask", tool.ask_because)
    notes = [cannot_undo] if cannot_undo and ruling.rule is None and ruling.decision == "ask" else []
    notes += [
        f"Rule {number} ({rule.decision}) comes first if the call changes records that it names."
        for number, rule in candidates
        if (number, rule) not in certain
        and (ruling.rule is None or number < ruling.rule)
        and not policy.limits(attempt.agent).read_only
    ]
    return replace(ruling, reason=" ".join([ruling.reason, *notes]))


def _why_dead(policy: Policy, number: int, rule: Rule, tools: Sequence[Tool]) -> str | None:
    matched = [tool for tool in tools if tool.writes and (tool.passed_on or fnmatchcase(tool.name, rule.tool))]
    if not matched:
        return f"no write tool is named {rule.tool!r}"
    if not any(rule.applies_to(tool) for tool in matched):
        return f"no tool that it matches has records whose key has {' and '.join(rule.records or ())}"
    for name, value in rule.arguments.items():
        if name in GATE_ARGUMENTS and not any(tool.passed_on for tool in matched):
            return f"{name} is the agent's own word, so policy doesn't see it"
        schemas = [schema for tool in matched for schema in _schemas_at(tool.input_schema, name)]
        if not schemas:
            return f"no tool that it matches has the argument {name!r}"
        if not any(_may_hold(schema, value, as_text=rule.decision != "allow") for schema in schemas):
            return f"the argument {name!r} is never {_TYPES[type(value)][1]}"
    if not set(rule.agent) & set("*?[") and policy.limits(rule.agent).read_only:
        return f"{rule.agent} is read-only"
    earlier = [(n, other) for n, other in enumerate(policy.rules[: number - 1], 1) if _covers(other, rule)]
    takers = [next((n for n, other in earlier if fnmatchcase(tool.name, other.tool)), 0) for tool in matched]
    if all(takers):
        return f"rule {' or '.join(map(str, sorted(set(takers))))} comes first and matches every call that it does"
    return None


def _schemas_at(schema: object, dotted: str) -> Iterator[Json]:
    """Each schema that a value at this name may have. What isn't understood allows anything."""
    if not isinstance(schema, dict):
        yield from [] if schema is False else [{}]
    elif alternatives := schema.get("anyOf"):
        for alternative in alternatives:
            yield from _schemas_at(alternative, dotted)
    elif "array" in schema.get("type", ()):
        yield from _schemas_at(schema.get("items", True), dotted)
    elif not dotted:
        yield schema
    elif "object" in schema.get("type", "object"):
        properties = schema.get("properties", {})
        first, _, rest = (dotted, "", "") if dotted in properties else dotted.partition(".")
        inner = properties.get(first, schema.get("additionalProperties", True))
        yield from _schemas_at(inner, rest if first in properties else "")


def _may_hold(schema: Json, value: object, *, as_text: bool) -> bool:
    """A rule that restricts also compares a number, or a text that spells one, as text."""
    others = (_NUMBER[0] if isinstance(value, str) else ("string",)) if as_text else ()
    return "type" not in schema or any(name in schema["type"] for name in (*_TYPES[type(value)][0], *others))


def _covers(earlier: Rule, later: Rule) -> bool:
    """Whether, the tool aside, every call that matches `later` certainly matches `earlier`."""
    endless = float("inf")
    return (
        _glob_covers(earlier.agent, later.agent)
        and not earlier.names_records
        # An allow needs every item and spelling, so a later deny or ask can still catch the others.
        and not (earlier.arguments and earlier.decision == "allow" != later.decision)
        and all(
            name in later.arguments and _value_covers(wanted, later.arguments[name])
            for name, wanted in earlier.arguments.items()
        )
        and (earlier.min_records or 0) <= (later.min_records or 0)
        and (endless if earlier.max_records is None else earlier.max_records)
        >= (endless if later.max_records is None else later.max_records)
    )


def _value_covers(earlier: object, later: object) -> bool:
    if isinstance(earlier, str) and isinstance(later, str):
        return _glob_covers(earlier.casefold(), later.casefold())
    return value_matches(later, earlier)


def _glob_covers(earlier: str, later: str) -> bool:
    # Read as plain text, the later glob's wildcards can be matched only by stars, which match anything they stand for.
    is_plain = not set(later) & set("*?[")
    is_simple = not set(earlier) & set("?[") and "[" not in later
    return earlier in ("*", later) or ((is_plain or is_simple) and fnmatchcase(later, earlier))
