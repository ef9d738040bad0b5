"""Takes the answer out of what Claude Code, Codex and Gemini CLI print around it."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Event = dict[str, Any]

_CUT_SHORT = "its output ends before its result"
_CODEX_HEADING = r"(?m)^(?:Full review comments|Review comment):$"
_CODEX_COMMENT = r"(?m)^- (.{1,1000}) — (.{1,1000}):(\d{1,9})-(\d{1,9})((?:\n  .*)*)"


class AgentResult(NamedTuple):
    text: str = ""
    failure: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    """In US dollars."""


def agent_result(values: Sequence[Any]) -> AgentResult | None:
    """`values` are all the JSON values that a program printed. None if it isn't one of these agents."""
    events = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    if not (events and isinstance(first := events[0], dict)) or "findings" in first:
        return None
    kind = first.get("type")
    try:
        if kind == "thread.started":
            return _codex(events)
        if kind == "init" and "session_id" in first:
            return _gemini_stream(events)
        if kind in ("result", "system") and not first.keys().isdisjoint(("subtype", "is_error")):
            return _claude(events[-1])
        if len(events) == 1 and first.keys() & {"response", "error"} and first.keys() & {"session_id", "stats"}:
            return _gemini(first)
    except (KeyError, TypeError, AttributeError, ValueError, OverflowError):
        return AgentResult(failure="its output is cut short, or isn't in the agent's usual form")
    return None


def codex_review(text: str) -> tuple[list[Event], str] | None:
    """The findings of `codex review`, which prints them as a list in prose, and any of the list that isn't one."""
    if " — " not in text or not (heading := re.search(_CODEX_HEADING, text)):
        return None
    comments = text[heading.end() :]
    findings = [
        {"title": title, "body": body.replace("\n  ", "\n").strip(), "path": path, "line_range": [first, last]}
        for title, path, first, last, body in re.findall(_CODEX_COMMENT, comments)
    ]
    return (findings, re.sub(_CODEX_COMMENT, "", comments).strip()) if findings else None


def _claude(result: Event) -> AgentResult:
    if result["type"] != "result":
        return AgentResult(failure=_CUT_SHORT)
    usage, cost = result.get("usage") or {}, result.get("total_cost_usd")
    read = sum(int(usage.get(f"{kind}input_tokens") or 0) for kind in ("", "cache_creation_", "cache_read_"))
    used = AgentResult("", None, read, int(usage.get("output_tokens") or 0), None if cost is None else max(0, cost))
    if result.get("is_error") or result.get("subtype", "success") != "success":
        return used._replace(failure=str(result.get("result") or result.get("subtype")))
    structured = result.get("structured_output")
    text = str(result.get("result") or "") if structured is None else json.dumps(structured)
    return used._replace(
        text=text, failure="its answer was cut off" if result.get("stop_reason") == "max_tokens" else None
    )


def _codex(events: Sequence[Event]) -> AgentResult:
    items = [event["item"] for event in events if event["type"] == "item.completed"]
    text, last = next((str(one["text"]) for one in reversed(items) if one["type"] == "agent_message"), ""), events[-1]
    if last["type"] != "turn.completed":
        return AgentResult(failure=_message_of(last.get("error") or last.get("message")) or _CUT_SHORT)
    usage = last.get("usage") or {}
    return AgentResult(text, None, int(usage.get("input_tokens", 0)), int(usage.get("output_tokens", 0)))


def _gemini(result: Event) -> AgentResult:
    counts = [model.get("tokens") or {} for model in ((result.get("stats") or {}).get("models") or {}).values()]
    read = sum(int(one.get("prompt", 0)) for one in counts)
    written = sum(int(one.get("candidates", 0)) + int(one.get("thoughts", 0)) for one in counts)
    return AgentResult(str(result.get("response") or ""), _message_of(result.get("error")), read, written)


def _gemini_stream(events: Sequence[Event]) -> AgentResult:
    pieces: list[str] = []
    for event in events:
        if event["type"] == "tool_use":
            pieces = []  # What it says before it uses a tool isn't its answer.
        elif event["type"] == "message" and event["role"] == "assistant":
            pieces.append(event["content"])
    last = events[-1]
    if (last["type"], last.get("status")) != ("result", "success"):
        return AgentResult(failure=_message_of(last.get("error")) or _CUT_SHORT)
    stats = last.get("stats") or {}
    return AgentResult("".join(pieces), None, int(stats.get("input_tokens", 0)), int(stats.get("output_tokens", 0)))


def _message_of(error: object) -> str | None:
    return str(error.get("message", error) if isinstance(error, dict) else error) if error else None
