"""A model that makes the tool calls of a script, in the streaming forms of Anthropic's, OpenAI's and Google's APIs."""

import json
from contextlib import contextmanager
from typing import NamedTuple

from tests.support.serving import serving


class Use(NamedTuple):
    tool: str
    arguments: dict | str
    """Text for a free-form tool, such as Codex's apply_patch."""
    namespace: str | None = None
    """Codex groups an MCP server's tools in one."""


class ScriptedModel:
    """A step is a `Use`, a list of them for one answer, or a function of the model that gives either."""

    def __init__(self, steps):
        self.steps, self.requests, self._calls = list(steps), [], 0

    @property
    def results(self):
        """What the agent has reported of each tool call so far, as text."""
        request, found = self.requests[-1], []
        for message in request.get("messages") or request.get("input") or request["contents"]:
            blocks = message.get("content") or message.get("parts") or [message]
            for block in blocks if isinstance(blocks, list) else ():
                if block.get("type") == "tool_result" or block.get("type", "").endswith("_call_output"):
                    found.append(block.get("content", block.get("output")))
                elif "functionResponse" in block:
                    found.append(block["functionResponse"]["response"])
        return [one if isinstance(one, str) else json.dumps(one) for one in found]

    def events(self, path, request):
        uses = []
        if request.get("tools"):  # Without tools it is a side question, such as a title for the session.
            self.requests.append(request)
            step = self.steps.pop(0) if self.steps else []
            step = step(self) if callable(step) else step
            uses = [step] if isinstance(step, Use) else step
        numbered = [(f"call_{id(self)}_{self._calls + number}", use) for number, use in enumerate(uses)]
        self._calls += len(uses)
        return (_anthropic if "/messages" in path else _openai if "/responses" in path else _google)(numbered)


def _anthropic(uses):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uses[0][0] if uses else 'end'}", "type": "message", "role": "assistant", "content": []}
    yield {"type": "message_start", "message": message | {"model": "scripted", "usage": usage}}
    blocks = [
        (
            {"type": "tool_use", "id": call_id, "name": use.tool, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(use.arguments)},
        )
        for call_id, use in uses
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."})]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if uses else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(uses):
    yield {"type": "response.created", "response": {"id": "response"}}
    for call_id, use in uses:
        item = {"call_id": call_id, "name": use.tool} | ({"namespace": use.namespace} if use.namespace else {})
        if isinstance(use.arguments, str):
            item |= {"type": "custom_tool_call", "input": use.arguments}
        else:
            item |= {"type": "function_call", "arguments": json.dumps(use.arguments)}
        yield {"type": "response.output_item.done", "item": item}
    if not uses:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": "response"}}


def _google(uses):
    parts = [{"functionCall": {"name": use.tool, "args": use.arguments}} for _, use in uses] or [{"text": "Done."}]
    yield {"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]}


@contextmanager
def scripted_model(steps):
    model = ScriptedModel(steps)

    def answer(asked):
        if asked.method != "POST" or not (asked.json.get("stream") or "stream" in asked.path):
            return 404, {}
        frames = (
            (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
            for event in model.events(asked.path, asked.json)
        )
        return 200, "".join(frames).encode(), {"content-type": "text/event-stream"}

    with serving(answer) as url:
        model.port = int(url.rpartition(":")[2])
        yield model
