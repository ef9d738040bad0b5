"""Signing in with a link or a token, and signing out."""

import re
from datetime import timedelta
from typing import Annotated
from urllib.parse import parse_qs

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from checkrein.auth.sign_ins import PEOPLE, SESSION_LIFETIME
from checkrein.web.rendering import render
from checkrein.web.requests import App, Body, app_of, cookie_name, require_own_page

router = APIRouter(include_in_schema=False)

ReturnTo = Annotated[str, Query(alias="next")]

# A browser reads //host and /\host as another site, and drops tabs and line breaks first.
_OWN_PAGE = re.compile(r"/(?![/\\]|sign-(?:in|out))[!-~]*")
_TIME_TO_GET_A_LINK = timedelta(minutes=15)


def sign_in_page(
    request: Request, complaint: str | None = None, return_to: str | None = None, status: int = 401
) -> Response:
    """By default, signing in leads back to the address of this request."""
    if return_to is None:
        asked = request.scope["raw_path"].decode("latin-1") + (f"?{request.url.query}" if request.url.query else "")
        return_to = asked if request.method == "GET" else "/"
    has_provider, return_to = app_of(request).current().config.oidc is not None, _own_page(return_to)
    response = render(
        request, "sign_in.html", status, complaint=complaint, return_to=return_to, has_provider=has_provider
    )
    if status == 401:
        response.headers["WWW-Authenticate"] = "Bearer"
    if return_to != "/" and request.headers.get("sec-fetch-mode", "navigate") == "navigate":
        # A sign-in link comes from a terminal, which doesn't know where the person was going.
        set_cookie(request, response, _return_cookie(request), return_to[:2000], _TIME_TO_GET_A_LINK)
    return response


@router.get("/sign-in")
def follow_link(request: Request, app: App, code: str | None = None, return_to: ReturnTo = "") -> Response:
    return_to = return_to or request.cookies.get(_return_cookie(request), "/")
    if code is None:
        return sign_in_page(request, None, return_to, 200)
    if session := app.sign_ins.redeem(code):
        return signed_in(request, session, return_to)
    return sign_in_page(request, "That link has expired or was already used.", return_to)


@router.post("/sign-in")
def enter_token(request: Request, app: App, body: Body) -> Response:
    require_own_page(request)
    form = parse_qs(body.decode("latin-1"))
    token, return_to = (form.get(name, [""])[0] for name in ("token", "next"))
    person = app.tokens.authenticate(token.strip())
    if person is None or person.role not in PEOPLE:
        return sign_in_page(request, "That isn't the token of an administrator, an approver or a viewer.", return_to)
    return signed_in(request, app.sign_ins.open_session(person), return_to)


@router.post("/sign-out")
def sign_out(request: Request, app: App) -> Response:
    require_own_page(request)
    app.sign_ins.end(request.cookies.get(cookie_name(request), ""))
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(cookie_name(request))
    return response


def signed_in(request: Request, session: str, return_to: str) -> Response:
    response = RedirectResponse(_own_page(return_to), 303)
    set_cookie(request, response, cookie_name(request), session, SESSION_LIFETIME)
    if _return_cookie(request) in request.cookies:
        response.delete_cookie(_return_cookie(request))
    return response


def set_cookie(request: Request, response: Response, name: str, value: str, lifetime: timedelta) -> None:
    over_tls = request.url.scheme == "https" or (app_of(request).current().config.server.url or "").startswith("https:")
    response.set_cookie(name, value, int(lifetime.total_seconds()), secure=over_tls, httponly=True, samesite="lax")


def _own_page(address: str) -> str:
    return address if _OWN_PAGE.fullmatch(address) else "/"


def _return_cookie(request: Request) -> str:
    return f"{cookie_name(request)}_return"
