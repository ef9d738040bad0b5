"""Files that the base leaves out of a review."""

import json

import pytest
from click.testing import CliRunner

from checkrein.cli.main import main

SEEING = 'cat - "$CHECKREIN_PROMPT_FILE" > seen; echo []'
RULES = [
    {".gitattributes": "*.lock binary linguist-generated\n"},
    {"deps/.gitattributes": "*.lock linguist-generated=true\n"},
    {".checkrein/review.toml": '\ufeffexclude = ["*.lock"]\r\n'},
]
FINDING = json.dumps({"path": "deps/uv.lock", "line": 1, "severity": "blocking", "message": "Old."})


def gate(project, *change):
    arguments = ["review", "gate", "--root", str(project.folder), *map(str, change), "--findings", "-"]
    return CliRunner().invoke(main, arguments, input=FINDING)


@pytest.mark.parametrize("rule", RULES)
def test_an_excluded_file_is_shown_to_nobody_holds_nothing_and_is_named(project, rule, tmp_path):
    project.start(rule, {"deps/uv.lock": "pinned = 2\n"})
    assert project.review("--command", SEEING, status=0)["excluded"] == ["deps/uv.lock"]
    seen = (project.folder / "seen").read_text()
    assert ("pinned" in seen, "+ratio" in seen, "deps/uv.lock (left out" in seen) == (False, True, True)
    (tmp_path / "diff").write_text(project.git("diff", project.base))
    for change in (("--base", project.base), ("--diff", tmp_path / "diff")):
        result = gate(project, *change)
        assert (result.exit_code, "Left out, as excluded or generated: deps/uv.lock." in result.stdout) == (0, True)


@pytest.mark.parametrize("rule", RULES[1:])
def test_a_change_cant_exclude_its_own_files(project, rule, tmp_path):
    project.start({}, rule | {"deps/uv.lock": "pinned = 2\n"})
    assert project.review("--command", SEEING, status=0)["excluded"] == []
    (tmp_path / "diff").write_text(project.git("diff", project.base))
    assert (gate(project, "--base", project.base).exit_code, gate(project, "--diff", tmp_path / "diff").exit_code) == (
        1,
        1,
    )


def test_a_file_renamed_into_an_excluded_folder_is_still_reviewed(project):
    project.start({"auth.py": "check()\n" * 9}, {"auth.py": None, "vendor/auth.py": "check()\n" * 8, "vendor/b": "b"})
    assert project.review("--command", SEEING, "--exclude", "./vendor/", status=0)["excluded"] == ["vendor/b"]


def test_when_everything_is_excluded_only_linters_run(project):
    options = ("--command", "touch asked", "--linter", "touch linted", "--exclude", "*")
    assert project.review(*options, status=0)["excluded"] == ["app.py"]
    assert [(project.folder / name).exists() for name in ("asked", "linted")] == [False, True]
