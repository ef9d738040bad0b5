"""Signing in and out."""

from urllib.parse import parse_qs

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from checkrein.auth.sign_ins import PEOPLE, SESSION_LIFETIME
from checkrein.web.rendering import render
from checkrein.web.requests import App, Body, app_of, cookie_name, require_own_page

router = APIRouter(include_in_schema=False)


def sign_in_page(request: Request, complaint: str | None = None) -> Response:
    response = render(request, "sign_in.html", 401, complaint=complaint)
    response.headers["WWW-Authenticate"] = "Bearer"
    return response


@router.get("/sign-in")
def follow_link(request: Request, app: App, code: str | None = None) -> Response:
    if code is None:
        return render(request, "sign_in.html", complaint=None)
    if session := app.sign_ins.redeem(code):
        return _signed_in(request, session)
    return sign_in_page(request, "That link has expired or was already used.")


@router.post("/sign-in")
def enter_token(request: Request, app: App, body: Body) -> Response:
    require_own_page(request)
    token = parse_qs(body.decode("latin-1")).get("token", [""])[0]
    person = app.tokens.authenticate(token.strip())
    if person is None or person.role not in PEOPLE:
        return sign_in_page(request, "That isn't the token of an administrator or a viewer.")
    return _signed_in(request, app.sign_ins.open_session(person))


@router.post("/sign-out")
def sign_out(request: Request, app: App) -> Response:
    require_own_page(request)
    app.sign_ins.end(request.cookies.get(cookie_name(request), ""))
    response = RedirectResponse("/sign-in", 303)
    response.delete_cookie(cookie_name(request))
    return response


def _signed_in(request: Request, session: str) -> Response:
    response = RedirectResponse("/", 303)
    over_tls = request.url.scheme == "https" or (app_of(request).config.server.url or "").startswith("https:")
    lifetime = int(SESSION_LIFETIME.total_seconds())
    response.set_cookie(cookie_name(request), session, lifetime, secure=over_tls, httponly=True, samesite="lax")
    return response
