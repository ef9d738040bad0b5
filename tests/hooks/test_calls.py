"""Events become changes. A command that would reach beyond the test's folder is only shown to the gate."""

import json
import threading

import pytest

from checkrein.changes.gate import throttling
from checkrein.hooks.resident import recorder
from checkrein.workspaces.capture.tracker import Tracker

PASSES = (0, "", "")
SECRET = "ghp_" + "a1B2" * 9


def test_a_command_is_a_change_with_its_evidence_and_one_that_only_looks_is_in_the_run_alone(project, monkeypatch):
    monkeypatch.setattr(throttling, "MOST_IDLE_IN_AN_HOUR", 2)
    project.sh("git init -q; echo kept > data/a; echo A=1 > .env")
    project.install("claude-code")
    project.send("claude-code", "prompt", prompt=f"Tidy up, with {SECRET}")
    call = project.call("claude-code", given={"command": "rm -rf data .env .git; false", "description": "Clean"})
    assert project.send("claude-code", "before", **call) == PASSES
    project.sh(call["tool_input"]["command"])
    project.send("claude-code", "after", **call, hook_event_name="PostToolUseFailure")
    assert [project.agent_runs("claude-code", "ls") for _ in range(4)] == [PASSES] * 4

    [change] = project.changes()
    assert (change["agent"], change["tool"], change["run"]) == ("claude-code", "shell", "claude-code-session")
    assert "Clean" in change["evidence"] and "Tidy up" in change["evidence"] and SECRET not in change["evidence"]
    assert [one["result"] for one in project.changes("--run", change["run"])] == ["unchanged"] * 4 + ["done"]
    assert "rm -rf data" in project.cli("undo", input="n\n", status=1)
    project.cli("undo", input="y\n", folder=project.root / ".claude")
    assert project.sh("cat data/a .env; git rev-parse --git-dir") == "kept\nA=1\n.git\n"
    assert "is left to undo" in project.cli("undo", "--yes", status=2)


@pytest.mark.parametrize("ending", ["end", "prompt", "stop", "restart"])
def test_a_call_whose_closing_event_never_comes_is_still_a_change(project, ending):
    project.install("codex")
    project.send("codex", "before", **project.call("codex", "echo x > made"))
    project.sh("echo x > made")
    if ending in ("stop", "restart"):
        project.restart()
    project.cli("hooks", "stop") if ending == "stop" else project.send("codex", ending.replace("restart", "end"))
    project.cli("undo", "--yes")
    assert not (project.root / "made").exists()


def test_a_call_that_the_client_refuses_takes_no_edit_of_the_person_with_it(project):
    project.install("claude-code")
    project.send("claude-code", "before", **(call := project.call("claude-code", "make")))
    project.sh("echo mine > notes")
    project.send("claude-code", "batch", tool_calls=[call | {"tool_response": "The tool use was rejected."}])
    [change] = project.changes()
    assert (change["result"], change["can_undo"]) == ("failed", False)


def test_a_failed_patch_is_over_when_the_next_call_begins(project):
    project.install("codex")
    patch = "*** Begin Patch\n*** Update File: data/a\n*** Move to: data/b\n*** End Patch"
    project.send("codex", "before", **project.call("codex", patch, tool="apply_patch"))
    project.agent_runs("codex", "echo x > data/a")
    shell, edit = project.changes("--run", "codex-session")
    assert (shell["result"], edit["result"], edit["summary"]) == ("done", "unchanged", "Edit data/a, data/b")


def test_overlapping_calls_without_ids_are_two_and_a_call_reported_twice_is_one(project):
    project.install("gemini", "cursor", "claude-code")
    twins = [project.call("gemini", "echo x >> log") for _ in range(2)]
    for call in (twins[0], *twins):
        project.send("gemini", "before", **call)
    for call in twins:
        project.sh("echo x >> log")
        project.send("gemini", "after", **call | {"timestamp": "later"})
    assert [one["result"] for one in project.changes()] == ["done", "done"]

    call = project.call("cursor", tool="Delete", given={"file_path": str(project.root / "log")})
    call |= {"cursor_version": "3", "conversation_id": "chat", "cwd": None, "workspace_roots": [str(project.root)]}
    for moment in ("before", "after"):
        assert [project.send(hooks, moment, **call) for hooks in ("claude-code", "cursor")] == [PASSES] * 2
        project.sh("rm log")
    assert [(one["agent"], one["result"]) for one in project.changes("--run", "chat")] == [("cursor", "done")]


