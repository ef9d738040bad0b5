"""Coding agents' events and command lines. Only commands of harmless words are ever run."""

import json
import shutil
import subprocess
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from checkrein.errors import BadInput
from checkrein.hooks.clients import CLIENTS
from checkrein.hooks.resident.service import Service
from checkrein.hooks.resident.sessions import Session
from checkrein.hooks.setups import Setup
from checkrein.hooks.shell.script import read_script
from tests.fuzz.fuzzing import altered, damaged, fuzz, promptly, values
from tests.hooks.test_shell_rules import CASES, on_command, rule_on  # noqa: F401
from tests.support.coding import Project

SYNTAX = [
    *(" ", "\n", ";", "&&", "||", "|", "(", ")", "{ ", "; }", "'", '"', "\\", "\\\n", "`", "$(", "$((", "${", "$'"),
    *("#", "<<E\n", "<<'E'\n", "\nE\n", "<<<", "<(", "=", "[[ ", " ]]", "! ", "\r", "\t"),
]
HARMLESS = [
    "echo a; marker",
    "a=1 m'ark'er b | cat",
    'echo "$(marker)" `marker`',
    "if true; then (marker); fi # marker",
    "case a in a) marker;; esac",
    "for a in b; do { marker; }; done",
    "cat <<E\n$(marker)\nE\necho ${a:-$(marker)}",
    "cat <<'E'\nmarker\nE\necho 'marker' \"marker\"",
    "[[ -z $(marker) ]] && eval 'marker a'",
]
CALLS = [
    {"tool_name": "Bash", "tool_input": {"command": "ls", "description": "Looks", "workdir": "data"}},
    {"tool_name": "run_shell_command", "tool_input": {"command": "ls", "dir_path": "data"}, "timestamp": "1"},
    {"tool_name": "Shell", "tool_input": {"command": "ls"}, "cursor_version": "1", "workspace_roots": ["."]},
    {"tool_name": "Write", "tool_input": {"file_path": "data/a", "content": "b"}, "tool_use_id": "1"},
    {"tool_name": "apply_patch", "tool_input": {"command": "*** Update File: a\n*** Move to: b\n"}, "agent_id": "a"},
    {"prompt": "Tidy up.", "tool_calls": [{"tool_use_id": "1", "tool_response": "Permission to use Bash"}]},
]
EVENTS = [
    {"hook_event_name": name, "session_id": "one", "cwd": "/"} | call
    for name in ("PreToolUse", "BeforeTool", "preToolUse", "PostToolUse", "PostToolBatch", "UserPromptSubmit")
    for call in CALLS
]
VALUES = values(["command", "file_path", "path", "patch", "cwd"], st.sampled_from(["Bash", "Write", "a/" * 3000]))


@pytest.fixture
def service(tmp_path, monkeypatch):
    with closing(Project(tmp_path, monkeypatch)) as project:
        project.install("claude-code")
        monkeypatch.setattr(Session, "workspace_for", lambda *_: project.root)  # No other folder may be captured.
        with closing(Service(Setup.all()[0])) as service:
            yield service


@pytest.mark.full
@fuzz
@given(st.sampled_from(list(CLIENTS)), altered(st.sampled_from(EVENTS), VALUES).map(json.dumps) | st.text())
def test_any_event_is_answered_and_leaves_the_next_call_unblocked(service, client, payload):
    with promptly():
        answer = service.answer(client, 0, payload.encode())
    assert b"It failed with" not in answer.encode()
    for name in ("PreToolUse", "Stop"):
        assert service.answer("claude-code", 0, json.dumps(EVENTS[0] | {"hook_event_name": name}).encode()).status == 0


@fuzz
@given(damaged(st.sampled_from([line for lines in CASES.values() for line in lines]), SYNTAX))
def test_no_text_hides_a_forced_push_that_comes_before_it(rule_on, text):  # noqa: F811
    with promptly(), suppress(BadInput):
        assert rule_on(f"git push --force\n{text}").decision != "allow"


@st.composite
def harmless(draw):
    text = draw(st.sampled_from(HARMLESS))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(text)))
        text = text[:start] + draw(st.sampled_from(["", *SYNTAX])) + text[start + draw(st.integers(0, 2)) :]
    return text


@pytest.mark.full
@pytest.mark.skipif(not shutil.which("bash"), reason="bash isn't installed")
@fuzz
@given(harmless())
def test_a_command_that_bash_runs_is_one_that_policy_saw(rule_on, tmp_path, text):  # noqa: F811
    (marker := tmp_path / "marker").write_text(f"#!/bin/sh\n: > '{tmp_path}/ran'\n")
    marker.chmod(0o700)
    (ran := tmp_path / "ran").unlink(missing_ok=True)
    command = [shutil.which("bash"), "--restricted", "-c", text]
    subprocess.run(command, env={"PATH": str(tmp_path)}, cwd=tmp_path, input=b"", capture_output=True, timeout=60)
    if ran.exists() and not read_script(text, str(tmp_path), {}).doubtful:
        assert rule_on(text, on_command("deny", "marker*")).decision == "deny"
