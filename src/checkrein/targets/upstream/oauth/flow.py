"""Gets tokens with the SDK's OAuth client: discovery, registration, and then a refresh or a person's consent."""

import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from typing import NamedTuple

import httpx2
from mcp.client.auth import OAuthClientProvider, OAuthFlowError
from mcp.client.auth.oauth2 import OAuthContext
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientInformationFull, OAuthClientMetadata, OAuthToken

from checkrein.errors import Unavailable
from checkrein.journal.records import Json
from checkrein.redaction import mask
from checkrein.text import flattened

TIMEOUT_SECONDS = 20
_RENEW_AHEAD_SECONDS = 60

# It logs whole answers of the authorization server. Whoever asked is told what went wrong.
logging.getLogger("mcp.client.auth.oauth2").disabled = True


class SignInFailed(Unavailable):
    """The authorization server has said no, so trying again later won't help."""


class Person(NamedTuple):
    redirect_uri: str
    send_to: Callable[[str], Awaitable[None]]
    wait_for: Callable[[], Awaitable[AuthorizationCodeResult]]


class _Storage:
    def __init__(self, login: Json) -> None:
        self.login, self.has_new_tokens = dict(login), False

    async def get_tokens(self) -> OAuthToken | None:
        return OAuthToken.model_validate(self.login["tokens"]) if "tokens" in self.login else None

    async def set_tokens(self, tokens: OAuthToken) -> None:
        self.login["tokens"], self.has_new_tokens = tokens.model_dump(mode="json"), True
        lasts = tokens.expires_in if tokens.refresh_token else None
        self.login["renew_at"] = time.time() + max(lasts / 2, lasts - _RENEW_AHEAD_SECONDS) if lasts else None

    async def get_client_info(self) -> OAuthClientInformationFull | None:
        return OAuthClientInformationFull.model_validate(self.login["client"]) if "client" in self.login else None

    async def set_client_info(self, client_info: OAuthClientInformationFull) -> None:
        self.login["client"] = client_info.model_dump(mode="json")


async def renewed(url: str, challenge: str, login: Json, person: Person | None = None) -> Json:
    """The login with new tokens. `challenge` is the `WWW-Authenticate` header of the server's refusal.

    The SDK would send the refused request again by itself. Here it only gets that refusal, so no write is repeated.
    """
    metadata = OAuthClientMetadata.model_validate(
        {
            "client_name": "Checkrein",
            "redirect_uris": [person.redirect_uri] if person else None,
            "token_endpoint_auth_method": "none",
        }
    )
    storage, refused = _Storage(login), httpx2.Request("POST", url)

    async def select_scopes(offered: list[str]) -> list[str]:
        """The SDK asks this just before it sends a person off, when it has read the server's metadata."""
        _use_a_supported_method(provider.context, storage)
        return [*offered, *login.get("wanted_scopes", ())]

    send_to, wait_for = person[1:] if person else (None, None)
    provider = OAuthClientProvider(url, metadata, storage, send_to, wait_for, select_scopes=select_scopes)
    refusal = answer = httpx2.Response(401, headers={"WWW-Authenticate": challenge}, request=refused)
    try:
        async with (
            httpx2.AsyncClient(timeout=TIMEOUT_SECONDS) as http,
            aclosing(provider.async_auth_flow(refused)) as flow,
        ):
            request = await anext(flow)
            while not storage.has_new_tokens:
                answer = refusal if request is refused else await http.send(request)
                request = await flow.asend(answer)
    except (OAuthFlowError, httpx2.HTTPError, ValueError, StopAsyncIteration) as error:
        why = flattened(mask(str(error) or type(error).__name__), 400)
        if isinstance(error, httpx2.HTTPError):
            raise Unavailable(f"The authorization server can't be reached: {why}.") from None
        if answer.is_server_error or answer.status_code == 429:
            raise Unavailable(f"The authorization server answered with HTTP {answer.status_code}.") from None
        raise SignInFailed(f"Signing in failed: {why}.") from None
    return storage.login | {"challenge": challenge}


def _use_a_supported_method(context: OAuthContext, storage: _Storage) -> None:
    """A client that was registered beforehand sends its secret in the form, unless the server only takes a header."""
    methods = (context.oauth_metadata and context.oauth_metadata.token_endpoint_auth_methods_supported) or []
    client = context.client_info
    if client and client.client_secret and "client_secret_basic" in methods and "client_secret_post" not in methods:
        client.token_endpoint_auth_method = "client_secret_basic"
        storage.login["client"] = client.model_dump(mode="json")
