"""Real linters' and agents' output, with their exit statuses, as `review run` receives it."""

import subprocess

import pytest

from checkrein.review import gate_review
from checkrein.review.checkout import Checkout
from checkrein.reviewers.config import ReviewConfig, Reviewer
from checkrein.reviewers.panel import Panel
from tests.support.recordings import FOLDER, recordings, replaying

DIFF = (FOLDER / "project.diff").read_bytes()
LINTERS, AGENTS = recordings("linters"), recordings("agents")
# The lines that block, and those that don't.
EXPECTED = {
    "actionlint": (".github/workflows/ci.yml", [5, 6], []),
    "bandit": ("app.py", [], [9]),
    "biome": ("app.js", [5], []),
    "clippy": ("src/main.rs", [5], [1]),
    "eslint": ("app.js", [5], [4]),
    "flake8": ("app.py", [5], [1]),
    "go": ("main.go", [5], []),
    "golangci": ("main.go", [5], []),
    "mypy": ("app.py", [5], []),
    "oxlint": ("app.js", [5], [4]),
    "pylint": ("app.py", [5], [1, 1, 4, 8, 9]),
    "pyright": ("app.py", [5], []),
    "semgrep": ("app.py", [9], []),
    "shellcheck": ("run.sh", [5], [3, 4, 5]),
    "tsc": ("app.ts", [2, 5], []),
    "zizmor": (".github/workflows/ci.yml", [6], [3, 5]),
}


def named(runs, *words, without=()):
    return [name for name in runs if all(word in name for word in words) and not any(word in name for word in without)]


@pytest.fixture(scope="module")
def review(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    diff = DIFF.replace(b"/gobad/", b"/")  # Go's tools were run in their module's folder.
    subprocess.run(["git", "apply"], input=diff, cwd=root, check=True)

    def run(recorded, **settings):
        config = ReviewConfig(reviewers=[Reviewer(command=replaying(recorded), **settings)])
        return Panel(config, [None]).review(diff, Checkout(root))

    return run


@pytest.mark.parametrize("name", named(LINTERS, without=("clean", "failed")))
def test_a_linters_findings_have_the_same_place_and_level_in_every_format(review, name):
    report = review(LINTERS[name], linter=True).report
    path, blocking, advisory = EXPECTED[name.split()[0]]
    found = sorted((one.finding.severity, one.start_line or one.line) for one in report.posted)
    assert found == [("advisory", line) for line in advisory] + [("blocking", line) for line in blocking]
    assert {(one.finding.path, one.finding.from_linter) for one in report.decisions} == {(path, True)}
    assert report.warnings == []


@pytest.mark.parametrize("name", named(LINTERS, "clean"))
def test_a_clean_run_approves(review, name):
    report = review(LINTERS[name], linter=True).report
    assert (report.verdict, report.decisions) == ("APPROVE", [])


@pytest.mark.parametrize("name", named(LINTERS, "failed"))
def test_a_linter_that_failed_holds(review, name):
    assert review(LINTERS[name], linter=True).report.verdict == "HOLD_FOR_HUMAN"
    assert gate_review(DIFF, LINTERS[name]["stdout"]).verdict == "HOLD_FOR_HUMAN"


@pytest.mark.parametrize("name", ["clippy json", "clippy human", "golangci json", "eslint stylish"])
def test_both_of_a_linters_streams_may_be_piped_to_the_gate(name):
    report = gate_review(DIFF.replace(b"/gobad/", b"/"), LINTERS[name]["stderr"] + LINTERS[name]["stdout"])
    assert (report.verdict, report.warnings) == ("REQUEST_CHANGES", [])


def test_linters_text_may_be_joined():
    names = ["eslint stylish", "tsc default", "shellcheck tty", "flake8 default", "actionlint default"]
    report = gate_review(DIFF, "".join(LINTERS[name]["stdout"] for name in names))
    assert (len(report.posted), report.warnings) == (12, [])


@pytest.mark.parametrize("name", named(AGENTS, without=("failed",)))
def test_an_agents_answer_is_taken_out_of_its_envelope(review, name):
    for report in (review(AGENTS[name]).report, gate_review(DIFF, AGENTS[name]["stdout"])):
        found = [(one.finding.path, one.line, one.finding.severity) for one in report.posted]
        assert found == [("app.py", 5, "blocking")] + [("app.py", 1, "advisory")] * ("review" in name)
        assert report.warnings == []


@pytest.mark.parametrize(("name", "cost"), [("claude json", 0.006), ("codex json", None), ("gemini json", None)])
def test_what_an_agent_used_is_reported(review, name, cost):
    spent = review(AGENTS[name]).spent
    assert (spent.input_tokens, spent.output_tokens, spent.cost) == (1000, 100, cost)


@pytest.mark.parametrize("name", named(AGENTS, "failed"))
def test_an_agent_that_failed_holds_with_its_own_reason(review, name):
    for report in (review(AGENTS[name]).report, gate_review(DIFF, AGENTS[name]["stdout"] or AGENTS[name]["stderr"])):
        assert (report.verdict, "no credit" in report.reasons[0]) == ("HOLD_FOR_HUMAN", True)


@pytest.mark.parametrize("name", ["claude stream-json", "codex json", "gemini stream-json"])
def test_an_agents_events_hold_unless_they_reach_the_result(name):
    whole = AGENTS[name]["stdout"].replace("blocking", "advisory").strip()
    assert gate_review(DIFF, whole).verdict == "APPROVE"
    for end in (whole.rindex("\n"), -20):
        assert gate_review(DIFF, whole[:end]).verdict == "HOLD_FOR_HUMAN"