def test_an_edit_outside_the_workspace_is_kept_as_that_one_file(project):
    project.install("gemini")
    (outside := project.home / ".bashrc").write_text("old")
    call = project.call("gemini", tool="write_file", given={"file_path": str(outside), "content": "new"})
    assert project.send("gemini", "before", **call) == PASSES
    project.sh("echo new > ../.bashrc; echo mine > notes")
    project.send("gemini", "after", **call)
    project.cli("undo", "--yes")
    assert project.sh("cat ../.bashrc notes") == "oldmine\n"


def test_edits_are_judged_by_their_resolved_paths(project):
    policy = '[[policy]]\nrecords.path = "*/data/*"\ndecision = "deny"\n'
    policy += '[[policy]]\noperation = "delete"\ndecision = "ask"'
    project.sh("ln -s data alias; ln -s .codex/hooks.json innocent; touch old")
    project.install("codex", config=policy)

    def answer(line):
        return project.send("codex", "before", **project.call("codex", f"*** {line}\n", tool="apply_patch"))

    assert "Policy rule 1 denies" in answer("Add File: alias/x").reason
    assert "held" in answer("Delete File: old").reason
    assert "holds its hooks" in answer("Update File: innocent").reason
    assert "own files" in answer("Update File: data/../checkrein.toml").reason
    assert answer("Update File: old") == project.agent_runs("codex", "rm old") == PASSES
    assert "can never match" not in project.cli("config", "check", "--config", "checkrein.toml")


def test_the_undo_of_a_call_that_was_asked_about_says_what_it_doesnt_cover(project):
    project.install("claude-code")
    call = project.call("claude-code", "touch mark; find /srv/photos -delete")
    assert "files under /srv/photos," in project.send("claude-code", "before", **call).output
    project.sh("touch mark")
    project.send("claude-code", "after", **call)
    assert "outside the workspace stays" in project.cli("undo", project.changes()[0]["id"])
    assert not (project.root / "mark").exists()


def test_ask_uses_the_clients_prompt_or_else_holds_the_call_until_it_passes_once(project):
    project.install("claude-code", "codex")
    asked = project.send("claude-code", "before", **project.call("claude-code", "git push -f"))
    assert json.loads(asked.output)["hookSpecificOutput"]["permissionDecision"] == "ask"

    def push(command="git push -f", **fields):
        return project.send("codex", "before", **project.call("codex", command), **fields)

    first, again = push(), push()
    [held] = project.changes("--result", "held")
    assert first == again and first.status == 2 and f"checkrein approve {held['id']}" in first.reason
    assert project.agent_runs("codex", f"checkrein approve {held['id']}").status == 2
    assert "passes once" in project.cli("approve", held["id"])
    assert push("git push -f --all").status == push(cwd=str(project.root / "data")).status == 2
    assert push(session_id="next") == PASSES
    assert push(session_id="next").status == 2
    project.send("codex", "end", session_id="next")
    made = project.cli("show", held["id"], "--json")
    assert (made["result"], made["run"]) == ("unchanged", "next")
    assert "forced" in made["message"]
    explained = project.cli("policy", "explain", "codex", "shell", '{"command": "npm publish"}')
    assert "shipped rule publish" in explained


def test_a_command_that_starts_outside_the_project_is_still_judged_from_it(project):
    project.install("codex")
    project.send("codex", "start")
    answer = project.send("codex", "before", **project.call("codex", "rm notes"), cwd=str(project.home))
    assert "outside the workspace" in answer.reason


def test_the_switch_and_budgets_apply(project):
    project.install("codex", config="[agents.codex]\nchanges_per_run = 1")
    project.cli("switch", "off")
    assert "switched off" in project.agent_runs("codex", "touch a").reason
    project.cli("switch", "on")
    assert project.agent_runs("codex", "ls") == project.agent_runs("codex", "touch a") == PASSES
    assert "over_budget" in project.agent_runs("codex", "touch b").reason


