"""Carries a request's progress, logs and questions back to its client, in order and before its answer."""

import asyncio
import math
import secrets
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Any

import mcp_types as types
from mcp.server.connection import allowed_log_levels
from mcp.shared.exceptions import MCPError
from mcp.shared.message import ServerMessageMetadata
from pydantic import RootModel

from checkrein.journal.records import Json
from checkrein.mcp.proxying import Context
from checkrein.targets.upstream.connections.protocols import LOG_LEVELS, RpcError
from checkrein.targets.upstream.connections.session import as_json
from checkrein.targets.upstream.proxy.clients import LOG, MOST_QUEUED, Client, cannot_ask, is_heard

Work = Callable[["Relay"], Coroutine[Any, Any, Json]]

QUESTION_SECONDS = 10 * 60

_GONE = "The client is no longer waiting for this call."
_Notification: Any = types.Notification[Json, str]
_Request: Any = types.Request[Json | None, str]
_Reply = RootModel[Json]


@dataclass(frozen=True, slots=True)
class _Question:
    request: Json
    reply: asyncio.Future[Json]


class Relay:
    def __init__(self, client: Client, context: Context, work: Work) -> None:
        self.client, self.context = client, context
        self._progress = -math.inf
        self._events: asyncio.Queue[tuple[str, Json] | _Question | None] = asyncio.Queue()
        self._task = asyncio.create_task(work(self))
        self._task.add_done_callback(lambda _: self._events.put_nowait(None))

    @property
    def wants_progress(self) -> bool:
        return self._progress_token is not None

    @property
    def log_level(self) -> str | None:
        allowed = allowed_log_levels(self.context.protocol_version, self.context.meta)
        return next(
            (level for level in LOG_LEVELS[LOG_LEVELS.index(self.client.log_level) :] if level in allowed), None
        )

    @property
    def _progress_token(self) -> Any:
        return (self.context.meta or {}).get("progress_token")

    async def report_waiting(self, step: float, message: str) -> None:
        """Progress must rise, so this falls silent once the approved call reports its own."""
        if step > self._progress:
            self.notify("notifications/progress", {"progress": step, "message": message})

    def notify(self, method: str, params: Json) -> None:
        if method != LOG and isinstance(step := params.get("progress"), int | float):
            self._progress = step
        if self._events.qsize() < MOST_QUEUED and (method != LOG or is_heard(params, self.log_level)):
            self._events.put_nowait((method, params))

    async def ask(self, method: str, params: Json) -> Json:
        reply = await self._ask(method, params)
        return self.client.noting_roots(reply) if method == "roots/list" else reply

    async def _ask(self, method: str, params: Json) -> Json:
        if self.client.channel is None:
            reply = asyncio.get_running_loop().create_future()
            # An approved call goes on after its request has ended.
            self._task.add_done_callback(lambda _: None if reply.done() else reply.set_exception(cannot_ask(_GONE)))
            self._events.put_nowait(_Question({"method": method} | ({"params": params} if params else {}), reply))
            return dict(await reply)
        during = ServerMessageMetadata(related_request_id=self.context.request_id)
        try:
            request = _Request(method=method, params=params or None)
            return (await self.context.session.send_request(request, _Reply, QUESTION_SECONDS, during)).root
        except MCPError as error:
            raise RpcError(as_json(error.error)) from None

    async def follow(self) -> Json | _Question:
        """Until the answer, or a question that the client can only be asked in one."""
        try:
            while isinstance(event := await self._events.get(), tuple):
                method, params = event
                if method != LOG:
                    params = params | {"progressToken": self._progress_token}
                if method == LOG or self.wants_progress:
                    notification = _Notification(method=method, params=params)
                    await self.context.session.send_notification(notification, self.context.request_id)
        except BaseException:
            self.cancel()
            raise
        return event or self._task.result()

    def cancel(self) -> None:
        self._task.cancel()


class Relays:
    """A client without a session replies by repeating its request. The first waits here, and isn't sent again."""

    def __init__(self) -> None:
        self._waiting: dict[str, tuple[Relay, _Question, asyncio.TimerHandle]] = {}

    async def run(self, client: Client, context: Context, work: Work) -> Json:
        state = (context.params or {}).get("requestState")
        relay = Relay(client, context, work) if state is None else self._resume(client, context, state)
        outcome = await relay.follow()
        if not isinstance(outcome, _Question):
            return outcome
        state = secrets.token_urlsafe(24)
        self._waiting[state] = (
            relay,
            outcome,
            asyncio.get_running_loop().call_later(QUESTION_SECONDS, self._drop, state),
        )
        return {"resultType": "input_required", "inputRequests": {"question": outcome.request}, "requestState": state}

    def _resume(self, client: Client, context: Context, state: str) -> Relay:
        waiting = self._waiting.get(state)
        reply = ((context.params or {}).get("inputResponses") or {}).get("question")
        if waiting is None or waiting[0].client is not client or waiting[0].context.method != context.method:
            raise MCPError(types.INVALID_PARAMS, "No request is waiting for this reply. It may have expired.")
        if reply is None:
            raise MCPError(types.INVALID_PARAMS, "inputResponses lacks the reply to the question.")
        relay, question, expiry = self._waiting.pop(state)
        expiry.cancel()
        relay.context = context
        if not question.reply.done():
            question.reply.set_result(reply)
        return relay

    def _drop(self, state: str) -> None:
        self._waiting.pop(state)[0].cancel()
