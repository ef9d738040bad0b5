"""Finds policy rules that can never match, and explains which rule decides a call."""

from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase

from checkrein.changes.gate.request import GATE_ARGUMENTS, target_call
from checkrein.changes.policy.rules import Policy, Rule, value_matches
from checkrein.changes.target import Tool
from checkrein.errors import BadInput, NotFound
from checkrein.journal.records import Json

ToolsLike = Callable[[str], Sequence[Tool]]
"""Gives at least the tools that a name or a glob may mean."""

_NUMBER = (("number", "integer"), "a number")
_TYPES = {str: (("string",), "text"), bool: (("boolean",), "true or false"), int: _NUMBER, float: _NUMBER}


def dead_rules(policy: Policy, tools_like: ToolsLike) -> Iterator[str]:
    for number, rule in enumerate(policy.rules, 1):
        if cause := _why_dead(policy, number, rule, tools_like(rule.tool)):
            yield f"Policy rule {number} can never match: {cause}."


def explain(
    policy: Policy, tools_like: ToolsLike, agent: str, tool: str, arguments: object, records: int, *, undoable: bool
) -> Json:
    spec = next((known for known in tools_like(tool) if known.name == tool), None)
    if spec is None:
        raise NotFound(f"There is no tool named {tool[:200]!r}.")
    if not isinstance(arguments, dict) or records < 0:
        raise BadInput("arguments must be a JSON object, and records must not be negative.")
    if not spec.writes:
        return {"decision": "allow", "rule": None, "reason": "It is a read, and policy governs only writes."}
    ruling = policy.decide(agent, tool, target_call(spec, arguments).arguments, records, undoable=undoable)
    return {"decision": ruling.decision, "rule": ruling.rule, "reason": ruling.reason}


def _why_dead(policy: Policy, number: int, rule: Rule, tools: Sequence[Tool]) -> str | None:
    matched = [tool for tool in tools if tool.writes and (tool.passed_on or fnmatchcase(tool.name, rule.tool))]
    if not matched:
        return f"no write tool is named {rule.tool!r}"
    for name, value in rule.arguments.items():
        if name in GATE_ARGUMENTS and not any(tool.passed_on for tool in matched):
            return f"{name} is the agent's own word, so policy doesn't see it"
        schemas = [schema for tool in matched for schema in _schemas_at(tool.input_schema, name)]
        if not schemas:
            return f"no tool that it matches has the argument {name!r}"
        if not any(_may_hold(schema, value) for schema in schemas):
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
    elif not dotted:
        yield schema
    elif "object" in schema.get("type", "object"):
        properties = schema.get("properties", {})
        first, _, rest = (dotted, "", "") if dotted in properties else dotted.partition(".")
        inner = properties.get(first, schema.get("additionalProperties", True))
        yield from _schemas_at(inner, rest if first in properties else "")


def _may_hold(schema: Json, value: object) -> bool:
    return "type" not in schema or any(name in schema["type"] for name in _TYPES[type(value)][0])


def _covers(earlier: Rule, later: Rule) -> bool:
    """Whether, the tool aside, every call that matches `later` certainly matches `earlier`."""
    endless = float("inf")
    return (
        _glob_covers(earlier.agent, later.agent)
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
