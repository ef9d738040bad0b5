"""Cases from a repository's history."""

import json
from pathlib import Path

import pytest

from tests.support.repository import Repository

FIRST = "def total(cart):\n    return sum(cart)\n"
BUGGY = FIRST + "\n\ndef mean(cart):\n    count = len(cart) - 1\n    ratio = total(cart) // count\n    return ratio\n"
HEADER = "import math\n\n\n"
FINDING = {"path": "cart.py", "line": 6, "severity": "blocking", "message": "Off by one."}


def commit(project, message, files):
    project.commit(files)
    project.git("commit", "--quiet", "--amend", "-m", message)
    return project.head


@pytest.fixture
def project(tmp_path):
    project = Repository(tmp_path / "project")
    project.first = commit(project, "Start", {"cart.py": FIRST, "lib/untouched.py": "RATE = 2\n"})
    project.culprit = commit(project, "Add a mean\n\nFor the report.", {"cart.py": BUGGY})
    project.moved = commit(project, "Add a prefix", {"cart.py": None, "shop.py": HEADER + BUGGY})
    mended = {"shop.py": HEADER + BUGGY.replace(" - 1", ""), "tests/test_shop.py": "assert mean([1]) == 1\n"}
    project.fix = commit(project, "Fix the count", mended | {"CHANGELOG.md": "The count was wrong.\n"})
    return project


def build(lab, project, *arguments, status=0):
    return lab.eval("build", "corpus", *arguments, "--repository", project.folder, status=status)


def only_case():
    [path] = Path("corpus").glob("*.json")
    return json.loads(path.read_text())


def places(case):
    return [(one["path"], one["lineStart"], one["lineEnd"]) for one in case["live"]["mustCatchSpecs"]]


def recalls(lab, baseline, candidate, *options):
    recall = lab.ab(baseline, candidate, "--repeats", 1, *options)["figures"]["recall"]
    return recall["baseline"]["value"], recall["candidate"]["value"]


def test_a_fix_leads_through_a_rename_to_the_change_that_brought_the_bug_in(lab, project):
    assert [one["fix"] for one in build(lab, project, f"{project.first}..HEAD")["fixes"]] == [project.fix]
    case = only_case()
    assert (case["commit"], places(case)) == (project.culprit, [("cart.py", 6, 6)])
    assert case["live"]["prContext"] == {"title": "Add a mean", "description": "For the report."}
    vague = [FINDING | {"line": 8}, FINDING | {"line": None}, FINDING | {"severity": "advisory"}]
    sees_the_tree = "set -e; grep -q RATE lib/untouched.py; [ ! -e .git ]; [ ! -e shop.py ]; "
    assert recalls(lab, lab.arm("a", vague), lab.arm("b", [FINDING], sees_the_tree)) == (0, 1)
    assert project.git("status", "--porcelain") == ""
    assert "only for eval ab" in lab.eval("replay", "corpus", status=2)["cases"][0]["reasons"][0]


def test_a_reversed_fix_gives_nothing_away(lab, project):
    build(lab, project, "HEAD", "--method", "reversed")
    case = only_case()
    assert (case["commit"], places(case)) == (project.moved, [("shop.py", 9, 9)])
    assert "+    count = len(cart) - 1" in case["diff"]
    assert not any(word in case["diff"] + str(case["live"]["prContext"]) for word in ("test_shop", "CHANGELOG", "Fix"))


def test_a_fix_that_only_adds_a_guard_is_reversed_and_one_of_documents_is_skipped(lab, project):
    text = (project.folder / "shop.py").read_text().replace("    ratio =", "    assert count\n    ratio =")
    guard = commit(project, "Guard", {"shop.py": text})
    typo = commit(project, "Fix a typo", {"CHANGELOG.md": "Mended.\n"})
    fixes = build(lab, project, guard, typo, project.first)["fixes"]
    assert ([one["status"] for one in fixes], places(only_case())) == (
        ["written", "skipped", "skipped"],
        [("shop.py", 9, 10)],
    )
    assert "no parent" in fixes[2]["reasons"][0]
    assert "--max-lines" in build(lab, project, project.fix, "--max-lines", 1, status=1)["fixes"][0]["reasons"][0]


def test_two_bugs_of_one_commit_share_a_case_and_building_again_changes_nothing(lab, project):
    commit(project, "fix: rounding", {"shop.py": (project.folder / "shop.py").read_text().replace("//", "/")})
    for statuses in (["written", "added"], ["exists", "exists"]):
        assert [one["status"] for one in build(lab, project, f"{project.first}..")["fixes"]] == statuses
        assert places(only_case()) == [("cart.py", 6, 6), ("cart.py", 7, 7)]


def test_an_arbiter_is_told_what_the_fix_said_and_can_overrule_the_place(lab, project, model):
    build(lab, project, "HEAD")
    model.reply = lambda asked: {"same": "Fix the count" in asked and "Off by one" in asked}
    arms = lab.arm("a", [FINDING | {"message": "Rename this."}]), lab.arm("b", [FINDING])
    assert recalls(lab, *arms, "--arbiter", lab.arm("referee", model="local", base_url=model.url)) == (0, 1)


def test_a_case_that_only_names_a_commit_gets_its_diff_and_tree_from_the_clone(lab, project):
    findings = [FINDING | {"id": "zero"}, FINDING | {"path": "lib/untouched.py", "line": 1}]
    lab.case(diff=None, commit=project.culprit[:12], findings=[{"finding": one} for one in findings])
    assert "--repository" in lab.eval("replay", "corpus", status=2)["message"]
    [case] = lab.eval("replay", "corpus", "--repository", project.folder)["cases"]
    assert [one["rule"] for one in case["findings"]] == ["traces", "untouched_file"]


@pytest.mark.parametrize(("fix", "complaint"), [("nowhere", "no commit named"), ("HEAD~3..HEAD~1", "--grep")])
def test_a_fix_that_is_not_there_is_named(lab, project, fix, complaint):
    assert complaint in build(lab, project, fix, status=2)["message"]
