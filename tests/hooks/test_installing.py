import json

import json5
import pytest

from checkrein.hooks.clients import CLIENTS

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint é"}]}
SETTINGS = {
    "none": None,
    "empty": b"",
    "plain": json.dumps({"model": "m", "hooks": {"BeforeTool": [THEIRS], "Other": []}}, indent=4).encode(),
    "one line, hooks in a text": b'{"a":"\\"hooks\\": {","b":{"hooks":1},"hooks":{}}',
    "comments, from Windows": '\ufeff{\r\n\t// mine: "hooks": {\r\n\t"model": "é", /* } */\r\n}\r\n'.encode(),
}


@pytest.mark.parametrize("before", SETTINGS.values(), ids=SETTINGS)
def test_installing_keeps_the_rest_of_the_settings_and_uninstalling_leaves_them_as_they_were(project, before):
    file = project.root / ".gemini/settings.json"
    if before is not None:
        file.parent.mkdir()
        file.write_bytes(before)
    project.install("gemini")
    once = file.read_text()
    project.install("gemini")
    assert file.read_text() == once
    old, new = json5.loads((before or b"{}").decode("utf-8-sig")), json5.loads(once)
    assert new | {"hooks": None} == old | {"hooks": None}
    assert new["hooks"]["BeforeTool"][:-1] == old.get("hooks", {}).get("BeforeTool", [])
    assert ("// mine" in once) == (b"// mine" in (before or b""))
    project.cli("hooks", "uninstall")
    assert file.read_bytes() == before if before is not None else not file.parent.exists()


def test_uninstalling_keeps_what_a_person_has_added_since(project):
    project.install("claude-code", "codex")
    claude, codex = project.root / ".claude/settings.local.json", project.root / ".codex/hooks.json"
    settings = json.loads(claude.read_text())
    settings["hooks"]["PreToolUse"][0]["hooks"] += THEIRS["hooks"]
    claude.write_text(json.dumps(settings))
    codex.write_text(json.dumps({"description": "ours"} | json.loads(codex.read_text())))
    project.cli("hooks", "uninstall")
    assert [group["hooks"] for group in json.loads(claude.read_text())["hooks"]["PreToolUse"]] == [THEIRS["hooks"]]
    assert json.loads(codex.read_text()) == {"description": "ours"}


def test_settings_hold_no_path_of_this_machine_and_status_tells_whether_calls_arrive(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    assert "No coding agent was found" in project.cli("hooks", "install", status=2)
    project.sh("git init -q; mkdir ../.codex ../.cursor")
    assert "trust these hooks" in project.cli("hooks", "install", folder=project.root / "data")
    project.cli("hooks", "install", "claude-code", "--user")
    for file in (project.root / ".codex/hooks.json", project.root / ".cursor/hooks.json"):
        assert str(tmp_path) not in file.read_text() and "python" not in file.read_text()
    project.agent_runs("codex", "ls")
    report = project.cli("hooks", "status", "--json")
    found = {one["client"]: (one["installed"], bool(one["last_call_at"])) for one in report["clients"]}
    assert found == dict.fromkeys(CLIENTS, (True, False)) | {"codex": (True, True), "gemini": (False, False)}
    assert report["stores"][0]["content"]["bytes"] > 0


def test_what_would_be_unsafe_is_refused_and_nothing_is_written(project, monkeypatch):
    install = ("hooks", "install", "codex", "gemini")
    assert "inside the workspace" in project.cli(*install, "--store", "sqlite:///data/s.db", status=2)
    assert "never a workspace" in project.cli(*install, folder=project.home, status=2)
    with monkeypatch.context() as changed:
        changed.setenv("CHECKREIN_KEY_FILE", "key")
        assert "inside the workspace" in project.cli(*install, status=2)
    project.sh("mkdir .gemini; echo '{\"model\": ' > .gemini/settings.json")
    assert "isn't valid JSON" in project.cli(*install, status=2)
    assert project.sh("find . -type f") == "./.gemini/settings.json\n"


def test_ordinary_git_commands_neither_remove_nor_commit_the_hooks(project):
    git = "git -c user.name=A -c user.email=a@example.org"
    project.sh(f"git init -q; {git} commit -q --allow-empty -m first; mkdir -p .git/info")
    (exclude := project.root / ".git/info/exclude").write_text("mine")
    project.install("claude-code", "codex")
    project.install("codex")
    project.sh(f"touch a; {git} stash -qu; git clean -fdq; touch mine; git add -A")
    assert project.sh("git ls-files; ls .claude .codex").split() == [
        *(".claude:", "settings.local.json"),
        *(".codex:", "hooks.json"),
    ]
    project.cli("hooks", "uninstall")
    assert exclude.read_text() == "mine"
