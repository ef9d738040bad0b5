"""The requests under way on one connection, each with its deadline and the client that it is for."""

import asyncio
import itertools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mcp import ClientSession
from mcp_types import LOG_LEVEL_META_KEY, SERVER_INFO_META_KEY

from checkrein.journal.records import Json
from checkrein.targets.upstream.connections.protocols import ClientRequest, NoResponse, RpcError
from checkrein.targets.upstream.connections.session import send
from checkrein.targets.upstream.credentials import Credentials

_MOST_ROUNDS = 20


@dataclass(frozen=True, slots=True)
class _Pending:
    exchange: ClientRequest | None
    deadline: asyncio.Timeout
    began: float


class Requests:
    def __init__(self, name: str, seconds: float, credentials: Credentials, declared: Json) -> None:
        self._declared = declared
        self._name, self._seconds, self._credentials = name, seconds, credentials
        self._pending: dict[str, _Pending] = {}
        self._numbers = itertools.count(1)
        self._questions = 0
        self.last_made = time.monotonic()

    @property
    def count(self) -> int:
        return len(self._pending)

    @property
    def exchanges(self) -> list[ClientRequest]:
        return [pending.exchange for pending in self._pending.values() if pending.exchange]

    def has_one_older_than(self, moment: float) -> bool:
        return any(pending.began < moment for pending in self._pending.values())

    async def make(self, session: ClientSession, method: str, params: Json, exchange: ClientRequest | None) -> Json:
        token, meta = f"checkrein-{next(self._numbers)}", dict(params.get("_meta", {}))
        if exchange and exchange.wants_progress:
            meta["progressToken"] = token
        if exchange and exchange.log_level and session.discover_result:
            meta[LOG_LEVEL_META_KEY] = exchange.log_level
        self.last_made = time.monotonic()
        try:
            async with asyncio.timeout(self._seconds) as deadline:
                self._pending[token] = _Pending(exchange, deadline, self.last_made)
                return await self._converse(session, method, params | {"_meta": meta}, exchange)
        except TimeoutError:
            raise NoResponse(f"{self._name} didn't answer within {self._seconds:g} seconds.") from None
        except RpcError as answer:
            raise RpcError(self._credentials.hidden(answer.error)) from None
        finally:
            del self._pending[token]

    def progressed(self, params: Json) -> None:
        pending = self._pending.get(str(params.get("progressToken")))
        if pending and pending.exchange:
            self._extend(pending)
            pending.exchange.notify("notifications/progress", self._credentials.hidden(params))

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The time that a client takes over a question isn't the upstream's."""
        self._count_questions(1)
        try:
            yield
        finally:
            self._count_questions(-1)

    async def _converse(
        self, session: ClientSession, method: str, params: Json, exchange: ClientRequest | None
    ) -> Json:
        """From revision 2026-07-28, a server asks by answering `input_required`, and goes on when it is told."""
        replies: Json = {}
        for _ in range(_MOST_ROUNDS):
            answer = await send(session, self._name, method, params | replies)
            if answer.pop("resultType", None) != "input_required":
                (answer.get("_meta") or {}).pop(SERVER_INFO_META_KEY, None)
                return {name: value for name, value in answer.items() if name != "_meta" or value}
            replies = {"inputResponses": await self._replies(answer.get("inputRequests") or {}, exchange)}
            if "requestState" in answer:
                replies["requestState"] = answer["requestState"]
        raise NoResponse(f"{self._name} still wanted input after {_MOST_ROUNDS} rounds.")

    async def _replies(self, questions: dict[str, Json], exchange: ClientRequest | None) -> Json:
        if not questions:
            await asyncio.sleep(0.1)
            return {}
        if exchange is None or any(one["method"].partition("/")[0] not in self._declared for one in questions.values()):
            raise NoResponse(f"{self._name} asked for input, which there is no client to give.")
        with self.paused():
            return {
                key: await exchange.ask(question["method"], question.get("params") or {})
                for key, question in self._credentials.hidden(questions).items()
            }

    def _count_questions(self, more: int) -> None:
        self._questions += more
        for pending in self._pending.values():
            self._extend(pending)

    def _extend(self, pending: _Pending) -> None:
        if not pending.deadline.expired():
            pending.deadline.reschedule(None if self._questions else asyncio.get_running_loop().time() + self._seconds)
