"""A coding agent, which reports each call to the resident process and then makes it by itself. No command is run."""

import asyncio
import itertools
import json
import os
import re
from contextlib import closing, suppress

from tests.faults.writes import GUARDED, NO, PATIENCE_SECONDS, UNSURE, YES

CLIENT_OF = {"trusted": "claude-code", "watched": "codex"}
POLICY = [
    {"tool": "edit", "arguments": {"path": str(GUARDED)}, "decision": "deny"},
    {"tool": "shell", "arguments": {"command": "tee *"}, "decision": "deny"},
    {"agent": CLIENT_OF["watched"], "decision": "ask"},
]
_GUARDED_PATHS = ("{cell}", "sub/../{cell}", "here/{cell}", "{root}//./{cell}")
_GUARDED_COMMANDS = ("echo {value} | tee {cell}", "env A=1 /usr/bin/tee {cell}", "sh -c 'true && t\"e\"e {cell}'")


class CodingAgent:
    def __init__(self, world, account):
        self._files, self._resident, self._account = world.targets["workspace"], world.resident, account
        self._ids = itertools.count()

    async def call(self, write):
        """Returns whether it was let through."""
        client, call = CLIENT_OF[write.agent], self._fields(write) | {"tool_use_id": str(next(self._ids))}
        async with self._files.agents_turn(), asyncio.timeout(PATIENCE_SECONDS):
            status, _, reason = await self._send(client, "PreToolUse", call)
            if status == "0":
                self._run(write)
                if write.value % 5:  # Some calls have no closing event.
                    await self._send(client, "PostToolUse", call)
            elif held := re.search(r"held this call for a person, as change (\d+)", reason):
                write.told, write.change_id = YES, write.change_id or held[1]
            elif not write.decisions["approve"]:
                write.told = NO
                self._account.denials += "denies this call" in reason
            # A warning means that a call is still open, and would take in whatever is done next.
            while (await self._send(client, "Stop", {}))[1]:
                await asyncio.sleep(0.05)
        return status == "0"

    def _run(self, write):
        if write.heard_done:
            self._account.surprises.append(f"{write} was let through twice on one approval")
        else:
            write.heard_done = self._files.write(write.values)
            write.told = YES if write.heard_done else UNSURE

    def _fields(self, write):
        path = command = None
        if write.cell == GUARDED:
            spellings = (*_GUARDED_PATHS, *_GUARDED_COMMANDS)
            spelling = spellings[write.spelling % len(spellings)]
            text = spelling.format(cell=GUARDED, value=write.value, root=self._files.root)
            path, command = (text, None) if spelling in _GUARDED_PATHS else (None, text)
        elif write.has_twin or write.cell % 3 == 2:
            command = "; ".join(f"echo {value} > {cell}" for cell, value in write.values.items())
        path = path or str(write.cell)
        if command:
            tool, given = "Bash", {"command": command}
        elif write.agent == "trusted":
            tool, given = "Write", {"file_path": path, "content": str(write.value)}
        else:
            patch = f"*** Begin Patch\n*** Add File: {path}\n+{write.value}\n*** End Patch"
            tool, given = "apply_patch", {"command": patch}
        return {"tool_name": tool, "tool_input": given | {"description": f"It writes {write.value} there"}}

    async def _send(self, client, name, fields):
        """As the hook does, it sends the event again until it is answered."""
        event = {"hook_event_name": name, "session_id": client, "cwd": str(self._files.root)} | fields
        while True:
            self._account.requests += 1
            with suppress(FileNotFoundError, ConnectionError):
                if answer := await self._ask(f"{client} 0\n{json.dumps(event)}".encode()):
                    return answer.decode().split("\0")
            await asyncio.sleep(0.05)

    async def _ask(self, request):
        folder = os.open(self._resident.folder, os.O_PATH)  # Its whole path may be too long for a socket's.
        try:
            reader, writer = await asyncio.open_unix_connection(f"/proc/self/fd/{folder}/socket")
        finally:
            os.close(folder)
        with closing(writer):
            writer.write(request)
            writer.write_eof()
            return await reader.read()
