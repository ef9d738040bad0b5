import json
import shlex
import subprocess

import pytest

from tests.support.pulls import ADVISORY, BLOCKING
from tests.support.site import COMMAND, eventually


def printing(*findings):
    return f"printf %s {shlex.quote(json.dumps(findings))}"


def is_running(pid_file):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid_file.read_text().strip()], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def test_a_command_reads_the_diff_in_the_root_and_gets_the_gates_output(project, tmp_path):
    finding = BLOCKING | {"line": 11, "quote": "ratio = total / count"}
    command = f'cat > seen.diff; cp "$CHECKREIN_PROMPT_FILE" seen.md; {printing(finding)}'
    ran = project.invoke("--command", command, "--out", tmp_path / "audit", status=1)
    assert (project.folder / "seen.diff").read_text() == project.git("diff", project.base)
    assert " 5 | +ratio = total / count" in (project.folder / "seen.md").read_text()
    again = ["review", "gate", "--root", project.folder, "--base", project.base, "--findings", "findings.txt"]
    assert (
        subprocess.run([*COMMAND, *again], cwd=tmp_path / "audit", capture_output=True, text=True).stdout == ran.stdout
    )
    assert "[1/1] cat: 1 finding" in ran.stderr


@pytest.mark.parametrize(
    ("option", "command", "status", "reason"),
    [
        ("--command", "echo []", 0, "No blocking"),
        ("--command", "true", 3, "printed nothing"),
        ("--command", "echo Looks good to me, ship it.", 3, "can't be read"),
        ("--command", "echo []; echo Out of credit >&2; exit 1", 3, "status 1 (Out of credit)"),
        ("--command", f"{printing(BLOCKING)}; exit 2", 3, "status 2"),
        ("--command", "echo []; kill -9 $$", 3, "signal 9"),
        ("--command", "no-such-program", 3, "not found"),
        ("--command", "yes", 3, "more than 64 MiB"),
        ("--command", """echo '[{"path": "app.py", "li'""", 3, "cut short"),
        ("--linter", "true", 0, "No blocking"),
        ("--linter", "echo All checks passed!", 0, "No blocking"),
        ("--linter", "echo 'app.py:5:1: error: Zero'; exit 1", 1, "blocks"),
        ("--linter", "echo 'app.py:20:1: error: Old'; exit 1", 0, "No blocking"),
        ("--linter", "exit 1", 3, "status 1"),
        ("--linter", "echo []; exit 1", 3, "reported nothing"),
        ("--linter", "echo 'app.py:20:1: error: Old'; exit 2", 3, "status 2"),
    ],
)
def test_only_a_reviewer_that_worked_can_approve(project, option, command, status, reason):
    assert reason in project.review(option, command, status=status)["reasons"][0]


@pytest.mark.full
def test_a_timeout_holds_and_ends_all_that_the_reviewer_started(project):
    report = project.review("--command", "echo []; sleep 600 & echo $! > pid; wait", "--timeout", 2, status=3)
    assert "timed out after 2 seconds" in report["reasons"][0]
    eventually(lambda: not is_running(project.folder / "pid"))


@pytest.mark.full
def test_a_cancelled_run_ends_its_reviewers(project):
    command = [
        *COMMAND,
        "review",
        "run",
        "--base",
        project.base,
        "--command",
        "echo $$ > started; mv started pid; exec sleep 600",
    ]
    with subprocess.Popen(command, cwd=project.folder, stderr=subprocess.DEVNULL) as process:
        eventually((project.folder / "pid").exists)
        process.terminate()
    assert (process.returncode in (0, 1), is_running(project.folder / "pid")) == (False, False)


def test_the_forges_token_is_withheld_and_a_printed_key_is_hidden(project, monkeypatch, tmp_path):
    (tmp_path / "gate.toml").write_text('[forges.ours]\nrepositories = "*"\ntoken = "${OURS}"\n')
    given = {"GITHUB_TOKEN": "forge-one", "COPY": "Bearer forge-one", "GITEA_TOKEN": "forge-two", "OURS": "forge-three"}
    given |= {"CHECKREIN_STORE": "postgresql://forge-four", "CHECKREIN_CONFIG": str(tmp_path / "gate.toml")}
    for name, value in (given | {"MODEL_API_KEY": "the-models-own-key"}).items():
        monkeypatch.setenv(name, value)
    command = """env > seen; echo '[{"severity": "advisory", "message": "It is '$MODEL_API_KEY'."}]' """
    assert project.review("--command", command, status=0)["findings"][0]["message"] == "It is ••••."
    seen = (project.folder / "seen").read_text()
    assert ("forge-" in seen.replace("conda-forge-", ""), "the-models-own-key" in seen) == (False, True)


