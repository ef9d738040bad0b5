"""A project with hooks installed, in a home folder of its own, and events as each client sends them."""

import itertools
import json
import subprocess
from contextlib import chdir

from click.testing import CliRunner

from checkrein.cli.main import main
from checkrein.hooks.clients import CLIENTS
from checkrein.hooks.resident.control import stop_resident
from checkrein.hooks.resident.service import Service
from checkrein.hooks.setups import Setup


class Project:
    def __init__(self, folder, monkeypatch):
        self.home = folder / "home"
        self.root = self.home / "my project"
        (self.root / "data").mkdir(parents=True)
        for name in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("HOME", str(self.home))
        self._service, self._numbers = None, itertools.count()

    def sh(self, command):
        who = {f"GIT_{role}_{part}": "a@example.com" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}
        bare = {"HOME": str(self.home), "PATH": "/usr/bin:/bin"}
        return subprocess.run(command, shell=True, cwd=self.root, env=bare | who, capture_output=True, text=True).stdout

    def cli(self, *arguments, status=0, input=None, folder=None):
        with chdir(folder or self.root):
            result = CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    def install(self, *clients, config=None):
        if config is not None:
            (self.root / "checkrein.toml").write_text(config)
        return self.cli("hooks", "install", *clients, *(() if config is None else ("--config", "checkrein.toml")))

    def changes(self, *filters):
        return self.cli("changes", "--json", *filters)["changes"]

    def event(self, client, moment, **fields):
        name = next(name for name, meaning in CLIENTS[client].events.items() if meaning == moment)
        return {"hook_event_name": name, "session_id": f"{client}-session", "cwd": str(self.root)} | fields

    def call(self, client, command=None, *, tool=None, given=None):
        """The fields that a call's opening and closing events share."""
        number = str(next(self._numbers))
        fields = {"tool_name": tool or CLIENTS[client].shell_tools[0], "tool_input": given or {"command": command}}
        return fields | {"timestamp" if client == "gemini" else "tool_use_id": number}

    def send(self, client, moment, **fields):
        """To what the resident process runs, without the process."""
        self._service = self._service or Service(Setup.all()[0])
        return self._service.answer(client, 0, json.dumps(self.event(client, moment, **fields)).encode())

    def agent_runs(self, client, command):
        """Only for commands that stay inside the test's folder."""
        if (answer := self.send(client, "before", **(call := self.call(client, command)))) != (0, "", ""):
            return answer
        self.sh(command)
        return self.send(client, "after", **call)

    def restart(self):
        if self._service:
            self._service.close()
        self._service = None

    def close(self):
        self.restart()
        for setup in Setup.all():
            stop_resident(setup)
