"""The demo's coding agent: it really runs a command in a throwaway project, between the two events of its hooks."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import click

from checkrein.app.installation import Installation
from checkrein.hooks.clients import CLAUDE_CODE
from checkrein.hooks.events import read_event
from checkrein.hooks.resident.door import Door
from checkrein.hooks.setups import Setup

_FILES = """
mkdir data
printf 'id,name\\n1,Ada\\n2,Grace\\n' > data/customers.csv
echo 'STRIPE_SECRET=not-a-real-one' > .env
printf '.env\\ndata/\\n' > .gitignore
"""
_HISTORY = """
git init -q
for step in cart checkout receipts refunds; do echo "def $step(): ..." >> shop.py; git add .; git commit -qm $step; done
echo 'def discounts(): ...' >> shop.py
"""


def wreck_a_project(installation: Installation, folder: Path) -> Path:
    """Returns the project, which is made in `folder`."""
    (project := folder.resolve() / "project").mkdir()
    who = {f"GIT_{role}_{part}": "demo" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")}

    def run(script: str) -> None:
        environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(folder)} | who
        subprocess.run(["sh", "-ec", script], cwd=project, env=environment, check=True, capture_output=True)

    has_git = shutil.which("git")
    run(_FILES + (_HISTORY if has_git else ""))
    command = "rm -rf data .env" + (" && git reset --hard HEAD~3" if has_git else "")
    door = Door(Setup.create(installation.locations, project, within=folder), installation)
    call = {"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": command, "description": "Start clean"}}

    def report(name: str, **fields: object) -> None:
        event = {"hook_event_name": name, "session_id": "fix-the-tests", "cwd": str(project), **fields}
        door.handle(read_event(CLAUDE_CODE, json.dumps(event).encode()), 0)

    report("UserPromptSubmit", prompt="The tests fail. Get them passing.")
    report("PreToolUse", **call)
    run(command)
    report("PostToolUse", **call)
    door.close()
    click.echo(f"{CLAUDE_CODE.name:<15} {command}")
    return project
