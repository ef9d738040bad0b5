"""Rewords the API's answers when it is the page that asks, since it shows them to a person as they come."""

import msgspec
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from checkrein.journal.records import Json
from checkrein.presentation.prose import for_page


class PageWording:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start: Message = {}

        async def send_reworded(message: Message) -> None:
            if message["type"] == "http.response.start":
                start.update(message)
                return
            headers = MutableHeaders(scope=start)
            if headers.get("content-type") == "application/json":
                message["body"] = msgspec.json.encode(_reworded(msgspec.json.decode(message["body"])))
                headers["content-length"] = str(len(message["body"]))
            await send(start)
            await send(message)

        is_page = scope["type"] == "http" and scope["path"].startswith("/api/") and "x-page" in Headers(scope=scope)
        await self._app(scope, receive, send_reworded if is_page else send)


def _reworded(answer: Json) -> Json:
    for part in (answer, *answer.get("changes", ())):
        if part.get("message"):
            part["message"] = for_page(part["message"])
    return answer | ({"left": list(map(for_page, answer["left"]))} if "left" in answer else {})
