"""The installed command, as a client runs it, with the process that it starts."""

import io
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from checkrein.hooks import client
from checkrein.hooks.resident.service import Service
from checkrein.hooks.setups import Setup


def run_hook(project, moment, call):
    event = project.event("codex", moment, **call)
    hooks = json.loads((project.root / ".codex/hooks.json").read_text())["hooks"]
    command, bare = hooks[event["hook_event_name"]][0]["hooks"][0]["command"], {"HOME": str(project.home)}
    return subprocess.run(command, shell=True, env=bare, input=json.dumps(event), capture_output=True, text=True)


def resident_pid(project):
    return project.cli("hooks", "status", "--json")["stores"][0]["resident"]["pid"]


@pytest.mark.full
def test_hooks_start_one_process_which_may_be_killed_or_hang_without_a_change_being_lost(project, monkeypatch, capsys):
    project.sh("echo kept > data/a")
    project.install("codex")
    calls = [project.call("codex", command) for command in ("rm -r data", "ls")]
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda call: run_hook(project, "before", call), calls))
    assert [(one.returncode, one.stdout, one.stderr) for one in answers] == [(0, "", "")] * 2
    run_hook(project, "after", calls[1])
    os.kill(resident_pid(project), signal.SIGKILL)
    project.sh("rm -r data")
    run_hook(project, "after", calls[0])
    project.cli("undo", "--yes")
    assert project.sh("cat data/a") == "kept\n"

    os.kill(pid := resident_pid(project), signal.SIGSTOP)
    monkeypatch.chdir(project.root)
    monkeypatch.setattr(client, "DEADLINE_SECONDS", 0.2)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"{}")))
    assert client.main(str(Setup.all()[0].folder), "codex", "before") == 2
    assert "timed out" in capsys.readouterr().err
    os.kill(pid, signal.SIGCONT)
    assert [project.cli("hooks", "stop", "--json")["stopped"] for _ in range(2)] == [1, 0]


def test_a_hook_that_cannot_start_blocks_the_call(project):
    project.install("codex")
    (Setup.all()[0].folder / "hook").unlink()
    answer = run_hook(project, "before", project.call("codex", "ls"))
    assert answer.returncode == 2 and "checkrein hooks install" in answer.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells which process is the agent")
def test_the_call_of_an_agent_that_dies_is_finished(project):
    project.install("codex")
    with closing(Service(Setup.all()[0])) as service:
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as agent:
            for moment in ("start", "before"):
                event = project.event("codex", moment, **project.call("codex", "make"))
                service.answer("codex", agent.pid, json.dumps(event).encode())
            project.sh("touch half-done")
            service.tidy()
            assert project.changes()[0]["result"] == "running"
        service.tidy()
    assert project.changes()[0]["result"] == "done"
