"""Lets an agent wait for a person's decision, and runs an approved call on the connection that sent it.

One task watches the store for all who wait, so waiting takes no thread, and the decision may be made anywhere.
"""

import asyncio
import itertools
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any, Protocol, TypeVar

import anyio

from checkrein.app.installation import Installation
from checkrein.auth.tokens import Principal
from checkrein.changes.approvals.handoff import LEASE, Holder
from checkrein.changes.change import results_of
from checkrein.changes.target import Target
from checkrein.errors import CheckreinError, Unavailable

log = logging.getLogger(__name__)

Result = TypeVar("Result")
Progress = Callable[[float, str], Awaitable[object]]

PROGRESS_SECONDS = 2
_POLL_SECONDS = 0.2
_APPROVALS_AT_ONCE = 64


class HeldCall(Protocol):
    """A held call whose connection matters, since its server may have state or the client's roots."""

    @property
    def is_open(self) -> bool: ...

    def bound(self, target: Target) -> Target:
        """The target, reached through that connection."""

    def cancel(self) -> None:
        """Cuts the call off if it is under way."""


class Waiting:
    def __init__(self, app: Installation) -> None:
        self._app, self._holder = app, Holder(app.store)
        self._held: dict[int, HeldCall] = {}
        self._running: dict[int, asyncio.Future[None]] = {}
        self._waiters: dict[asyncio.Future[None], tuple[int, float]] = {}
        """Each with its change, and the time after which it no longer waits for a decision."""
        self._has_work = asyncio.Event()
        self._renewed_at = 0.0
        self._store_thread = ThreadPoolExecutor(1, "checkrein-waiting")
        self._approving = ThreadPoolExecutor(_APPROVALS_AT_ONCE, "checkrein-approved")

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        watcher = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            watcher.cancel()
            for call in self._held.values():
                call.cancel()
            with anyio.CancelScope(shield=True), suppress(Unavailable):
                await asyncio.gather(*self._running.values(), return_exceptions=True)
                await self._withdraw(list(self._held))
            self._store_thread.shutdown(wait=False)
            self._approving.shutdown(wait=False)

    async def offer(self, change_id: int, call: HeldCall) -> None:
        """From now on, an approval in any process is carried out here, for as long as the call `is_open`."""
        if change_id not in self._running:
            self._held[change_id] = call
            self._has_work.set()
            with suppress(Unavailable):  # The call is held all the same, as if its connection had closed.
                await self._in_store(self._holder.offer, change_id)

    async def until_ended(self, change_id: int, seconds: float, progress: Progress) -> None:
        """`seconds` limits the wait for a person. A call that is approved by then is waited for to its end."""
        ended = asyncio.get_running_loop().create_future()
        self._waiters[ended] = change_id, time.monotonic() + seconds
        self._has_work.set()
        try:
            for step in itertools.count(1):
                # Progress must rise, also into that which the approved call goes on to report.
                await progress(step / 10_000, f"Call {change_id} is waiting for a person's decision.")
                if (await asyncio.wait([ended], timeout=PROGRESS_SECONDS))[0]:
                    return
        finally:
            del self._waiters[ended]

    async def _watch(self) -> None:
        while await self._has_work.wait():
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await self._look()
            except Exception as error:
                if not isinstance(error, Unavailable):
                    log.exception("Looking for decisions failed.")
                self._wake(lambda _, deadline: deadline <= time.monotonic())
            if not (self._held or self._waiters):
                self._has_work.clear()

    async def _look(self) -> None:
        await self._withdraw([one for one, call in self._held.items() if not call.is_open])
        for change_id, person in await self._in_store(self._holder.take_requests) if self._held else ():
            if call := self._held.get(change_id):
                self._start(change_id, person, call)
        if self._running and time.monotonic() - self._renewed_at > LEASE.total_seconds() / 5:
            self._renewed_at = time.monotonic()
            await self._in_store(self._holder.renew, list(self._running))
        watched = {*self._held, *(change_id for change_id, _ in self._waiters.values())}
        results = await self._in_store(self._results, watched)

        def is_over(change_id: int, deadline: float) -> bool:
            result = "running" if change_id in self._running else results.get(change_id)
            patience = {"held": deadline, "running": math.inf}.get(result or "", 0)
            return change_id in watched and patience <= time.monotonic()

        self._wake(is_over)
        await self._withdraw([one for one in watched & self._held.keys() if results.get(one) != "held"])

    def _start(self, change_id: int, person: Principal, call: HeldCall) -> None:
        running = asyncio.get_running_loop().run_in_executor(self._approving, self._approve, change_id, person, call)
        self._running[change_id] = running
        running.add_done_callback(lambda _: self._running.pop(change_id, None))

    def _approve(self, change_id: int, person: Principal, call: HeldCall) -> None:
        try:
            answer = self._app.current().approvals.approve(person, str(change_id), through=call.bound)
        except CheckreinError as error:
            self._holder.reply(change_id, error)
        else:
            self._holder.reply(change_id, answer)

    def _wake(self, is_over: Callable[[int, float], bool]) -> None:
        for ended, (change_id, deadline) in self._waiters.items():
            if not ended.done() and is_over(change_id, deadline):
                ended.set_result(None)

    async def _withdraw(self, change_ids: Collection[int]) -> None:
        if idle := [one for one in change_ids if one not in self._running]:
            for change_id in idle:
                del self._held[change_id]
            await self._in_store(self._holder.withdraw, idle)

    def _results(self, change_ids: Collection[int]) -> dict[int, str]:
        with self._app.store.read() as transaction:
            return results_of(transaction, change_ids)

    async def _in_store(self, work: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._store_thread, work, *arguments)
