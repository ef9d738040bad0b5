"""Sends one request to a model's server, through Pydantic AI, and tells what a failed one may have cost."""

import asyncio
import os
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple
from urllib.parse import urlsplit

import httpx2
from pydantic_ai import ModelMessage, ModelResponse, ModelSettings, ToolDefinition
from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import ModelHTTPError, ModelRequestRejectedError, UserError
from pydantic_ai.models import Model as Client
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from checkrein.errors import BadInput
from checkrein.reviewers.config import ModelConfig

Feature = Literal["tools", "schema", "max_tokens"]

_RETRIES = 2
_LONGEST_WAIT = 60
_BUSY = (408, 409, 429, 500, 503, 529)
_GATEWAY_GAVE_UP = (502, 504, 520, 524)
_REFUSED = (400, 404, 422, 500, 501)


class Request(NamedTuple):
    messages: Sequence[ModelMessage]
    schema: dict[str, Any]
    tools: Sequence[ToolDefinition] = ()
    may_call_tools: bool = True


class Provider:
    def __init__(self, config: ModelConfig) -> None:
        self._config = config
        written = str(config.model)
        prefix, _, self.model = written.partition(":")
        self.name = "openai" if prefix == "openai-responses" else prefix
        if self.name not in ("anthropic", "openai"):
            is_claude = written.startswith("claude") and config.base_url is None
            self.name, self.model = "anthropic" if is_claude else "openai", written
        key, address = (f"{self.name.upper()}_{name}" for name in ("API_KEY", "BASE_URL"))
        self._base_url = config.base_url or os.environ.get(address) or None
        if not (self._base_url or os.environ.get(key)):
            raise BadInput(f"{written} needs the environment variable {key}, or the base URL of a compatible server.")
        self._key = os.environ.get(key, "").strip() or "none"
        # OpenAI's own reasoning models take tools only through its Responses API, which few other servers have.
        is_openai = self._base_url is None or urlsplit(self._base_url).hostname == "api.openai.com"
        self._speaks_responses = is_openai or prefix == "openai-responses"
        self.lacks: frozenset[Feature] = frozenset()
        """What its server has been found to refuse."""

    def send(self, request: Request) -> ModelResponse:
        """It is sent again only if the server plainly did no work for it."""
        return asyncio.run(self._send(request))

    async def _send(self, request: Request) -> ModelResponse:
        lacks, retries = self.lacks, 0
        async with asyncio.timeout(self._config.timeout_seconds):
            while True:
                try:
                    response = await self._send_once(request, lacks)
                except Exception as error:
                    if feature := _refused_feature(error, request, lacks):
                        lacks |= {feature}
                    elif retries < _RETRIES and (wait := _wait_after(error, retries)) is not None:
                        retries += 1
                        await asyncio.sleep(wait)
                    else:
                        raise
                else:
                    self.lacks |= lacks
                    return response

    async def _send_once(self, request: Request, lacks: frozenset[Feature]) -> ModelResponse:
        async with self._client(lacks) as client:
            tools = [] if "tools" in lacks and len(request.messages) == 1 else list(request.tools)
            parameters = ModelRequestParameters(function_tools=tools)
            if client.profile.get("supports_json_schema_output") and "schema" not in lacks:
                form = OutputObjectDefinition(request.schema, name="answer", strict=True)
                parameters = ModelRequestParameters(function_tools=tools, output_mode="native", output_object=form)
            settings = ModelSettings(
                max_tokens=self._config.max_output_tokens, timeout=self._config.timeout_seconds + 5
            )
            if tools and not request.may_call_tools:
                settings["tool_choice"] = "none"
            return await model_request(
                client, request.messages, model_settings=settings, model_request_parameters=parameters
            )

    def _client(self, lacks: frozenset[Feature]) -> Client:
        """With the libraries' own retries off, since they resend a request that may already have been billed."""
        if self.name == "anthropic":
            from pydantic_ai.models.anthropic import AnthropicModel
            from pydantic_ai.providers.anthropic import AnthropicProvider

            anthropic = AnthropicProvider(api_key=self._key, base_url=self._base_url)
            anthropic.client.max_retries = 0
            return AnthropicModel(self.model, provider=anthropic)
        from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel, OpenAIResponsesModelSettings
        from pydantic_ai.profiles.openai import OpenAIModelProfile
        from pydantic_ai.providers.openai import OpenAIProvider

        openai = OpenAIProvider(api_key=self._key, base_url=self._base_url)
        openai.client.max_retries = 0
        if self._speaks_responses:
            unstored = OpenAIResponsesModelSettings(openai_store=False)
            return OpenAIResponsesModel(self.model, provider=openai, settings=unstored)
        # Ollama and DeepSeek silently ignore `max_completion_tokens`. A server that wants it refuses `max_tokens`.
        profile = OpenAIModelProfile(openai_chat_supports_max_completion_tokens="max_tokens" in lacks)
        return OpenAIChatModel(self.model, provider=openai, profile=profile)


def may_be_billed(error: BaseException) -> bool:
    """Unless the server refused the request or was never reached, it may have done the work."""
    if isinstance(error, ModelHTTPError):
        return error.status_code in _GATEWAY_GAVE_UP
    return not (isinstance(error, ModelRequestRejectedError | UserError) or _never_connected(error))


def _never_connected(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout) or _never_connected(error.__cause__)
    )


def _wait_after(error: Exception, retries: int) -> float | None:
    if isinstance(error, ModelHTTPError) and error.status_code in _BUSY:
        return min(_LONGEST_WAIT, 0.5 * 2**retries if error.retry_after is None else error.retry_after)
    return 0.5 * 2**retries if _never_connected(error) else None


def _refused_feature(error: Exception, request: Request, lacks: frozenset[Feature]) -> Feature | None:
    """What to leave out of the next try. Servers share no way to say what they lack, so tools are the last guess."""
    if isinstance(error, ModelHTTPError):
        status, said = error.status_code, str(error.body).lower()
    elif isinstance(error, ModelRequestRejectedError):  # The library knows that it would be refused, and sent nothing.
        status, said = 400, str(error)
    else:
        return None
    guesses: dict[Feature, object] = {
        "max_tokens": "max_completion_tokens" in said,
        "schema": "response_format" in said or "json_schema" in said,
        "tools": request.tools and len(request.messages) == 1 and (status != 500 or "tool" in said),
    }
    likely = (feature for feature, is_likely in guesses.items() if is_likely and feature not in lacks)
    return next(likely, None) if status in _REFUSED else None
