"""Answers the gate's own tools, and the two that only make sense on a connection."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import anyio.to_thread
from pydantic import Field

from checkrein.app.installation import Installation
from checkrein.changes.arguments import input_schema
from checkrein.changes.coercion import coerced
from checkrein.changes.config import MAX_WAIT_SECONDS
from checkrein.changes.gate.request import MAX_EVIDENCE_LENGTH, Caller
from checkrein.changes.target import PASSED_ON, Tool
from checkrein.errors import CheckreinError, ResultUnknown, Unavailable
from checkrein.journal.records import Json
from checkrein.mcp.answers import ended_result, tool_error, tool_result
from checkrein.mcp.waiting import Progress, Waiting
from checkrein.validation import StrictModel, parse

Result = TypeVar("Result")

_CALLS_AT_ONCE = 40


class _Wait(StrictModel):
    change_id: str | int = Field(description="As the held call's answer gave it.")
    seconds: float = Field(default=45, ge=0, le=MAX_WAIT_SECONDS, description="How long to wait for a person.")


class _Begin(StrictModel):
    name: str = Field(description="A short name for the task.")
    evidence: str | None = Field(
        default=None,
        max_length=MAX_EVIDENCE_LENGTH,
        description="Why you are doing it, for tools that take no evidence.",
    )


WAIT_FOR_CHANGE = Tool(
    "wait_for_change",
    "Wait for a person to decide on a call of yours that is held. If result is still held, you may wait again. "
    "Once the call has been approved and has run, answer is all that it answered.",
    input_schema(_Wait),
)
BEGIN_RUN = Tool(
    "begin_run",
    "Name the task that your next calls belong to, whichever tools they use, so that a person can see them and "
    "undo them together. Call it at the start of each task that changes anything.",
    input_schema(_Begin),
)


class OwnTools:
    def __init__(self, app: Installation, waiting: Waiting) -> None:
        self._app, self._waiting = app, waiting
        # Apart from the threads that serve people, so that slow calls can't keep anyone from the switch.
        self._threads = anyio.CapacityLimiter(_CALLS_AT_ONCE)

    def tools(self) -> dict[str, Tool]:
        tools = {tool.name: tool for tool in self._app.current().gate.tools()}
        return tools | {tool.name: tool for tool in (WAIT_FOR_CHANGE, BEGIN_RUN) if tool.name not in tools}

    def has(self, name: str) -> bool:
        return name in (WAIT_FOR_CHANGE.name, BEGIN_RUN.name) or self._app.current().gate.has_tool(name)

    async def call(self, caller: Caller, name: str, arguments: Json, progress: Progress) -> Json:
        gate = (services := self._app.current()).gate
        try:
            if name == WAIT_FOR_CHANGE.name and not gate.has_tool(name):
                wait = parse(_Wait, coerced(arguments, WAIT_FOR_CHANGE.input_schema))
                return _described(await self._outcome(caller, str(wait.change_id), wait.seconds, progress))
            if name == BEGIN_RUN.name and not gate.has_tool(name):
                begin = parse(_Begin, arguments)
                return tool_result(await self._in_thread(gate.begin_run, caller, begin.name, begin.evidence))
            answer = await self._in_thread(gate.call, caller, name, arguments)
            is_held = answer.get("status") == "held" and not services.registry.reader(name)
            ended = await self.after_waiting(caller, answer["change_id"], progress) if is_held else None
            return ended_result(ended) if ended else tool_result(answer)
        except CheckreinError as error:
            return tool_error(error)

    async def after_waiting(self, caller: Caller, change_id: str, progress: Progress) -> Json | None:
        """The change of a call that has just been held, unless it is still held after `approval_wait_seconds`."""
        if not (seconds := self._app.current().config.changes.approval_wait_seconds):
            return None
        try:
            change = await self._outcome(caller, change_id, seconds, progress)
        except Unavailable as error:
            raise ResultUnknown(
                f"Call {change_id} was held for a person, and what has become of it can't be read now. "
                f"{error.message} Don't send it again: wait_for_change will tell."
            ) from error
        return None if change["result"] == "held" else change

    async def _outcome(self, caller: Caller, change_id: str, seconds: float, progress: Progress) -> Json:
        def look() -> Awaitable[Json]:
            return self._in_thread(self._app.current().my_changes.one, caller.agent, change_id)

        change = await look()
        if seconds and change["result"] in ("held", "running"):
            await self._waiting.until_ended(int(change["id"]), seconds, progress)
            while (change := await look())["result"] == "running":  # It was approved at the last moment.
                await self._waiting.until_ended(int(change["id"]), 0, progress)
        return change

    async def _in_thread(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await anyio.to_thread.run_sync(partial(work, *arguments), limiter=self._threads)


def _described(change: Json) -> Json:
    """A model can't read an image as JSON, so such blocks of a proxied answer follow the text as they are."""
    described = {"change_id": change["id"]} | change
    if not (passed_on := (change["answer"] or {}).get(PASSED_ON)):
        return tool_result(described)
    blocks = passed_on.get("content", [])
    texts = [block for block in blocks if block.get("type") == "text"]
    result = tool_result(described | {"answer": passed_on | {"content": texts}})
    return result | {
        "content": [*result["content"], *(block for block in blocks if block not in texts)],
        "structuredContent": result["structuredContent"] | {"answer": passed_on},
    }
