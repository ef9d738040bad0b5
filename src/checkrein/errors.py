"""The ways a request ends badly. Each message is a sentence meant for whoever asked."""

import shlex
import sys


class CheckreinError(Exception):
    code = "error"
    answer: dict[str, object] | None = None
    """The target's own answer, for an agent that waits for the call."""

    @property
    def message(self) -> str:
        return str(self)

    def as_json(self, status: str) -> dict[str, object]:
        return {"status": status, "code": self.code, "message": self.message}


class BadInput(CheckreinError):
    """The request, or a file that it names, is malformed."""

    code = "invalid"


class NotFound(BadInput):
    """The request names something that doesn't exist."""

    code = "not_found"


class Forbidden(CheckreinError):
    """The caller's role doesn't allow this."""

    code = "forbidden"


class Refused(CheckreinError):
    """The request was understood and turned down. Nothing was changed."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Unavailable(CheckreinError):
    """The store, its key or a service can't be used."""

    code = "unavailable"


class MissingExtra(Unavailable):
    def __init__(self, needer: str, extra: str) -> None:
        # With this very interpreter, pip adds to the Checkrein that is installed, wherever that came from.
        command = f"{shlex.quote(sys.executable)} -m pip install 'checkrein[{extra}]'"
        super().__init__(f"{needer} needs the {extra} extra. Run: {command}")


class ResultUnknown(Unavailable):
    """A write was sent, and whether it was applied can't be told."""

    code = "result_unknown"


class AnsweredWithError(CheckreinError):
    """A write was answered with an error, so it is over. It may have had an effect before that."""
