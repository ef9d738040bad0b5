"""What routes take from a request: who sent it, its query and its body."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

import pydantic_core
from fastapi import Depends, Query, Request
from pydantic import BaseModel, ConfigDict, model_validator

from checkrein.app.installation import Installation
from checkrein.auth.tokens import Principal
from checkrein.changes.history.change_range import ChangeRange
from checkrein.changes.history.listing import Selection
from checkrein.errors import BadInput, Forbidden
from checkrein.store.paging import DEFAULT_LIMIT
from checkrein.times import parse_since
from checkrein.web.guard import MAX_BODY_BYTES, TOO_LARGE
from checkrein.web.problems import NotSignedIn, TooLarge


def app_of(request: Request) -> Installation:
    app: Installation = request.app.state.checkrein
    app.current()
    return app


def cookie_name(request: Request) -> str:
    # Browsers share cookies between ports, so the demo would otherwise sign people out of a real server.
    return f"checkrein_{request.url.port}" if request.url.port else "checkrein"


def bearer_of(request: Request) -> Principal:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise NotSignedIn("Send a token, as Authorization: Bearer TOKEN.")
    principal = app_of(request).tokens.authenticate(token.strip())
    if principal is None:
        raise NotSignedIn("That token is unknown, has expired, or was revoked.")
    request.state.sender = principal.name
    return principal


def require_own_page(request: Request) -> None:
    # Browsers send Origin with every write, and the guard has already refused any but our own.
    if "origin" not in request.headers:
        raise Forbidden("A write with the page's cookie must come from the page. Other clients use a token.")


def principal_of(request: Request) -> Principal:
    session = request.cookies.get(cookie_name(request))
    if session is None or "authorization" in request.headers:
        return bearer_of(request)
    principal = app_of(request).sign_ins.authenticate(session)
    if principal is None:
        raise NotSignedIn("Your session has ended. Sign in again.")
    if request.method not in ("GET", "HEAD"):
        require_own_page(request)
    request.state.sender = principal.name
    return principal


async def body_of(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise TooLarge(TOO_LARGE)
    return bytes(body)


def parse_json(body: bytes, name: str = "The body") -> Any:
    try:
        return pydantic_core.from_json(body, allow_inf_nan=False)
    except ValueError as error:
        raise BadInput(f"{name} isn't valid JSON: {error}.") from None


class QueryModel(BaseModel):
    """A mistyped filter is an error, since ignoring it would show the wrong list."""

    model_config = ConfigDict(extra="forbid")


class Form(QueryModel):
    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A form sends its empty fields too, and pasted text often has a space at one end."""
        trimmed = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
        return {name: value for name, value in trimmed.items() if value != ""}


class Paging(Form):
    limit: int = DEFAULT_LIMIT
    cursor: str | None = None


class SearchedPage(Paging):
    search: str | None = None


class RefusalFilters(SearchedPage):
    agent: str | None = None
    run: str | None = None
    since: str | None = None
    until: str | None = None

    def selection(self, read_time: Callable[[str, str], datetime] = parse_since) -> Selection:
        times: dict[str, Any] = {
            name: read_time(text, name) for name in ("since", "until") if (text := getattr(self, name))
        }
        return Selection(**self.model_dump() | times)


class ChangeFilters(RefusalFilters):
    kind: str | None = None
    result: str | None = None
    acts_for: str | None = None


class RangeFields(QueryModel):
    run: str | None = None
    agent: str | None = None
    since: str | None = None
    first: str | None = None
    """A change's id, for that change and the rest of its run."""

    def change_range(self) -> ChangeRange:
        return ChangeRange(self.run, self.agent, None if self.since is None else parse_since(self.since), self.first)


class RangePage(RangeFields, SearchedPage):
    pass


class CallToExplain(Form):
    agent: str | None = None
    tool: str | None = None
    arguments: str = "{}"
    records: int = 1
    undoable: bool = True

    def ruling(self, app: Installation, person: Principal) -> dict[str, Any]:
        if self.agent is None or self.tool is None:
            raise BadInput("agent and tool are required.")
        arguments = parse_json(self.arguments.encode(), "arguments")
        return app.current().agents.explain(
            person, self.agent, self.tool, arguments, self.records, undoable=self.undoable
        )


App = Annotated[Installation, Depends(app_of)]
Sender = Annotated[Principal, Depends(principal_of)]
Body = Annotated[bytes, Depends(body_of)]
Page = Annotated[Paging, Query()]
Searched = Annotated[SearchedPage, Query()]
OfChanges = Annotated[ChangeFilters, Query()]
OfRefusals = Annotated[RefusalFilters, Query()]
