"""Policy on command lines. They are only read, and never run."""

import tomllib
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkrein.changes.policy.matching import Attempt
from checkrein.changes.policy.rules import Policy, Rule
from checkrein.changes.target import Call, Plan, Tool
from checkrein.errors import BadInput
from checkrein.hooks.setups import FROM_HOME
from checkrein.hooks.shell.parts import shell_parts
from checkrein.hooks.shell.places import Places
from checkrein.hooks.shell.rules import shipped_rules

CASES = tomllib.loads(Path(__file__).with_name("shell_cases.toml").read_text())


@pytest.fixture(scope="module")
def rule_on(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    project = home / "project"
    for folder in (project / "data", project / ".claude", home / "elsewhere"):
        folder.mkdir(parents=True)
    (project / "link").symlink_to(home / "elsewhere")
    (project / "drop.sql").write_text("select 1;\ndrop table users;\n")
    (hooks := project / ".claude/settings.local.json").touch()
    own = [project / "checkrein.toml", home / ".config/checkrein/key", home / "store.db"]
    places = Places(project, home, [Path("/tmp").resolve()], own, [hooks])

    def rule_on(command, *rules, overrides=None):
        call = Call("shell", {"command": command})
        parts = list(shell_parts(call.arguments, places, overrides or {}))
        attempt = Attempt("codex", Tool("shell", "", {}), call, parts=parts)
        return Policy([Rule(**rule) for rule in rules]).ruling_on(attempt, (), Plan(call, ""))

    return rule_on


def on_command(decision, glob):
    return {"decision": decision, "arguments": {"command": glob}}


@pytest.mark.parametrize(("name", "command"), [(name, line) for name, lines in CASES.items() for line in lines])
def test_shipped_rules_stop_what_a_workspace_cannot_take_back(rule_on, name, command):
    ruling = rule_on(command)
    if name == "none":
        assert ruling.decision == "allow", ruling.reason
    else:
        assert ruling.decision == shipped_rules()[name].decision
        assert name in ruling.reason


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("git status --short", "allow"),
        ("git status && ls | ls -l > listing", "allow"),
        ("timeout 5 /usr/bin/git status", "allow"),
        ("bash -c 'git status; ls'", "allow"),
        ("ls 'a; rm x'", "allow"),
        ("git status; rm x", "deny"),
        ("git status\nrm x", "deny"),
        ("git status $(rm x)", "deny"),
        ("bash -c 'git status; rm x'", "deny"),
        ("git status > ~/.bashrc", "deny"),
        ("ssh production ls", "deny"),
        ("docker exec production ls", "deny"),
        ("git status ${(U)x} 'unclosed", "deny"),
        ("ls " + "$(ls " * 2000 + ")" * 2000, "deny"),
    ],
    ids=lambda value: value[:40],
)
def test_every_simple_command_needs_an_allow_of_its_own(rule_on, command, decision):
    rules = on_command("allow", "git status*"), on_command("allow", "ls*"), {"decision": "deny"}
    assert rule_on(command, *rules).decision == decision


@pytest.mark.parametrize(
    ("glob", "command", "decision"),
    [
        ("make deploy*", "cd x && sudo env A=1 make deploy", "deny"),
        ("sudo *", "nice sudo ls", "deny"),
        ("bash -c *", "bash -c ls", "deny"),
        ("make deploy*", "echo 'make deploy'; cat <<EOF\nmake deploy\nEOF", "allow"),
        ("make deploy*", "repeat 3 { echo ${(U)x} }; make deploy", "deny"),
        ("*(U)x}*deploy", "repeat 3 { echo ${(U)x} }; make deploy", "deny"),
    ],
)
def test_a_deny_sees_through_wrappers_and_into_doubtful_text(rule_on, glob, command, decision):
    assert rule_on(command, on_command("deny", glob)).decision == decision


def test_a_shipped_ask_gives_way_to_policy_and_a_shipped_deny_only_to_its_name(rule_on):
    mine = on_command("allow", "git push -f origin me/*")
    assert rule_on("git push -f origin me/fix", mine).decision == "allow"
    assert rule_on("git push -f origin me/fix; npm publish", mine).decision == "ask"
    assert rule_on("npm publish", overrides={"publish": "deny"}).decision == "deny"
    assert rule_on("checkrein switch on", {"decision": "allow"}).decision == "deny"
    assert rule_on("checkrein switch on", overrides={"gate-commands": "allow"}).decision == "allow"


def test_rules_on_records_apply_to_shell_only_if_they_name_it(rule_on):
    for condition in ({"min_records": 10}, {"operation": "delete"}):
        assert rule_on("ls", {"decision": "ask", **condition}).decision == "allow"
        assert rule_on("ls", {"decision": "ask", "tool": "shell", **condition}).decision == "ask"


def test_an_endless_line_is_refused_and_an_impossible_path_is_only_a_path(rule_on):
    with pytest.raises(BadInput, match="20,000 words"):
        rule_on("ls " * 20_001)
    assert rule_on(f"cp a {'b' * 5000}").decision == "allow"


PIECES = [
    *"'\"`\\\n;|&(){}<>$#~\0é ",
    "$(",
    "${",
    "<<",
    "EOF",
    "rm ",
    "cd ",
    "mv ",
    "-t ",
    "sh -c ",
    "x=",
    "find ",
    "/",
]


@settings(max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_text_after_a_forced_push_leaves_it_asked_about(rule_on, text):
    assert rule_on(f"git push --force\n{text}").decision == "ask"


@pytest.mark.parametrize(
    ("command", "decision"),
    [
        ("git clean -fdx", "ask"),
        ("git clean -fX .", "ask"),
        ("git clean -fdx -e .env", "ask"),
        ("cd data && git stash --all", "ask"),
        ("git clean -fdx data", "allow"),
        ("cd data && git clean -fdx", "allow"),
        ("git clean -ndx; git clean -fd; git stash -u; git worktree remove trees/a", "allow"),
    ],
)
def test_cleaning_ignored_files_needs_a_person_only_where_it_takes_the_hooks(tmp_path, command, decision):
    (hooks := tmp_path / "hooks.json").write_text(f'"$HOME/{FROM_HOME}/a/hook"')
    places = Places(tmp_path, tmp_path.parent, [Path("/tmp").resolve()], [], [hooks])
    found = [part.default.decision for part in shell_parts({"command": command}, places, {}) if part.default]
    assert found == ([] if decision == "allow" else [decision])
