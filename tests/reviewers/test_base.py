"""With a base, a linter's finding is the change's if it is new, wherever it lies."""

import json
import sys

import pytest
from click.testing import CliRunner

from checkrein.cli.main import main
from checkrein.review.reports.audit import read_audit

RUFF = f"{sys.executable} -m ruff check --isolated --no-cache --select F --exclude app.py"
PRICES = (
    "import math\n\n\ndef total(price):\n    return price\n"
    "\n\n\n\n\n\n\n\ndef up(price):\n    return math.ceil(price)\n"
)
OLD_FAULT = "def report():\n    return missing\n"


def outcomes(report):
    return [(one["path"], one["line"], one["rule"]) for one in report["findings"]]


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("form", ["full", "json"])
def test_a_change_that_breaks_untouched_lines_blocks_and_the_checkout_is_left_alone(project, form, tmp_path):
    project.start({"prices.py": PRICES, "old.py": OLD_FAULT}, {"prices.py": PRICES.replace("import math\n", "")})
    project.git("status")
    before = files_in(project.folder)
    report = project.review("--linter", f"{RUFF} --output-format {form}", "--out", tmp_path / "audit", status=1)
    assert outcomes(report) == [("old.py", 2, "already_there"), ("prices.py", 14, "new")]
    assert files_in(project.folder) == before
    assert read_audit(tmp_path / "audit").report.posted[0].rule == "new"


@pytest.mark.full
def test_a_new_parameter_blocks_at_its_caller_in_another_file(project):
    caller = {"app.py": "", "cart.py": "from prices import total\n\ntotal(1)\n"}
    old = "def total(price: int) -> int:\n    return price\n"
    project.start(caller | {"prices.py": old}, caller | {"prices.py": old.replace("int)", "int, tax: int)")})
    ran = project.invoke("--linter", f"{sys.executable} -m mypy --cache-dir /dev/null .", status=1)
    assert "blocking at cart.py:3" in ran.stdout
    assert "doesn't report it on the base" in ran.stdout


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"old.py": f"x = 1\n\n\n{OLD_FAULT}"}, [("old.py", 5, "already_there")]),
        ({"old.py": None, "new.py": OLD_FAULT}, [("new.py", 2, "already_there")]),
        ({"old.py": "def report(a):\n    if a:\n        return missing\n"}, [("old.py", 3, "already_there")]),
        ({"old.py": "", "prices.py": PRICES + OLD_FAULT}, [("prices.py", 17, "already_there")]),
        ({"old.py": "def report():\n    return missing + 1\n"}, [("old.py", 2, "traces")]),
        (
            {"old.py": f"{OLD_FAULT}def other():\n    return missing\n"},
            [("old.py", 2, "already_there"), ("old.py", 4, "traces")],
        ),
    ],
    ids=["shifted", "renamed", "indented", "moved to another file", "edited", "copied"],
)
def test_an_old_finding_is_not_the_changes_unless_its_code_was_edited_or_copied(project, change, expected):
    project.start({"prices.py": PRICES, "old.py": OLD_FAULT}, change)
    assert outcomes(project.review("--linter", RUFF, status=int(expected[-1][2] == "traces"))) == expected


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("sh lint.sh", "status"),
        (f"{RUFF} {{root}}", "relative paths"),
        (f"git diff --quiet; {RUFF}", "asks git"),
    ],
)
def test_if_the_base_cant_be_linted_the_report_says_so_and_lines_decide(project, command, cause):
    project.start({"old.py": OLD_FAULT}, {"lint.sh": RUFF, "new.py": "absent\n"})
    report = project.review("--linter", command.format(root=project.folder), status=1)
    assert outcomes(report) == [("new.py", 1, "traces"), ("old.py", 2, "untouched_file")]
    assert [("couldn't lint the base" in one, cause in one) for one in report["warnings"]] == [(True, True)]


def test_the_base_gets_installed_packages_and_untracked_files_are_nobodys(project):
    project.start({".gitignore": "node_modules/\n", "old.py": OLD_FAULT})
    (project.folder / "node_modules").mkdir()
    (project.folder / "node_modules/lint").write_text(f"git rev-parse HEAD >&2 && {RUFF}")
    (project.folder / "scratch").mkdir()
    (project.folder / "scratch/notes.py").write_text("absent\n")
    report = project.review("--linter", "sh node_modules/lint", status=0)
    assert outcomes(report) == [("old.py", 2, "already_there"), ("scratch/notes.py", 1, "untouched_file")]


