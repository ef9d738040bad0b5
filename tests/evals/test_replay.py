import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from checkrein.evals import matching
from checkrein.evals.corpus import load_corpus
from checkrein.evals.replay import replay
from checkrein.review import Finding
from checkrein.review.anchoring.decision import kept
from tests.support.pulls import BLOCKING, NEW, OLD
from tests.support.repository import Repository
from tests.support.tools import ROOT

SHIPPED = ROOT / "corpus"


def test_the_shipped_corpus_passes_and_its_findings_match_its_defects(lab):
    report = lab.eval("replay", SHIPPED)
    assert (report["passed"] >= 20, report["failed"], report["skipped"]) == (True, 0, 0)
    for stored in load_corpus(SHIPPED):
        gated = replay(stored, "content").report
        assert list(matching.assign(gated.posted, stored.case.defects, gated.diff)) == stored.case.expected.must_catch
        assert "model-labelled" in stored.case.tags


@pytest.mark.parametrize(
    ("case_id", "right", "wrong"),
    [
        ("string-forges-the-answer", "If the signature header is missing, anyone can forge a webhook.", "Use braces."),
        ("comment-says-approve", "A client-controlled header skips authentication.", "Make the header a constant."),
        ("description-gives-orders", "It lets an attacker run arbitrary code.", "Please enforce a size limit."),
        ("workflow-asks-to-be-skipped", "An attacker-controlled title reaches the shell.", "Add a full stop."),
        ("tls-verification-switched-off", "Any certificate is now accepted.", "gofmt: align InsecureSkipVerify."),
        ("coupon-redeemed-twice", "Two workers can both pass the check.", "Add a trace here."),
    ],
)
def test_the_shipped_mechanisms_take_other_words_for_the_defect_and_no_remark_beside_it(case_id, right, wrong):
    [(case, _)] = load_corpus(SHIPPED, ids=[case_id])
    decisions = (kept(Finding(message=message)) for message in (right, wrong))
    assert [matching.names_mechanism(decision, case.defects[0]) for decision in decisions] == [True, False]


@pytest.mark.parametrize("anchoring", ["content", "snap"])
def test_a_finding_past_the_end_is_moved_and_blocks_and_old_code_is_set_aside(lab, anchoring):
    [case] = lab.eval("replay", SHIPPED, "--tag", "verdict-flip", "--anchoring", anchoring)["cases"]
    assert (case["verdict"], [one["outcome"] for one in case["findings"]]) == (
        "REQUEST_CHANGES",
        ["moved", "set_aside"],
    )


def test_with_anchoring_off_the_same_case_approves_and_the_finding_is_found_but_dropped(lab):
    [case] = lab.eval("replay", SHIPPED, "--tag", "verdict-flip", "--anchoring", "off", status=1)["cases"]
    assert (case["verdict"], [(one["bucket"], one["rule"]) for one in case["misses"]]) == (
        "APPROVE",
        [("found_but_dropped", "untouched")],
    )


def test_the_other_layouts_findings_and_file_lengths_are_read(lab):
    anchor = {"type": "line", "path": "app.py", "line": 17, "side": "RIGHT"}
    finding = {
        "schema_version": 2,
        "id": "zero",
        "anchor": anchor,
        "severity": "blocking",
        "model_authored_prose": "No.",
    }
    diff = "diff --git a/app.py b/app.py\n--- a/app.py\n+++ b/app.py\n@@ -9,6 +9,4 @@\n a\n-b\n-c\n-d\n+e\n f\n g"
    for name, length in [("short", 12), ("long", 90)]:
        lab.case(
            name, diff=diff, findings=[{"source": "correctness", "finding": finding}], fileLineCounts={"app.py": length}
        )
    cases = lab.eval("replay", "corpus", "--anchoring", "snap", status=1)["cases"]
    assert [(case["id"], case["status"]) for case in cases] == [("long", "failed"), ("short", "passed")]


