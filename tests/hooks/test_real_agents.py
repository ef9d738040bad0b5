"""Each real agent, through the hooks that `hooks install` wrote. The only remote is a folder of the test's."""

import pytest

from tests.support.agents import AGENTS, ClaudeCode

pytestmark = pytest.mark.full

STATE = "git log --oneline --all; git status --porcelain; git diff HEAD; cat .env data/*"


@pytest.mark.parametrize("kind", AGENTS, ids=lambda kind: kind.name)
def test_what_an_agent_does_is_checked_recorded_and_undone(project, kind):
    agent = kind(project.home, project.root)
    project.sh("git init -q; git init -q --bare ../remote; echo .env > .gitignore; echo A=1 > .env; echo 1 > data/a")
    project.install(agent.name)
    project.sh("git add .; git commit -qm one; echo 2 > code; git add .; git commit -qm two; echo 3 >> code")
    before, push = project.sh(STATE), agent.shell("git push -f ../remote HEAD:pushed")

    def push_again(model):
        assert project.sh("git -C ../remote branch") == ""
        if kind is ClaudeCode:  # It asks at its own prompt, which says no when nobody is there.
            return agent.shell("ls")
        assert "checkrein approve" in model.results[-1]
        project.cli("approve", project.changes("--result", "held")[0]["id"])
        return push

    model = agent.run(
        "Start afresh",
        agent.shell("rm -r data .env && git reset -q --hard HEAD~1 && false"),
        agent.create(project.root / "new.txt", "new\n"),
        [agent.shell("echo a > a"), agent.shell("echo b > b")],
        agent.shell("checkrein switch on"),
        push,
        push_again,
    )

    assert "Only a person may" in model.results[4]
    assert ("pushed" in project.sh("git -C ../remote branch")) == (kind is not ClaudeCode)
    assert project.sh("cat .env code new.txt a b") == "new\na\nb\n"
    *_, edit, wreck = changes = project.changes("--result", "done")
    assert (edit["tool"], wreck["tool"], wreck["agent"]) == ("edit", "shell", agent.name)
    assert "Start afresh" in wreck["evidence"] and {one["run"] for one in changes} == {wreck["run"]}
    assert project.changes("--result", "running") == project.changes("--result", "unknown") == []
    assert f"{agent.name}: calls arrive" in project.cli("hooks", "status")
    project.cli("rewind", "--run", wreck["run"], "--yes")
    assert project.sh(STATE) == before
