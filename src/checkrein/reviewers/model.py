"""Asks a model one question, through Pydantic AI."""

import asyncio
import os
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from checkrein.errors import BadInput, MissingExtra
from checkrein.reviewers.answer import Answer, failed
from checkrein.reviewers.config import ModelConfig
from checkrein.reviewers.secrets import without_secrets
from checkrein.reviewers.spending import Allowance, Spent
from checkrein.text import flattened

try:
    import genai_prices
    from pydantic_ai import ModelRequest, ModelResponse, SystemPromptPart, UserPromptPart
    from pydantic_ai.direct import model_request
    from pydantic_ai.exceptions import ModelHTTPError
    from pydantic_ai.models import ModelRequestParameters
    from pydantic_ai.output import OutputObjectDefinition
except ImportError:
    raise MissingExtra("Asking a model", "models") from None

if TYPE_CHECKING:
    from pydantic_ai.models import Model as Client

_BYTES_PER_TOKEN = 2
"""Code takes three to four, so what is reserved for a request is more than it uses."""
_MOST_CHARACTERS_PER_TOKEN = 7
_UNFINISHED = {
    "length": "its answer was cut off at max_output_tokens",
    "content_filter": "its answer was stopped by a content filter",
    "error": "its answer ended in an error",
}


class Model:
    def __init__(self, config: ModelConfig, allowance: Allowance) -> None:
        self._config, self._allowance = config, allowance
        written = str(config.model)
        self._provider, _, self._name = written.partition(":")
        if self._provider not in ("anthropic", "openai"):
            is_claude = written.startswith("claude") and config.base_url is None
            self._provider, self._name = "anthropic" if is_claude else "openai", written
        key, address = (f"{self._provider.upper()}_{name}" for name in ("API_KEY", "BASE_URL"))
        self._base_url = config.base_url or os.environ.get(address) or None
        if not (self._base_url or os.environ.get(key)):
            raise BadInput(f"{written} needs the environment variable {key}, or the base URL of a compatible server.")
        self._key = os.environ.get(key, "").strip() or "none"
        if allowance.max_cost is not None and self._priced(1, 1).cost is None:
            raise BadInput(
                f"The price of {written} isn't known, so its cost can't be limited. "
                "Give input_price and output_price, or limit its tokens instead."
            )

    def ask(self, instructions: str, question: str, schema: dict[str, Any]) -> Answer:
        """Raises `OverLimit`, with nothing sent, if the spending limit doesn't allow it."""
        length = len(f"{instructions}{question}{schema}".encode())
        most = replace(self._priced(length // _BYTES_PER_TOKEN, self._config.max_output_tokens), estimated=True)
        with self._allowance.reserve(most) as charge:
            try:
                answer = self._read(asyncio.run(self._send(instructions, question, schema)), most, question)
            except TimeoutError:
                answer = failed(f"it timed out after {self._config.timeout_seconds:g} seconds", spent=most)
            except ModelHTTPError as error:
                answer = failed(f"its server answered {error.status_code}: {_brief(error.body)}")
            except Exception as error:  # Each provider's library has errors of its own, and any is a review not done.
                answer = failed(f"it couldn't be asked: {_brief(error) or type(error).__name__}")
            charge(answer.spent)
        return answer

    async def _send(self, instructions: str, question: str, schema: dict[str, Any]) -> ModelResponse:
        async with self._client() as client, asyncio.timeout(self._config.timeout_seconds):
            parameters = ModelRequestParameters()
            if client.profile.get("supports_json_schema_output"):
                form = OutputObjectDefinition(schema, name="answer", strict=True)
                parameters = ModelRequestParameters(output_mode="native", output_object=form)
            return await model_request(
                client,
                [ModelRequest([SystemPromptPart(instructions), UserPromptPart(question)])],
                # The library's own timeout would send the request again, and that could be billed twice.
                model_settings={
                    "max_tokens": self._config.max_output_tokens,
                    "timeout": self._config.timeout_seconds + 5,
                },
                model_request_parameters=parameters,
            )

    def _client(self) -> "Client":
        if self._provider == "anthropic":
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            return AnthropicModel(self._name, provider=AnthropicProvider(api_key=self._key, base_url=self._base_url))
        from pydantic_ai.models.openai import OpenAIChatModel
        from pydantic_ai.providers.openai import OpenAIProvider

        return OpenAIChatModel(self._name, provider=OpenAIProvider(api_key=self._key, base_url=self._base_url))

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
            listed = genai_prices.calc_price(usage, self._name, provider_id=self._provider)
        except LookupError:
            return Spent(input_tokens, output_tokens, None)
        return Spent(input_tokens, output_tokens, float(listed.total_price))


def _brief(error: object) -> str:
    return flattened(without_secrets(str(error)), 300)
