"""Serves one agent on standard input and output."""

import secrets
import signal

import anyio
from anyio.abc import TaskStatus
from mcp.server.stdio import stdio_server

from checkrein.app.background import in_background
from checkrein.app.installation import Installation
from checkrein.changes.gate.request import Caller
from checkrein.changes.runs import checked_run, new_run_name
from checkrein.mcp.pipes import standard_pipes
from checkrein.mcp.probe import run_allowing_fallback
from checkrein.mcp.server import McpDoor


def serve_stdio(app: Installation, agent: str, run: str | None) -> None:
    caller = Caller(agent, new_run_name() if run is None else checked_run(run), connection=secrets.token_hex(16))
    app.check_key()
    app.tokens.register_agent(agent)
    door = McpDoor(app, lambda _context: caller)

    async def serve() -> None:
        async with anyio.create_task_group() as tasks:
            await tasks.start(_cancel_on_signal, tasks.cancel_scope)
            async with door.open(eager=False), stdio_server(*await standard_pipes()) as (reader, writer):
                await run_allowing_fallback(door.server, reader, writer)
            tasks.cancel_scope.cancel()

    with in_background(app):
        anyio.run(serve)


async def _cancel_on_signal(scope: anyio.CancelScope, *, task_status: TaskStatus[None]) -> None:
    """A KeyboardInterrupt would strike at any line, such as one in the middle of closing."""
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        task_status.started()
        await anext(signals)
        scope.cancel()
