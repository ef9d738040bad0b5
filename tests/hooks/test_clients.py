"""What is particular to each client's events. Cursor's are as its users have reported them."""

import json

import pytest

PASSES = (0, "", "")
PATCH = "*** Begin Patch\n*** Add File: made\n+x\n*** End Patch"


def from_cursor(project, **fields):
    return {
        "cursor_version": "3",
        "conversation_id": "chat",
        "cwd": "",
        "workspace_roots": [str(project.root)],
    } | fields


def test_cursor_is_told_why_in_its_own_form_whichever_hooks_it_ran(project):
    project.install("cursor", "claude-code")
    for hooks in ("cursor", "claude-code"):
        answer = project.send(hooks, "before", **from_cursor(project, **project.call("cursor", "git push -f")))
        said = json.loads(answer.output)
        assert (answer.status, said["permission"]) == (2, "deny") and "checkrein approve" in said["agent_message"]


@pytest.mark.parametrize(("duration", "result"), [(0, "failed"), (12.5, "done")])
def test_a_call_that_cursor_denied_is_a_change_only_if_it_had_started(project, duration, result):
    project.install("cursor")
    call = from_cursor(project, **project.call("cursor", "make"))
    project.send("cursor", "before", **call)
    project.sh("echo x > notes")
    failure = {"hook_event_name": "postToolUseFailure", "failure_type": "permission_denied", "duration": duration}
    assert project.send("cursor", "after", **call, **failure) == PASSES
    assert [change["result"] for change in project.changes()] == [result]


def test_cursors_patches_and_notebook_edits_are_changes(project):
    project.install("cursor")
    edits = ("ApplyPatch", PATCH), ("ApplyPatch", {"patch": PATCH}), ("EditNotebook", {"target_notebook": "made"})
    for tool, given in edits:
        call = from_cursor(project, **project.call("cursor", tool=tool, given=given))
        assert project.send("cursor", "before", **call) == PASSES
        project.sh("echo x >> made")
        project.send("cursor", "after", **call)
    assert [change["summary"] for change in project.changes("--result", "done")] == ["Edit made"] * 3


def test_an_event_that_cannot_be_read_blocks_only_a_call(project):
    project.install("cursor")
    no_folder = from_cursor(project, workspace_roots=[], **project.call("cursor", "ls"))
    assert [project.send("cursor", moment, **no_folder).status for moment in ("prompt", "before", "end")] == [0, 2, 0]


def test_what_a_command_printed_is_not_taken_for_claude_codes_refusal(project):
    project.install("claude-code")
    for printed in ("pre-commit hook passed", "Exit code 1\nrm: Permission denied\nThis requires approval"):
        project.send("claude-code", "before", **(call := project.call("claude-code", "make")))
        project.sh("echo x >> made")
        project.send("claude-code", "batch", tool_calls=[call | {"tool_response": printed}])
    assert [(change["result"], change["can_undo"]) for change in project.changes()] == [("done", True)] * 2


def test_gemini_cli_is_set_up_in_the_home_that_it_was_given(project, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(project.home / "moved"))
    project.cli("hooks", "install", "gemini", "--user")
    assert "BeforeTool" in json.loads((project.home / "moved/.gemini/settings.json").read_text())["hooks"]
