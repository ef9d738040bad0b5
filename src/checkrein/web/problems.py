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


def problem(error: CheckreinError, status: int | None = None) -> JSONResponse:
    status = status or status_of(error)
    body = error.as_json("refused" if status == 409 else "error")
    headers = {"WWW-Authenticate": error.challenge} if isinstance(error, NotSignedIn) else _HEADERS.get(status)
    return JSONResponse(body, status, headers)
