"""Signing in through the OpenID provider, and letting its access tokens into `/mcp`."""

import base64
import secrets
from datetime import timedelta
from typing import TYPE_CHECKING

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from checkrein.auth.principals import Principal
from checkrein.auth.tokens import TOKEN_PREFIX
from checkrein.errors import Forbidden, NotFound, Unavailable
from checkrein.journal.records import Json
from checkrein.text import flattened
from checkrein.web.problems import NotSignedIn, status_of
from checkrein.web.requests import app_of, bearer_of, cookie_name
from checkrein.web.sign_in import ReturnTo, set_cookie, sign_in_page, signed_in

if TYPE_CHECKING:
    from checkrein.auth.oidc.accounts import Accounts
    from checkrein.auth.oidc.provider import Provider

RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
_TIME_TO_SIGN_IN = timedelta(minutes=15)

router = APIRouter(include_in_schema=False)


class _Attempt(msgspec.Struct):
    """It is kept in the browser's cookie, so any server can finish it, and no other browser can."""

    state: str
    nonce: str
    verifier: str
    return_to: str


@router.get("/sign-in/start")
def start(request: Request, return_to: ReturnTo = "/") -> Response:
    attempt = _Attempt(
        secrets.token_urlsafe(32), secrets.token_urlsafe(32), secrets.token_urlsafe(48), return_to[:2000]
    )
    try:
        url = _provider(request).authorization_url(attempt.state, attempt.nonce, attempt.verifier)
    except Unavailable as error:
        return sign_in_page(request, error.message, return_to, status_of(error))
    response = RedirectResponse(url, 303)
    kept = base64.urlsafe_b64encode(msgspec.json.encode(attempt)).decode()
    set_cookie(request, response, _cookie(request), kept, _TIME_TO_SIGN_IN)
    return response


@router.get("/sign-in/callback")
def finish(request: Request, state: str = "", code: str = "", error: str = "", iss: str | None = None) -> Response:
    provider = _provider(request)
    try:
        attempt = msgspec.json.decode(
            base64.urlsafe_b64decode(request.cookies.get(_cookie(request), "")), type=_Attempt
        )
    except ValueError:
        attempt = None
    if attempt is None or not (state and secrets.compare_digest(state.encode(), attempt.state.encode())):
        return sign_in_page(request, "That sign-in wasn't started in this browser, or took too long. Try again.", "/")
    try:
        if iss not in (None, provider.config.issuer):
            raise Forbidden("That answer came from another provider than Checkrein's.")
        if error or not code:
            raise Forbidden(f"The provider didn't sign you in ({flattened(error, 60) or 'it sent no code'}).")
        session = _accounts(request, provider).open_session(provider.redeem(code, attempt.nonce, attempt.verifier))
        response = signed_in(request, session, attempt.return_to)
    except (Forbidden, Unavailable) as refusal:
        response = sign_in_page(request, refusal.message, attempt.return_to, status_of(refusal))
    response.delete_cookie(_cookie(request))
    return response


@router.get(RESOURCE_METADATA)
@router.get(f"{RESOURCE_METADATA}/mcp")
def describe_resource(request: Request) -> Json:
    """RFC 9728, by which an MCP client finds the provider."""
    provider = _provider(request)
    if not provider.config.admits_agents:
        raise NotFound("This server takes no access tokens. Use a token from: checkrein tokens add")
    return {
        "resource": provider.resource,
        "resource_name": "Checkrein",
        "authorization_servers": [provider.config.issuer],
        "scopes_supported": provider.config.scopes,
        "bearer_methods_supported": ["header"],
    }


def mcp_sender(request: Request) -> Principal:
    """By one of Checkrein's tokens or, if the configuration admits them, by one of the provider's."""
    config = app_of(request).current().config
    if config.oidc is None or not config.oidc.admits_agents:
        return bearer_of(request)
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    provider, token = _provider(request), token.strip()
    try:
        if scheme.lower() != "bearer" or not token or token.startswith(TOKEN_PREFIX):
            return bearer_of(request)
        claims = provider.access_claims(token)
    except (NotSignedIn, Forbidden) as refusal:
        challenge = f'Bearer resource_metadata="{config.server.url}{RESOURCE_METADATA}/mcp"'
        raise NotSignedIn(refusal.message, challenge + ', error="invalid_token"' * bool(token)) from None
    agent = _accounts(request, provider).agent(claims)
    request.state.sender = agent.name
    return agent


def _cookie(request: Request) -> str:
    return f"{cookie_name(request)}_sign_in"


def _provider(request: Request) -> "Provider":
    """One for each version of the configuration, since it keeps the provider's keys."""
    from checkrein.auth.oidc.provider import Provider  # Slow to import, and often not needed.

    config = app_of(request).current().config
    if config.oidc is None:
        raise NotFound("Single sign-on isn't configured.")
    provider: Provider | None = getattr(request.app.state, "provider", None)
    if provider is None or provider.config is not config.oidc:
        provider = request.app.state.provider = Provider(config.oidc, config.server.url or "")
    return provider


def _accounts(request: Request, provider: "Provider") -> "Accounts":
    from checkrein.auth.oidc.accounts import Accounts

    return Accounts(app_of(request).store, provider.config)
