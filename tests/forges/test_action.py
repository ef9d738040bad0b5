"""The Action's own steps, run as a runner would."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.pulls import ADVISORY, BLOCKING, NEW
from tests.support.repository import Repository
from tests.support.tools import ROOT, tool

pytestmark = pytest.mark.full


def run_job(pull, folder, token="bot", **inputs):
    """From the review on, with this installation in place of the one that the Action makes."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: about.get("default", "") for name, about in action["inputs"].items()} | inputs
    values = {f"inputs.{name}": value for name, value in (inputs | {"token": pull.token(token)}).items()}
    values["github.event.pull_request.base.sha"] = pull.forge.base
    values["github.event.pull_request.head.sha"] = pull.forge.head
    if not (folder / "checkrein").exists():
        (folder / "checkrein").symlink_to(Path(sys.executable).parents[1])
    (folder / "event.json").write_text(json.dumps({"pull_request": {"html_url": pull.url, "title": "Change"}}))
    job = {name: value for name, value in os.environ.items() if not name.startswith("CHECKREIN_")}
    job |= {"CI": "true", "GITHUB_ACTIONS": "true", "GITHUB_RUN_ID": "77", "RUNNER_TEMP": str(folder)}
    job |= {"GITHUB_API_URL": f"{pull.origin}/api/v3", "GITHUB_EVENT_PATH": str(folder / "event.json")}
    job |= {"GITHUB_OUTPUT": str(folder / "output"), "GITHUB_STEP_SUMMARY": str(folder / "summary")}
    log = ""
    for step in (
        step for step in action["runs"]["steps"] if step.get("name") in ("Read the earlier reviews", "Review", "Post")
    ):
        own = {name: values[value.strip("${} ")] for name, value in step["env"].items()}
        command = ["bash", "-eo", "pipefail", "-c", step["run"]]
        done = subprocess.run(command, cwd=pull.repository.folder, env=job | own, capture_output=True, text=True)
        log += done.stdout + done.stderr
        if done.returncode:
            break
    return done.returncode, log


def test_a_job_posts_to_the_shared_store_and_keeps_a_summary_and_the_audit(on_github, tmp_path):
    where = on_github.site.locations
    shared = {"store": where.store, "key": where.key_file.read_text().strip()}
    status, log = run_job(on_github, tmp_path, command=f"echo '{json.dumps([BLOCKING])}'", **shared)
    assert (status, on_github.blocks()) == (0, True), log
    assert (tmp_path / "output").read_text() == "verdict=REQUEST_CHANGES\n"
    assert "divides by zero" in (tmp_path / "summary").read_text()
    assert (tmp_path / "checkrein-audit" / "report.json").exists()
    assert [(change["agent"], change["run"]) for change in on_github.site.changes()] == [("reviewer", "77")]


def test_a_job_on_a_merge_commit_passes_on_its_options_and_heeds_a_dismissal(on_github, tmp_path):
    repository = on_github.repository
    on_github.post([BLOCKING])
    on_github.resolve(on_github.comments()[0])
    repository.commit({"app.py": NEW + "more = 1\n", "made by a tool.txt": "x\n"})
    on_github.push()
    repository.git("checkout", "--quiet", "--detach", "origin/main")
    repository.commit({"other.py": "someone_elses = True\n"})
    repository.git("merge", "--quiet", "--no-edit", on_github.forge.head)
    elsewhere = [BLOCKING | {"path": path, "line": 1} for path in ("other.py", "made by a tool.txt")]
    findings = json.dumps([BLOCKING, *elsewhere, ADVISORY | {"line": 60, "severity": "blocking"}])
    validator = "echo '" + json.dumps({"conclusion": "plausible", "reason": "It may be.", "citations": []}) + "'"
    given = {"exclude": "*.lock\nmade by *\n", "validator": validator, "max-output-tokens": "9000", "approve": "true"}
    status, log = run_job(on_github, tmp_path, command=f"echo '{findings}'", **given)
    assert (status, (tmp_path / "output").read_text()) == (0, "verdict=APPROVE\n"), log
    assert (on_github.reviews()[-1].state, on_github.comments()[-1].place[2]) == ("approval", 60)


def test_the_installed_command_runs_on_a_python_that_must_be_told_where_its_library_is(tmp_path):
    python = tmp_path / "tool cache" / "bin" / "python"
    (library := python.parents[1] / "lib").mkdir(parents=True)
    (library / "libpython.so").touch()
    python.parent.mkdir()
    python.write_text(
        '#!/bin/sh\n[ -e "${LD_LIBRARY_PATH%%:*}/libpython.so" ] || exit 127\n'
        '[ "$2" != venv ] || { mkdir -p checkrein/bin; cp "$0" checkrein/bin/pip; exec cp "$0" checkrein/bin; }\n'
        f'[ "$1" = install ] || exec {shlex.quote(sys.executable)} "$@"\n'
    )
    python.chmod(0o755)
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    script = next(step["run"] for step in steps if step.get("name") == "Install Checkrein")
    bare = {"PATH": os.environ["PATH"]}
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=bare | {"PYTHON": str(python)}, check=True)
    (work := tmp_path / "work").mkdir()
    (work / "checkrein.py").write_text("raise SystemExit('A file of the pull request was imported.')\n")
    linter = 'echo "$LD_LIBRARY_PATH" > libraries'
    command = [tmp_path / "checkrein/bin/checkrein", "review", "run", "--diff", "-", "--linter", linter]
    subprocess.run(command, cwd=work, env=bare | {"LD_LIBRARY_PATH": "/the job/lib"}, input=b"", check=True)
    assert (work / "libraries").read_text() == "/the job/lib\n"


def test_a_forks_job_falls_back_to_annotations(on_github, tmp_path):
    status, log = run_job(on_github, tmp_path, "read-only", linter="echo 'app.py:5:1: error: Division by zero'; exit 1")
    assert (status, "::error file=app.py," in log) == (0, True), log


def test_a_job_with_no_reviewer_fails_and_posts_nothing(on_github, tmp_path):
    status, log = run_job(on_github, tmp_path)
    assert (status, "Name a reviewer" in log, on_github.writes) == (2, True, [])


@pytest.mark.parametrize("name", ["review.yml", "review-forks.yml"])
def test_the_example_workflows_and_the_action_pass_actionlint(name, tmp_path):
    folder = Repository(tmp_path / "user").folder
    workflows = folder / ".github" / "workflows"
    workflows.mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", folder)
    (workflows / name).write_text(
        re.sub(r"OWNER/checkrein@\w+", "./", (ROOT / "examples/workflows" / name).read_text())
    )
    done = subprocess.run([tool("actionlint")], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
