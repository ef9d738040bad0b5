"""Asks a model one question, and answers the tool calls that it makes on the way."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from checkrein.errors import BadInput, MissingExtra
from checkrein.reviewers.answer import Answer, failed
from checkrein.reviewers.config import ModelConfig
from checkrein.reviewers.context.tools import DEFINITIONS, LONGEST_RESULT, RepositoryTools
from checkrein.reviewers.secrets import without_secrets
from checkrein.reviewers.spending import Allowance, OverLimit, Spent
from checkrein.text import flattened

try:
    import genai_prices
    from pydantic_ai import (
        ModelMessage,
        ModelRequest,
        ModelResponse,
        SystemPromptPart,
        ToolCallPart,
        ToolDefinition,
        ToolReturnPart,
        UserPromptPart,
    )
    from pydantic_ai.exceptions import ModelHTTPError

    from checkrein.reviewers.providers import Provider, Request, may_be_billed
except ImportError:
    raise MissingExtra("Asking a model", "models") from None

_BYTES_PER_TOKEN = 2
"""Code takes three to four, so what is reserved for a request is more than it uses."""
_MOST_CHARACTERS_PER_TOKEN = 7
_UNFINISHED = {
    "length": "its answer was cut off. Raise --max-output-tokens, which counts its thinking too",
    "content_filter": "its answer was stopped by a content filter",
    "error": "its answer ended in an error",
}
_TOOLS = [
    ToolDefinition(name=name, description=description, parameters_json_schema=parameters)
    for name, (description, parameters) in DEFINITIONS.items()
]
_NO_MORE_CALLS = "No more calls are allowed. Answer now, with what you have read."


class Model:
    def __init__(self, config: ModelConfig, allowance: Allowance) -> None:
        self._config, self._allowance = config, allowance
        self._provider = Provider(config)
        if allowance.max_cost is not None and self._priced(1, 1).cost is None:
            raise BadInput(
                f"The price of {config.model} isn't known, so its cost can't be limited. "
                "Give input_price and output_price, or limit its tokens instead."
            )

    def most_for(self, lengths: Iterable[int]) -> Spent:
        """The most that requests of these lengths in bytes can use."""
        each = (self._priced(length // _BYTES_PER_TOKEN, self._config.max_output_tokens) for length in lengths)
        return replace(sum(each, Spent()), estimated=True)

    def ask(
        self, instructions: str, question: str, schema: dict[str, Any], tools: RepositoryTools | None = None
    ) -> Answer:
        """Raises `OverLimit`, with nothing sent, if the spending limit doesn't allow it."""
        messages: list[ModelMessage] = [ModelRequest([SystemPromptPart(instructions), UserPromptPart(question)])]
        length, calls_left, spent = (
            len(f"{instructions}{question}{schema}".encode()),
            self._config.max_tool_calls,
            Spent(),
        )
        has_tools = bool(tools and calls_left and "tools" not in self._provider.lacks and self._can_read_more(length))
        length += len(str(DEFINITIONS)) * has_tools
        while True:
            request = Request(messages, schema, _TOOLS if has_tools else (), may_call_tools=calls_left > 0)
            try:
                answer, response = self._send(request, length, question)
            except OverLimit as error:
                if len(messages) == 1:
                    raise
                return failed(error.message, spent=spent)
            spent += answer.spent
            if answer.failure or response is None or not response.tool_calls:
                return answer._replace(spent=spent)
            if not (tools and has_tools and calls_left):
                return failed("it called a tool when it should have answered", answer.text, spent)
            length += len(str(response.parts).encode())
            results = []
            for call in response.tool_calls:
                result = _result_of(call, tools) if calls_left else _NO_MORE_CALLS
                if not self._allowance.has_room(self.most_for([length + len(result.encode())])):
                    result, calls_left = _NO_MORE_CALLS, 0
                length, calls_left = length + len(result.encode()), max(0, calls_left - 1)
                results.append(ToolReturnPart(call.tool_name, result, call.tool_call_id))
            calls_left *= self._can_read_more(length)
            messages += [response, ModelRequest(results if calls_left else [*results, UserPromptPart(_NO_MORE_CALLS)])]

    def _can_read_more(self, length: int) -> bool:
        """Whether the limit has room for this request and, after a tool's result, for the answer."""
        return self._allowance.has_room(self.most_for([length, length + LONGEST_RESULT]))

    def _send(self, request: Request, length: int, question: str) -> tuple[Answer, ModelResponse | None]:
        most, response = self.most_for([length]), None
        with self._allowance.reserve(most) as charge:
            try:
                response = self._provider.send(request)
                answer = self._read(response, most, question)
            except TimeoutError:
                answer = failed(f"it timed out after {self._config.timeout_seconds:g} seconds", spent=most)
            except Exception as error:  # Each provider's library has errors of its own, and any is a review not done.
                answer = failed(_why(error), spent=most if may_be_billed(error) else None)
            charge(answer.spent)
        return answer, response

    def _read(self, response: ModelResponse, most: Spent, question: str) -> Answer:
        usage = response.usage
        spent = self._priced(usage.input_tokens, usage.output_tokens) if usage.input_tokens else most
        failure = _UNFINISHED.get(response.finish_reason or "")
        # Some local servers silently drop what doesn't fit in their context.
        if spent.input_tokens * _MOST_CHARACTERS_PER_TOKEN < len("".join(question.split())):
            failure = (
                f"its server read only {spent.input_tokens:,} tokens. Enlarge its context, or lower part_characters"
            )
        return Answer(response.text or "", failure, spent)

    def _priced(self, input_tokens: int, output_tokens: int) -> Spent:
        config = self._config
        if config.input_price is not None and config.output_price is not None:
            cost = (input_tokens * config.input_price + output_tokens * config.output_price) / 1e6
            return Spent(input_tokens, output_tokens, cost)
        usage = genai_prices.Usage(input_tokens=input_tokens, output_tokens=output_tokens)
        try:
            listed = genai_prices.calc_price(usage, self._provider.model, provider_id=self._provider.name)
        except LookupError:
            return Spent(input_tokens, output_tokens, None)
        return Spent(input_tokens, output_tokens, float(listed.total_price))


def _result_of(call: ToolCallPart, tools: RepositoryTools) -> str:
    try:
        arguments = call.args_as_dict(raise_if_invalid=True)
    except (ValueError, AssertionError):
        return "The arguments must be a JSON object."
    return tools.call(call.tool_name, arguments)


def _why(error: Exception) -> str:
    if isinstance(error, ModelHTTPError):
        return f"its server answered {error.status_code}: {_brief(error.body)}"
    return f"it couldn't be asked: {_brief(error) or type(error).__name__}"


def _brief(error: object) -> str:
    return flattened(without_secrets(str(error)), 300)
