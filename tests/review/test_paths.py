import subprocess

import pytest

from checkrein.review import gate_review


def blocker(path, line=1):
    return {"path": path, "line": line, "severity": "blocking", "message": "Leaks."}


def outcomes(diff, paths, **options):
    report = gate_review(diff, [blocker(path) for path in paths], **options)
    return [(one.finding.path, one.rule) for one in report.decisions]


@pytest.fixture
def namesakes(repository):
    repository.commit({"u.py": "top\n", "app/u.py": "old\n", "lib/u.py": "other\n"})
    repository.commit({"app/u.py": "new\n"})
    return repository


def test_a_relative_diff_is_matched_by_content(namesakes):
    assert outcomes(namesakes.diff("--relative=app"), ["lib/u.py", "app/u.py"], root=namesakes.root) == [
        ("lib/u.py", "untouched_file"),
        ("app/u.py", "traces"),
    ]


def test_a_namesake_that_content_cannot_tell_apart_is_doubt(namesakes):
    (namesakes.root / "app/u.py").write_text("edited since\n")
    assert outcomes(namesakes.diff("--relative=app"), ["app/u.py"], root=namesakes.root) == [("app/u.py", "ambiguous")]


def test_a_models_path_from_a_subfolder_means_the_changed_file(namesakes):
    options = {"root": namesakes.root, "working_folder": namesakes.root / "app"}
    assert outcomes(namesakes.diff(), ["u.py"], **options) == [("app/u.py", "traces")]


@pytest.mark.parametrize("copy", ["{outside}/u.py", "../u.py", "backup/u.py", "app/u.py.orig"])
def test_a_comparison_with_a_copy_is_about_the_new_file(namesakes, tmp_path, copy):
    copy = copy.format(outside=tmp_path)
    (namesakes.root / copy).parent.mkdir(exist_ok=True)
    (namesakes.root / copy).write_text("old\n")
    diff = subprocess.run(["diff", "-u", copy, "app/u.py"], cwd=namesakes.root, capture_output=True).stdout
    assert outcomes(diff, ["app/u.py"], root=namesakes.root) == [("app/u.py", "traces")]


def test_a_comparison_with_an_outside_copy_needs_no_checkout():
    diff = "--- /tmp/db.py\n+++ app/db.py\n@@ -1 +1 @@\n-a\n+b\n"
    assert outcomes(diff, ["app/db.py"]) == [("app/db.py", "traces")]


@pytest.mark.parametrize("path", ["/\ud800/u2.py", "\ud800/u2.py"])
def test_a_path_that_cannot_be_encoded_is_unknown(namesakes, path):
    options = {"root": namesakes.root, "working_folder": namesakes.root}
    assert outcomes(namesakes.diff(), [path], **options) == [(path, "unknown_path")]


@pytest.mark.parametrize("anchoring", ["content", "snap", "off"])
@pytest.mark.parametrize("files", [{".gitattributes": "*.py -diff\n", "a.py": "2\n"}, {"a.py": "2 # \0\n"}])
def test_a_blocker_on_a_line_of_a_file_that_git_calls_binary_is_doubt(repository, files, anchoring):
    repository.commit({"a.py": "1\n"})
    repository.commit(files)
    for findings in ([blocker("a.py")], "a.py:1:1: error: leaks"):
        report = gate_review(repository.diff(), findings, root=repository.root, anchoring=anchoring)
        assert (report.verdict, "binary" in report.reasons[0]) == ("HOLD_FOR_HUMAN", True)
