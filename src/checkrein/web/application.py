"""The ASGI application: the page, the API and MCP behind one guard."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.routing import Route

from checkrein.app.checkrein import Checkrein
from checkrein.errors import CheckreinError
from checkrein.validation import describe_problems
from checkrein.web import api, pages, sign_in
from checkrein.web.guard import Guard
from checkrein.web.mcp_route import McpRoute
from checkrein.web.problems import problem, status_of
from checkrein.web.rendering import render


def build_application(app: Checkrein, host: str = "localhost") -> FastAPI:
    mcp_route = McpRoute(app)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with mcp_route.sessions.run():
            yield

    application = FastAPI(title="Checkrein", lifespan=lifespan, docs_url=None, redoc_url=None)
    application.state.checkrein = app
    application.add_middleware(Guard, config=app.config.server, host=host)
    for router in (api.router, pages.router, sign_in.router):
        application.include_router(router)
    application.router.routes.append(Route("/mcp", mcp_route))
    application.mount("/static", StaticFiles(packages=[("checkrein.web", "static")]))

    @application.get("/healthz")
    def health() -> dict[str, str]:
        app.check_store()
        return {"status": "ok"}

    @application.exception_handler(CheckreinError)
    def on_error(request: Request, error: CheckreinError) -> Response:
        return _answer(request, status_of(error), error.code, error.message)

    @application.exception_handler(RequestValidationError)
    def on_bad_query(request: Request, error: RequestValidationError) -> Response:
        problems = [found | {"loc": found["loc"][1:]} for found in error.errors()]
        return _answer(request, 400, "invalid", describe_problems(problems))

    @application.exception_handler(HTTPException)
    def on_bad_route(request: Request, error: HTTPException) -> Response:
        code = "not_found" if error.status_code == 404 else "invalid"
        response = _answer(request, error.status_code, code, f"{error.detail}: {request.method} {request.url.path}")
        response.headers.update(error.headers or {})
        return response

    return application


def _answer(request: Request, status: int, code: str, message: str) -> Response:
    if request.url.path.startswith(("/api/", "/mcp", "/healthz", "/.well-known/")):
        return problem(status, code, message)
    if status == 401:
        return sign_in.sign_in_page(request)
    return render(request, "error.html", status, message=message)
