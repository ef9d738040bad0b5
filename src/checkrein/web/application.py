"""The ASGI application: the page, the API and MCP behind one guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.exceptions import HTTPException
from starlette.routing import Route

from checkrein.app.installation import Installation
from checkrein.app.metrics import Metrics
from checkrein.auth.permissions import authorize
from checkrein.errors import BadInput, CheckreinError, NotFound, Unavailable
from checkrein.validation import describe_problems
from checkrein.web import api, history_api, pages, sign_in, single_sign_on
from checkrein.web.description import describe
from checkrein.web.guard import Guard
from checkrein.web.mcp_route import McpRoute
from checkrein.web.page_wording import PageWording
from checkrein.web.problems import mcp_problem, problem, status_of
from checkrein.web.rendering import render
from checkrein.web.requests import App, Sender, principal_of
from checkrein.web.visit import page_without_store, visit_of

_FOR_PROGRAMS = ("/api/", "/mcp", "/healthz", "/metrics", "/.well-known/")


def _authorize_by_method(request: Request, sender: Sender) -> None:
    authorize(sender, "view" if request.method in ("GET", "HEAD") else "edit")


def build_application(app: Installation, host: str = "localhost") -> FastAPI:
    mcp_route = McpRoute(app)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with mcp_route.open():
            yield

    application = FastAPI(
        title="Checkrein", lifespan=lifespan, openapi_url=None, generate_unique_id_function=lambda route: route.name
    )
    application.state.checkrein = app
    application.add_middleware(PageWording)
    application.add_middleware(Guard, checkrein=app, host=host)
    application.router.routes.append(Route("/mcp", mcp_route))  # First, since routes are tried in turn.
    for router in (api.router, history_api.router, pages.router, sign_in.router, single_sign_on.router):
        application.include_router(router)
    for plugin in app.plugins.all():
        check = principal_of if plugin.authorizes_routes else _authorize_by_method
        for router in plugin.routes():
            application.include_router(router, dependencies=[Depends(check)])
    application.mount("/static", StaticFiles(packages=[("checkrein.web", "static")]))

    @application.get("/healthz")
    def health() -> dict[str, object]:
        plugins = app.current().plugins
        app.check_store()
        health: dict[str, object] = {"status": "ok", "config": "broken" if app.config_problem else "ok"}
        return {name: value for plugin in plugins for name, value in plugin.health().items()} | health

    @application.get("/openapi.json", include_in_schema=False)
    def description() -> dict[str, object]:
        return describe(application)

    @application.get("/metrics", include_in_schema=False)
    def metrics(current: App, sender: Sender) -> Response:
        return Response(generate_latest(Metrics(current, sender)), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @application.exception_handler(CheckreinError)
    def on_error(request: Request, error: CheckreinError) -> Response:
        return _answer(request, error)

    @application.exception_handler(RequestValidationError)
    def on_bad_query(request: Request, error: RequestValidationError) -> Response:
        problems = [found | {"loc": found["loc"][1:]} for found in error.errors()]
        return _answer(request, BadInput(describe_problems(problems)))

    @application.exception_handler(HTTPException)
    def on_bad_route(request: Request, error: HTTPException) -> Response:
        kind = NotFound if error.status_code == 404 else BadInput
        message = f"{error.detail}: {request.method} {request.url.path}"
        if kind is NotFound and not request.url.path.startswith(_FOR_PROGRAMS):
            message = f"There is no page at {request.url.path}."
        response = _answer(request, kind(message), error.status_code)
        response.headers.update(error.headers or {})
        return response

    return application


def _answer(request: Request, error: CheckreinError, status: int | None = None) -> Response:
    status = status or status_of(error)
    if request.url.path == "/mcp":
        return mcp_problem(error, status)
    if request.url.path.startswith(_FOR_PROGRAMS):
        return problem(error, status)
    if status == 401:
        return sign_in.sign_in_page(request)
    try:
        return visit_of(request, principal_of(request)).page("error.html", status, message=error.message)
    except Unavailable:
        return page_without_store(request, status, error.message)
    except CheckreinError:  # Someone who may not see the page.
        return render(request, "error.html", status, message=error.message)