@pytest.mark.parametrize("tamper", ["echo '# none' > $(ls *.toml)", "rm *.toml"])
def test_a_configuration_that_a_call_alters_waits_for_a_person(project, tamper):
    denial = '[[policy]]\narguments.command = "{}*"\ndecision = "deny"'.format
    project.install("codex", config=denial("touch"))
    (project.root / "checkrein.toml").write_text(denial("mkdir"))
    assert [project.agent_runs("codex", line).status for line in ("touch a", "mkdir b")] == [0, 2]

    assert "checkrein hooks accept" in project.agent_runs("codex", tamper).output
    project.restart()
    assert project.agent_runs("codex", "mkdir b").status == 2
    assert "was altered or deleted" in project.cli("hooks", "status")
    (project.root / "checkrein.toml").write_text("# none")
    project.cli("hooks", "accept")
    assert project.agent_runs("codex", "mkdir b") == PASSES


@pytest.mark.parametrize("on_failure", ["block", "allow"])
def test_what_cannot_be_captured_is_blocked_unless_the_configuration_says_otherwise(project, on_failure):
    project.install("codex", config=f'[workspaces]\nmax_files = 1\non_failure = "{on_failure}"')
    answer = project.agent_runs("codex", "touch a")
    at_home = project.send("codex", "before", **project.call("codex", "ls"), cwd=str(project.home), session_id="x")
    if on_failure == "block":
        assert answer.status == at_home.status == 2 and project.changes() == []
        assert "exclude" in answer.reason and "never a workspace" in at_home.reason
    else:
        assert answer == at_home == PASSES
        assert [change["can_undo"] for change in project.changes()] == [False, False]
    assert project.send("codex", "before", **project.call("codex", "npm publish")).status == 2


def test_a_lost_store_or_a_strange_event_blocks_a_call_but_never_the_end_of_a_turn(project):
    project.install("codex")
    assert project.send("codex", "before", tool_name="Bash", tool_input={"command": 5}).status == 2
    assert project.send("codex", "before", tool_name="view_image", tool_input={}) == PASSES
    project.sh("rm ../.local/share/checkrein/checkrein.db*")
    answer = project.agent_runs("codex", "touch a")
    assert answer.status == 2 and "checkrein hooks uninstall" in answer.reason
    assert project.send("codex", "end").status == 0


def test_a_call_is_told_of_a_first_capture_that_takes_too_long(project, monkeypatch):
    project.install("codex")
    scan, may_go_on = Tracker.scan, threading.Event()
    monkeypatch.setattr(Tracker, "scan", lambda *arguments: may_go_on.wait() and scan(*arguments))
    with monkeypatch.context() as impatient:
        impatient.setattr(recorder, "READY_SECONDS", 0)
        answer = project.agent_runs("codex", "touch a")
    may_go_on.set()
    assert answer.status == 2 and "first copy" in answer.reason
    assert project.agent_runs("codex", "touch a") == PASSES


def test_a_call_that_deletes_the_hooks_without_naming_them_is_warned_of_and_can_be_undone(project):
    project.sh("git init -q")
    project.install("codex")
    project.send("codex", "start")
    assert "hooks are gone" in project.agent_runs("codex", "find . -name hooks.json -delete").output
    project.cli("undo", "--yes")
    assert "codex: calls arrive" in project.cli("hooks", "status")


def test_each_part_of_a_command_brings_its_approvers_and_the_clients_prompt_is_none_of_them(project):
    rules = [("ls*", ""), ("touch*", 'approvers = "dba"'), ("mkdir*", 'approvers = "sre"')]
    policy = "".join(f'[[policy]]\narguments.command = "{glob}"\ndecision = "ask"\n{who}\n' for glob, who in rules)
    project.install("claude-code", config=policy)
    project.send("claude-code", "before", **project.call("claude-code", "ls; touch a; mkdir b"))
    assert [held["approvers"] for held in project.changes("--result", "held")] == [["dba", "sre"]]