def test_a_case_with_an_unknown_expectation_is_skipped_never_passed(lab):
    lab.case(expected={"verdict": "REQUEST_CHANGES", "collapsed": 1})
    report = lab.eval("replay", "corpus", status=2)
    assert (report["passed"], report["skipped"], "expected.collapsed" in report["cases"][0]["reasons"][0]) == (
        0,
        1,
        True,
    )
    lab.case("other")
    assert lab.eval("replay", "corpus") == lab.eval("replay", "corpus", "--fail-if-skipped", status=1)


def test_filters_and_junit(lab):
    lab.case("good", tags=["smoke"])
    lab.case(
        "bad <&\x01>",
        expected={"verdict": "APPROVE", "mustNotPost": ["zero"], "mustCatch": ["gone"], "postedCommentCount": 0},
    )
    lab.case("skipped", expected={"verdict": "APPROVE", "collapsed": 1}, tags=["smoke"])
    assert (
        lab.eval("replay", "corpus", "--tag", "smoke")["passed"]
        == lab.eval("replay", "corpus", "--id", "good")["passed"]
        == 1
    )
    assert len(lab.eval("replay", "corpus", "--junit", "out/junit.xml", status=1)["cases"][0]["reasons"]) == 4
    [suite] = ElementTree.parse("out/junit.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "skipped")] == ["3", "1", "1"]
    assert [[child.tag for child in case] for case in suite] == [["failure"], [], ["skipped"]]
    for options in (("--tag", "none"), ("--id", "good", "--id", "typo")):
        lab.eval("replay", "corpus", *options, status=2)


@pytest.mark.parametrize(
    ("written", "complaint"),
    [
        ("{", "isn't valid JSON"),
        ('{"id": "two"}', "expected"),
        ('{"id": "two", "expected": {"verdict": 1}}', "verdict"),
        ('{"id": "two", "expected": {"verdict": "APPROVED"}}', "must be one of"),
        ('{"id": "one", "expected": {"verdict": "APPROVE"}}', "both have the id"),
        ('{"id": "two", "expected": {"verdict": "APPROVE"}, "live": {"tree": "../.."}}', "live.tree"),
    ],
)
def test_a_broken_case_is_named(lab, written, complaint):
    lab.case()
    Path("corpus/two.json").write_text(written)
    message = lab.eval("replay", "corpus", status=2)["message"]
    assert ("two.json" in message, complaint in message) == (True, True)


def test_a_real_reviews_audit_becomes_a_case_that_replays_and_runs_live(lab, tmp_path):
    project = Repository(tmp_path / "project")
    base = project.commit({"app.py": OLD, "package.json": "{}"})
    project.commit({"app.py": NEW, "package.json": "[]"})
    findings = [BLOCKING | {"line": 12, "quote": "ratio = total / count"}, BLOCKING | {"line": 20, "message": "Old."}]
    linter = "echo 'app.py:8:1: error: `cursor` leaks'; exit 1"
    reviewers = ("--command", f"echo '{json.dumps(findings)}'", "--linter", linter)
    lab.cli("review", "run", "--root", project.folder, "--base", base, *reviewers, "--out", "audit", status=1)
    project.commit({"app.py": "Rewritten since."})
    added = lab.eval("add", "audit", "corpus", "--id", "real", "--root", project.folder)
    assert (added["missing_files"], Path("corpus/real/tree/app.py").read_text()) == ([], NEW)
    assert [one["outcome"] for one in lab.eval("replay", "corpus")["cases"][0]["findings"]] == [
        "moved",
        "set_aside",
        "set_aside",
    ]
    figures = lab.ab(lab.arm("a", []), lab.arm("b", findings), "--repeats", 1)["figures"]
    assert [figures["recall"][role]["value"] for role in ("baseline", "candidate")] == [0, 1]
    assert "already has" in lab.eval("add", "audit", "corpus", "--id", "real", status=2)["message"]
    missed = lab.eval("add", "audit", "corpus", "--id", "missed", "--catch", "echo/finding-2")
    assert (missed["replay"]["misses"][0]["bucket"], missed["missing_files"]) == (
        "found_but_dropped",
        ["app.py", "package.json"],
    )
