"""The real Claude Code, Codex and Gemini CLI, as `make test-all` installs them, driven by a scripted model.

Each runs with the home folder that the test gives it, a bare environment, a dummy key and no network but the test's.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.loopback import can_isolate, run_isolated
from tests.support.scripted_model import Use, scripted_model

PACKAGES = Path(__file__).parents[2] / ".tools" / "agents" / "node_modules"


class Agent:
    name = script = ""

    def __init__(self, home, folder):
        self.home, self.folder, self._node = home, folder, shutil.which("node")
        if not (self._node and (PACKAGES / self.script).exists()):
            pytest.skip(f"{self.name} isn't installed. It needs Node.js 20 and npm.")
        if not can_isolate():
            pytest.skip("An agent runs only in a network namespace, which needs Linux's unshare.")

    def run(self, prompt, *steps, arguments=(), ports=(), environment=None):
        """Returns the model, with its `requests` and the tools' `results`. `ports` are more for the agent to reach."""
        with scripted_model(steps) as model:
            options, variables = self._launch(prompt, f"http://127.0.0.1:{model.port}")
            bare = {"HOME": str(self.home), "PATH": f"{Path(self._node).parent}:/usr/bin:/bin", "SHELL": "/bin/bash"}
            done = run_isolated(
                [self._node, str(PACKAGES / self.script), *options, *arguments],
                [model.port, *ports],
                timeout=200,
                cwd=self.folder,
                env=bare | variables | (environment or {}),
            )
        assert (done.returncode, model.steps) == (0, []), done.stdout
        model.output = done.stdout
        return model


class ClaudeCode(Agent):
    name, script = "claude-code", "@anthropic-ai/claude-code/cli-wrapper.cjs"
    allowed_tools = ("Bash", "Write", "Edit")

    def shell(self, command, why="Scripted"):
        return Use("Bash", {"command": command, "description": why})

    def create(self, path, text):
        return Use("Write", {"file_path": str(path), "content": text})

    def _launch(self, prompt, url):
        variables = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
        options = ["-p", prompt, "--permission-mode", "default", "--allowedTools", ",".join(self.allowed_tools)]
        return options, variables | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}


class Codex(Agent):
    name, script = "codex", "@openai/codex/bin/codex.js"

    def shell(self, command, why=None):
        return Use("exec_command", {"cmd": command, "login": False})

    def create(self, path, text):
        added = "".join(f"+{line}\n" for line in text.splitlines())
        return Use("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n")

    def _launch(self, prompt, url):
        settings = [
            'model_provider="scripted"',
            f'model_providers.scripted={{name="scripted",base_url="{url}/v1",wire_api="responses",env_key="KEY"}}',
            f'projects={{"{self.folder}"={{trust_level="trusted"}}}}',
        ]
        options = ["exec", "--skip-git-repo-check", "--dangerously-bypass-hook-trust", "-s", "danger-full-access"]
        return [*options, "-m", "gpt-5.5", *(f"-c{setting}" for setting in settings), prompt], {"KEY": "dummy"}


class Gemini(Agent):
    name, script = "gemini", "@google/gemini-cli/bundle/gemini.js"

    def shell(self, command, why="Scripted"):
        return Use("run_shell_command", {"command": command, "description": why})

    def create(self, path, text):
        return Use("write_file", {"file_path": str(path), "content": text})

    def _launch(self, prompt, url):
        file = self.home / ".gemini" / "settings.json"
        file.parent.mkdir(exist_ok=True)
        ours = {"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": False}}
        file.write_text(json.dumps((json.loads(file.read_text()) if file.exists() else {}) | ours))
        variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "dummy", "GEMINI_CLI_NO_RELAUNCH": "1"}
        return ["-p", prompt, "--yolo", "-m", "gemini-2.5-pro"], variables | {"GEMINI_CLI_TRUST_WORKSPACE": "true"}


AGENTS = (ClaudeCode, Codex, Gemini)
