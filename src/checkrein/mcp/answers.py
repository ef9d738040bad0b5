"""The gate's own answers to a tool call."""

from checkrein.errors import CheckreinError, Unavailable
from checkrein.journal.records import Json
from checkrein.journal.sealing import to_json


def tool_result(answer: Json, *, is_error: bool = False, structured: bool = True) -> Json:
    # Many clients show the model only the text.
    result = {"content": [{"type": "text", "text": to_json(answer)}], "isError": is_error}
    return result | {"structuredContent": answer} if structured else result


def tool_error(error: CheckreinError, *, structured: bool = True) -> Json:
    status = "error" if isinstance(error, Unavailable) else "refused"
    return tool_result(error.as_json(status), is_error=True, structured=structured)
