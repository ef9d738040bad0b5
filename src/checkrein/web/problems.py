"""Errors as HTTP answers."""

from starlette.responses import JSONResponse

from checkrein.errors import BadInput, CheckreinError, Forbidden, NotFound, Refused


class NotSignedIn(CheckreinError):
    code = "unauthenticated"

    def __init__(self, message: str, challenge: str = "Bearer") -> None:
        super().__init__(message)
        self.challenge = challenge


class TooLarge(BadInput):
    pass


class TooMany(CheckreinError):
    code = "too_many_requests"


_INTERNAL_ERROR = -32603
_HEADERS = {429: {"Retry-After": "1"}}
_STATUSES = (
    (TooMany, 429),
    (NotSignedIn, 401),
    (Forbidden, 403),
    (NotFound, 404),
    (TooLarge, 413),
    (BadInput, 400),
    (Refused, 409),
)


def status_of(error: CheckreinError) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 503)


def mcp_problem(error: CheckreinError, status: int) -> JSONResponse:
    """Also as a JSON-RPC error, since MCP clients show no other body. OAuth clients read a 401's `error` as text."""
    if status == 401:
        return problem(error, status)
    described = {"code": _INTERNAL_ERROR, "message": error.message, "data": error.as_json("error")}
    return problem(error, status, jsonrpc="2.0", id=None, error=described)


def problem(error: CheckreinError, status: int | None = None, /, **more: object) -> JSONResponse:
    status = status or status_of(error)
    body = error.as_json("refused" if status == 409 else "error") | more
    headers = {"WWW-Authenticate": error.challenge} if isinstance(error, NotSignedIn) else _HEADERS.get(status)
    return JSONResponse(body, status, headers)
