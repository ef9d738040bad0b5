"""`checkrein serve` as a process of its own."""

import json
import re
import subprocess
import tempfile
from contextlib import ExitStack

import httpx2

from tests.support.site import COMMAND

MCP_HEADERS = {"Accept": "application/json, text/event-stream", "Mcp-Protocol-Version": "2025-11-25"}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def tool_call(tool, **arguments):
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}


class Served(ExitStack):
    def __init__(self, site, *options, **settings):
        super().__init__()
        self._log = self.enter_context(tempfile.TemporaryFile("a+"))  # noqa: SIM115
        command = [*COMMAND, "serve", "--port", "0", *options]
        self.process = self.enter_context(
            subprocess.Popen(
                command, env=site.environment, stdout=subprocess.PIPE, stderr=self._log, text=True, **settings
            )
        )
        self.callback(self.process.kill)
        self._http = None

    @property
    def http(self):
        """Waits for it to listen."""
        if self._http is None:
            found = re.search(r"http://[\d.:]+\d", self.process.stdout.readline())
            assert found, self.log
            self._http = self.enter_context(httpx2.Client(base_url=found[0], trust_env=False, timeout=120))
        return self._http

    def call(self, token, tool, /, **arguments):
        """The tool's structured answer, or else all of its result."""
        response = self.http.post("/mcp", json=tool_call(tool, **arguments), headers=MCP_HEADERS | bearer(token))
        result = response.raise_for_status().json()["result"]
        return result.get("structuredContent", result)

    @property
    def log(self):
        self._log.seek(0)
        return self._log.read()

    @property
    def logged(self):
        return [json.loads(line) for line in self.log.splitlines()]