def test_a_linter_that_stopped_at_an_old_syntax_error_holds(project):
    assert (
        "syntax" in project.review("--linter", "echo 'app.py:20: error: Bad  [syntax]'; exit 2", status=3)["reasons"][0]
    )


@pytest.mark.parametrize(
    ("before", "status", "warning"),
    [
        ("/elsewhere/base/app.py:41:1: F811 Redefined from line 33", 0, None),
        ("app.py:41:1: F821 Undefined name `other`", 1, None),
        ("", 1, "empty"),
        ("The linter has crashed, sorry.", 0, "can't be read"),
    ],
)
def test_the_gate_takes_the_bases_findings_as_a_file(project, tmp_path, before, status, warning):
    (tmp_path / "before").write_text(before)
    options = ["--root", project.folder, "--base", project.base, "--base-findings", tmp_path / "before"]
    arguments = ["review", "gate", *map(str, options), "--findings", "-", "--block-on", "warning", "--json"]
    result = CliRunner().invoke(main, arguments, input="app.py:40:1: F811 Redefined from line 32")
    assert result.exit_code == status
    assert [warning in one for one in json.loads(result.stdout)["warnings"]] == [True] * bool(warning)


PATTERN = r"^(?P<level>\w) (?P<rule>\S+) at (?P<path>\S+) line (?P<line>\d+): (?P<message>.*)"


@pytest.mark.parametrize(
    ("command", "status"),
    [
        ("echo Checking all the files now.; echo E zero at app.py line 5: Divides.; exit 1", 1),
        ("echo W zero at app.py line 5: Divides.; exit 1", 0),
        ("echo Nothing is wrong with this.", 0),
        ("echo Something has gone wrong here.; exit 1", 3),
        ("echo W zero at app.py line 5: Divides.; exit 4", 3),
    ],
)
def test_a_pattern_describes_another_linter(project, command, status):
    report = project.review("--linter", command, "--pattern", PATTERN, status=status)
    assert [one["message"] for one in report["findings"]] == ["zero Divides."] * ("Divides.; exit 1" in command)


def test_a_linters_own_exit_statuses_can_be_named(project):
    command = "echo app.py:5:1: warning: Divides.; exit 4"
    settings = f'[[reviewers]]\ncommand = "{command}"\nlinter = true\nexit_statuses = [4]\n'
    project.commit({".checkrein/review.toml": settings})
    assert outcomes(project.review(status=0)) == [("app.py", 5, "traces")]


@pytest.mark.parametrize(
    ("pattern", "complaint"),
    [("(", "isn't a regular expression"), ("(?P<path>.*)", "named message"), (f"{PATTERN}(?P<row>)", "named row")],
)
def test_a_bad_pattern_is_named_before_anything_runs(project, pattern, complaint):
    assert complaint in project.review("--linter", "touch ran", "--pattern", pattern, status=2)["message"]
    assert not (project.folder / "ran").exists()


@pytest.mark.parametrize("start", ["cd web && ", "cd ./web/; ", "cd 'web'&&"])
def test_a_linter_that_runs_in_a_subfolder_names_files_from_there(project, start):
    base = {"web/prices.py": PRICES, "web/old.py": OLD_FAULT, "prices.py": PRICES}
    project.start(base, {"web/prices.py": PRICES.replace("import math\n", "")})
    report = project.review("--linter", start + RUFF, "--linter", "true", status=1)
    assert outcomes(report) == [("web/old.py", 2, "already_there"), ("web/prices.py", 14, "new")]
    assert report["findings"][0]["id"].startswith("python")


@pytest.mark.parametrize(
    "new", [f"import os\n{PRICES}", PRICES.removeprefix("import math\n")], ids=["added", "removed"]
)
def test_an_old_fault_of_the_whole_file_stays_old_when_another_line_comes_first(project, new):
    project.start({"prices.py": PRICES}, {"prices.py": new})
    report = project.review("--linter", RUFF.replace("--select F", "--select D100"), "--block-on", "warning", status=0)
    assert outcomes(report) == [("prices.py", 1, "already_there")]


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_backlog_of_old_findings_is_counted_and_not_listed(project, form):
    project.start({"old.py": "missing\n" * 11}, {"new.py": "absent\n"})
    shown = project.invoke("--linter", RUFF, "--format", form, status=1).stdout
    assert "11 findings are on the base too" in shown
    assert ("absent" in shown, "missing" in shown) == (True, False)


def test_a_linter_that_refuses_its_options_is_quoted_on_the_cause(project):
    assert "unexpected argument '--nope'" in project.review("--linter", f"{RUFF} --nope", status=3)["reasons"][0]
