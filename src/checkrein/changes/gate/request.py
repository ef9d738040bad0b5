"""The gate's own part of a write: its evidence and its run."""

from dataclasses import dataclass, replace
from typing import Any

from checkrein.changes.coercion import coerced
from checkrein.changes.runs import MAX_RUN_LENGTH, checked_run
from checkrein.changes.target import Call, Tool
from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.journal.sealing import to_json

MAX_EVIDENCE_LENGTH = 10_000
MAX_ARGUMENTS_LENGTH = 1_000_000
MAX_NESTING = 100

_TOO_DEEP = f"The arguments are nested deeper than the limit of {MAX_NESTING} levels."

GATE_ARGUMENTS = {
    "evidence": {
        "type": "string",
        "minLength": 1,
        "maxLength": MAX_EVIDENCE_LENGTH,
        "description": "What you saw that justifies this change. A person reads it to decide whether to keep it.",
    },
    "run": {
        "type": ["string", "null"],
        "maxLength": MAX_RUN_LENGTH,
        "description": "A name for the task that this call belongs to. Use the same one for all its calls.",
    },
}


@dataclass(frozen=True, slots=True)
class Caller:
    agent: str
    run: str | None = None
    """The connection's run. Over HTTP there is none."""
    connection: str | None = None
    """The id of its MCP connection, which may name runs. Empty for the HTTP clients that have no session."""

    @property
    def actor(self) -> str:
        return f"agent:{self.agent}"


def with_gate_arguments(tool: Tool) -> Tool:
    schema = tool.input_schema
    properties = schema.get("properties", {}) | GATE_ARGUMENTS
    required = [*schema.get("required", ()), "evidence"]
    return replace(tool, input_schema=schema | {"properties": properties, "required": required})


def check_size(arguments: Json) -> int:
    try:
        length = len(to_json(arguments))
    except RecursionError:
        raise BadInput(_TOO_DEEP) from None
    except (UnicodeEncodeError, TypeError):
        raise BadInput("The arguments must be plain JSON, with text that is valid Unicode.") from None
    if length > MAX_ARGUMENTS_LENGTH:
        raise BadInput(f"The arguments are {length:,} characters long; the limit is {MAX_ARGUMENTS_LENGTH:,}.")
    if length > 2 * MAX_NESTING and _is_too_deep(arguments):
        raise BadInput(_TOO_DEEP)
    return length


def _is_too_deep(arguments: Json) -> bool:
    level: list[Any] = [arguments]
    for _ in range(MAX_NESTING):
        inside = (item for outer in level for item in (outer.values() if isinstance(outer, dict) else outer))
        if not (level := [item for item in inside if isinstance(item, dict | list)]):
            return False
    return True


def target_call(tool: Tool, arguments: Json) -> Call:
    check_size(arguments)
    if tool.passed_on:
        return Call(tool.name, arguments)
    own = {name: value for name, value in arguments.items() if name not in GATE_ARGUMENTS}
    check_size(own := coerced(own, tool.input_schema))
    return Call(tool.name, own)


def named_run(arguments: Json) -> str | None:
    return None if arguments.get("run") is None else checked_run(arguments["run"])


def checked_evidence(arguments: Json) -> str:
    evidence = arguments.get("evidence")
    if not isinstance(evidence, str) or not evidence.strip():
        raise BadInput("evidence is required, as text. Call again, and say in it what you saw that justifies this.")
    if len(evidence) > MAX_EVIDENCE_LENGTH:
        raise BadInput(f"evidence is longer than {MAX_EVIDENCE_LENGTH:,} characters. Call again with a summary.")
    return evidence
