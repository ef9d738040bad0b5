"""A server that speaks OpenAI's and Anthropic's APIs, and says what a test tells it to."""

import json
import re
from contextlib import contextmanager

from tests.support.serving import serving


class ModelServer:
    def __init__(self):
        self.asked, self.finish, self.reply = [], "stop", lambda question: {"findings": []}

    def answer(self, asked):
        self.asked.append(asked)
        reply = self.reply(question_in(asked))
        if isinstance(reply, tuple):
            return reply
        text, own = reply if isinstance(reply, str) else json.dumps(reply), {"id": "1", "model": asked.json["model"]}
        if "/messages" in asked.path:
            stop = {"stop": "end_turn", "length": "max_tokens"}[self.finish]
            usage = {"input_tokens": 1000, "output_tokens": 100}
            message = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": text}]}
            return 200, own | message | {"stop_reason": stop, "usage": usage}
        choice = {"index": 0, "finish_reason": self.finish, "message": {"role": "assistant", "content": text}}
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
        return 200, own | {"object": "chat.completion", "created": 1, "choices": [choice], "usage": usage}


def question_in(asked):
    content = asked.json["messages"][-1]["content"]
    return content if isinstance(content, str) else content[0]["text"]


def numbers_shown(question):
    return [int(number) for number in re.findall(r"^ *(\d+) \| \+", question, re.MULTILINE)]


@contextmanager
def model_server():
    server = ModelServer()
    with serving(server.answer) as server.url:
        yield server
