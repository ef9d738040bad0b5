"""What clients have asked of a connection for as long as it lasts, and must be asked again of the next one."""

from collections import Counter
from contextlib import suppress

import anyio
from anyio.abc import TaskGroup, TaskStatus
from mcp import ClientSession
from mcp.client.subscriptions import listen

from checkrein.targets.upstream.connections.protocols import RpcError
from checkrein.targets.upstream.connections.session import send


class SessionState:
    def __init__(self) -> None:
        self.log_level: str | None = None
        self.subscriptions: Counter[str] = Counter()
        self._tasks: TaskGroup | None = None
        self._listening = anyio.CancelScope()

    async def resume(self, session: ClientSession, tasks: TaskGroup) -> None:
        self._tasks = tasks
        if session.discover_result:
            await self.listen_anew(session)
            return
        requests = [("logging/setLevel", {"level": self.log_level})] if self.log_level else []
        for method, params in requests + [("resources/subscribe", {"uri": uri}) for uri in self.subscriptions]:
            with suppress(RpcError):
                await send(session, "it", method, params)

    async def listen_anew(self, session: ClientSession) -> None:
        """From revision 2026-07-28, one long request names all that is to be announced."""
        assert self._tasks is not None
        earlier, self._listening = self._listening, anyio.CancelScope()
        await self._tasks.start(self._listen, session, self._listening)
        earlier.cancel()

    async def _listen(self, session: ClientSession, scope: anyio.CancelScope, *, task_status: TaskStatus[None]) -> None:
        started = False
        with scope, suppress(Exception):  # A server needn't offer it.
            async with listen(
                session,
                tools_list_changed=True,
                prompts_list_changed=True,
                resources_list_changed=True,
                resource_subscriptions=list(self.subscriptions),
            ):
                started = True
                task_status.started()
                await anyio.sleep_forever()
        if not started:
            task_status.started()
