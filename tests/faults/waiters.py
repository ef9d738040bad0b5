"""An agent that waits for a person's decision: within its held call, or with `wait_for_change`."""

import asyncio

from tests.faults.writes import PATIENCE_SECONDS


class Waiter:
    def __init__(self, world, clients, server, write):
        self._world, self._clients, self._server, self._write = world, clients, server, write
        self._is_in_call = write.cell % 2 == 0

    async def begin(self):
        """Returns once the call is held."""
        earlier = self._newest()
        if self._is_in_call:
            self._world.configure(self._server, calls_wait=True)
        self._task = asyncio.create_task(self._wait())
        while not self._task.done() and self._newest() == earlier:
            await asyncio.sleep(0.03)
        if self._newest() != earlier:
            self._write.change_id = self._newest()

    async def end(self, other):
        """A call that is still held is denied, so that its agent hears something."""
        async with asyncio.timeout(PATIENCE_SECONDS):
            while not (await asyncio.wait([self._task], timeout=0.1))[0]:
                await self._clients.decide(other, "deny", self._write)
        self._task.result()
        if self._is_in_call:
            self._world.configure(self._server)
        if self._write.change_id:
            await self._clients.wait_for(other, self._write, 0)

    async def _wait(self):
        await self._clients.call(self._server, self._write)
        if self._write.change_id and not self._is_in_call:
            await self._clients.wait_for(self._server, self._write, PATIENCE_SECONDS)

    def _newest(self):
        return next((change["id"] for change in self._world.changes(limit=1)), None)
