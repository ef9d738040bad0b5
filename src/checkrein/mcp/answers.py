"""The gate's own answers to a tool call."""

from typing import Any

from checkrein.changes.target import PASSED_ON
from checkrein.errors import CheckreinError, Unavailable
from checkrein.journal.records import Json
from checkrein.journal.sealing import to_json

_LARGEST_EXACT = 2**53 - 1


def tool_result(answer: Json, *, is_error: bool = False, structured: bool = True) -> Json:
    answer = _exact(answer)
    # Many clients show the model only the text.
    result = {"content": [{"type": "text", "text": to_json(answer)}], "isError": is_error}
    return result | {"structuredContent": answer} if structured else result


def tool_error(error: CheckreinError, *, structured: bool = True) -> Json:
    status = "error" if isinstance(error, Unavailable) else "refused"
    return tool_result(error.as_json(status), is_error=True, structured=structured)


def ended_result(change: Json, *, structured: bool = True) -> Json:
    """What a held call answers once it has been decided. `change` is as `MyChanges.one` gives it."""
    answer, result = change["answer"], change["result"]
    if answer is not None:
        return answer.get(PASSED_ON) or tool_result(answer)
    if result in ("done", "unchanged"):
        message = "It was approved and has run, but its own answer was lost. Don't send it again."
        ran = {"status": result, "change_id": change["id"], "summary": change["summary"], "message": message}
        # Only an error may differ from a tool's output schema.
        return tool_result(ran, is_error=not structured, structured=structured)
    reason = change["message"] or ""
    reason += "" if reason.endswith((".", "!", "?")) else "."
    refusals = {
        "denied": f"{change['decided_by']} denied it: {reason} Don't try another way.",
        "expired": "It expired before anyone decided. Nothing has changed.",
    }
    told = {"status": "refused" if result in refusals else "error", "change_id": change["id"], "result": result}
    code = "result_unknown" if result == "unknown" else result
    told |= {"code": code, "message": refusals.get(result) or change["message"] or change["no_undo_reason"]}
    return tool_result(told, is_error=True, structured=structured)


def _exact(value: Any) -> Any:
    """A JavaScript client would round a larger integer, and then name another record with it."""
    if isinstance(value, dict):
        return {name: _exact(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_exact(item) for item in value]
    return str(value) if type(value) is int and abs(value) > _LARGEST_EXACT else value