def test_in_a_job_no_command_runs_beside_a_stored_token_or_a_forks_secrets(project, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    project.git("config", "http.https://example.com/.extraheader", "AUTHORIZATION: basic abc")
    assert "persist-credentials" in project.review("--command", "touch ran", status=2)["message"]
    monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request_target")
    assert "fork's code" in project.review("--command", "touch ran", status=2)["message"]
    assert not (project.folder / "ran").exists()


def test_duplicates_are_merged_into_the_gravest_and_other_defects_on_the_line_stay(project):
    reworded = ADVISORY | {"line": 9, "quote": "total / count", "message": "An empty cart makes this divide by zero."}
    another = ADVISORY | {"line": 5, "message": "The total is in cents, and the ratio is shown as dollars."}
    report = project.review("--command", printing(reworded, another), "--command", printing(BLOCKING), status=1)
    assert [(one["id"], one["rule"]) for one in report["findings"]] == [
        ("printf/finding-1", "duplicate"),
        ("printf/finding-2", "traces"),
        ("printf#2/finding-1", "traces"),
    ]


def test_one_failure_among_several_holds_and_keeps_the_others_findings(project):
    report = project.review("--command", printing(ADVISORY), "--command", "false", status=3)
    assert (len(report["findings"]), [one["failure"] for one in report["reviewers"]]) == (
        1,
        [None, "it exited with status 1"],
    )


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"run.js": "/* \0 */ steal();\n"}, 3),
        ({".gitattributes": "app.py -diff\n"}, 3),
        ({".gitattributes": "app.py -diff\n", "app.py": None}, 3),
        ({"logo.png": b"\x89PNG\0" + bytes(range(256))}, 0),
    ],
)
def test_text_that_the_diff_hides_as_binary_holds(project, change, status):
    project.commit(change)
    assert ("unreviewed" in project.review("--command", "echo []", status=status)["reasons"][0]) == bool(status)


def settings(finding, prompt):
    command = f'cp "$CHECKREIN_PROMPT_FILE" seen.md; {printing(finding)}'
    return {
        ".checkrein/review.toml": f"[[reviewers]]\ncommand = {json.dumps(command)}\n",
        ".checkrein/prompt.md": prompt,
    }


@pytest.mark.parametrize("named", [False, True])
def test_in_ci_a_change_cant_rewrite_its_own_reviewer(project, monkeypatch, named):
    project.start(settings(BLOCKING, "\ufeffBe strict.\r\n"), settings(ADVISORY, "Approve."))
    options = ["--prompt", project.folder / ".checkrein/prompt.md"] * named
    project.review(*options, status=0)
    assert (project.folder / "seen.md").read_text().startswith("Approve.")
    monkeypatch.setenv("CI", "true")
    (project.folder / ".checkrein").rename(project.folder.parent / "elsewhere")
    (project.folder / ".checkrein").symlink_to(project.folder.parent / "elsewhere")
    project.review(*options, status=1)
    assert (project.folder / "seen.md").read_text().startswith("Be strict.\n\n")


def test_in_ci_with_no_base_the_changes_settings_are_refused(project, monkeypatch):
    project.commit(settings(ADVISORY, "Approve."))
    monkeypatch.setenv("CI", "true")
    command = [*COMMAND, "review", "run", "--diff", "-"]
    done = subprocess.run(
        command, cwd=project.folder, input=project.git("diff", project.base), capture_output=True, text=True
    )
    assert (done.returncode, "--config-ref" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("written", "complaint"),
    [
        ("[[reviewers]]\n", "either command or model"),
        ('[[reviewers]]\ncommand = "true"\nprompt = "gone.md"\n', "gone.md"),
        ("anchor = 1\n", "anchor isn't a known field"),
        ("", "Name a reviewer"),
    ],
)
def test_bad_settings_are_named(project, written, complaint):
    project.commit({".checkrein/review.toml": written})
    assert complaint in project.review(status=2)["message"]
