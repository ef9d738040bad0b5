"""A server that speaks OpenAI's and Anthropic's APIs, and says what a test tells it to."""

import json
import re
from contextlib import contextmanager
from typing import NamedTuple

from tests.support.serving import serving

HANG_UP = object()


class Call(NamedTuple):
    tool: str
    arguments: dict


class ModelServer:
    """`reply(last_message)` gives text, JSON, a `Call`, `HANG_UP`, or a status and a body."""

    def __init__(self):
        self.asked, self.finish, self.reply = [], "stop", lambda question: {"findings": []}
        self.input_tokens = 1000

    def answer(self, asked):
        self.asked.append(asked)
        reply = self.reply(question_in(asked))
        if reply is HANG_UP:
            return None
        if isinstance(reply, tuple) and not isinstance(reply, Call):
            return reply
        said = reply if isinstance(reply, str | Call) else json.dumps(reply)
        form = self._message if "/messages" in asked.path else self._response if "/resp" in asked.path else self._chat
        return 200, {"id": "1", "model": asked.json["model"]} | form(said, f"call_{len(self.asked)}")

    def _message(self, said, call_id):
        block, stop = {"type": "text", "text": said}, {"stop": "end_turn", "length": "max_tokens"}[self.finish]
        if isinstance(said, Call):
            block, stop = {"type": "tool_use", "id": call_id, "name": said.tool, "input": said.arguments}, "tool_use"
        usage = {"input_tokens": self.input_tokens, "output_tokens": 100}
        return {"type": "message", "role": "assistant", "content": [block], "stop_reason": stop, "usage": usage}

    def _chat(self, said, call_id):
        message, finish = {"content": said}, self.finish
        if isinstance(said, Call):
            function = {"name": said.tool, "arguments": json.dumps(said.arguments)}
            message, finish = {"tool_calls": [{"id": call_id, "type": "function", "function": function}]}, "tool_calls"
        choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant"} | message}
        usage = {"prompt_tokens": self.input_tokens, "completion_tokens": 100, "total_tokens": self.input_tokens + 100}
        return {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}

    def _response(self, said, call_id):
        text = {"type": "output_text", "text": said, "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [text]}
        if isinstance(said, Call):
            item = {"type": "function_call", "call_id": call_id, "name": said.tool}
            item["arguments"] = json.dumps(said.arguments)
        usage = {"input_tokens": self.input_tokens, "output_tokens": 100, "total_tokens": self.input_tokens + 100}
        output = [item | {"id": "item", "status": "completed"}]
        return {"object": "response", "created_at": 1, "status": "completed", "output": output, "usage": usage}


def question_in(asked):
    """The last message's text, which may be a tool's result."""
    content = asked.json.get("messages") or asked.json["input"]
    while not isinstance(content, str):
        last = content[-1]
        content = last.get("content") or last.get("text") or last["output"]
    return content


def numbers_shown(question):
    return [int(number) for number in re.findall(r"^ *(\d+) \| \+", question, re.MULTILINE)]


@contextmanager
def model_server():
    server = ModelServer()
    with serving(server.answer) as server.url:
        yield server
