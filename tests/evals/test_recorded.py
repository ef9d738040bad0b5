"""The stages that a case can record, in a replay and in an A/B."""

import json

import pytest

from tests.support.tools import ROOT

FIRST_PUSH = "--- a/app.py\n+++ b/app.py\n@@ -9,2 +9,3 @@\n total = sum(cart)\n+ratio = total / count\n done()"
THREAD = {"key": "t", "path": "app.py", "line": 10, "body": "**issue (blocking):** An empty cart crashes."}
NIT = {"id": "nit", "path": "app.py", "line": 10, "severity": "advisory", "message": "Hmm."}


def replayed(lab, verdict, findings=None, comments=None, status=0, **fields):
    given = {} if findings is None else {"findings": [{"finding": one} for one in findings]}
    lab.case(expected={"verdict": verdict, "postedCommentCount": comments}, **{"live": None} | given | fields)
    return lab.eval("replay", "corpus", status=status)["cases"][0]


def test_the_example_of_each_stage_passes(lab):
    assert lab.eval("replay", ROOT / "examples/replay", "--fail-if-skipped")["passed"] == 6


@pytest.mark.parametrize("diff", [{}, {"diff": None}])
@pytest.mark.parametrize(
    ("answer", "verdict", "comments"),
    [("confirmed", "REQUEST_CHANGES", 1), ("plausible", "APPROVE", 1), ("refuted", "APPROVE", 0)],
)
def test_a_recorded_validation_is_applied_with_or_without_a_diff(lab, diff, answer, verdict, comments):
    validation = [{"id": "zero", "verification": answer, "confidence": 0.5}]
    assert replayed(lab, verdict, comments=comments, validation=validation, **diff)["status"] == "passed"


@pytest.mark.parametrize(("quote", "verdict"), [("total = sum(cart)", "APPROVE"), ("if count:", "REQUEST_CHANGES")])
def test_recorded_citations_are_checked(lab, quote, verdict):
    answer = {"id": "zero", "verification": "refuted", "citations": [{"path": "app.py", "line": 9, "quote": quote}]}
    assert replayed(lab, verdict, validation=[answer])["verdict"] == verdict


def test_without_a_diff_a_wrong_expectation_or_an_unreadable_finding_still_fails(lab):
    assert replayed(lab, "APPROVE", diff=None, status=1)["verdict"] == "REQUEST_CHANGES"
    assert replayed(lab, "APPROVE", [NIT | {"line": "x"}], diff=None, status=1)["verdict"] == "HOLD_FOR_HUMAN"
    assert replayed(lab, "APPROVE", [], diff=None)["findings"] == []


@pytest.mark.parametrize("diff", [{}, {"diff": None}])
def test_scope_drops_only_advice_on_lines_that_were_seen(lab, diff):
    findings = [lab.finding, NIT, NIT | {"id": "fresh", "line": 11}, NIT | {"id": "file", "line": None}]
    scope = {"priorReview": True, "inScope": {"app.py": [11]}}
    case = replayed(lab, "REQUEST_CHANGES", findings, 3, scope=scope, **diff)
    assert [one["id"] for one in case["findings"] if one["rule"] == "already_seen"] == ["nit"]
    replayed(lab, "REQUEST_CHANGES", findings, 4, scope=scope | {"priorReview": False}, **diff)


@pytest.mark.parametrize(
    ("fields", "verdict"),
    [
        ({"dimensions": {"correctness": "unavailable"}}, "HOLD_FOR_HUMAN"),
        ({"dimensions": {"skillSeverity": "unavailable", "correctness": "assessed"}}, "HOLD_FOR_HUMAN"),
        ({"dimensions": {"patternTriage": "unavailable"}}, "APPROVE"),
        ({"policyConflicts": [{"policy": "Keep or erase", "detail": "Both apply."}]}, "HOLD_FOR_HUMAN"),
        ({"routerConfig": {"lensRules": [{"pattern": "*"}]}}, "APPROVE"),
    ],
)
def test_recorded_doubts_hold_an_approval_and_never_hide_a_block(lab, fields, verdict):
    assert replayed(lab, verdict, [NIT], 1, **fields)["verdict"] == verdict
    assert replayed(lab, "REQUEST_CHANGES", **fields)["verdict"] == "REQUEST_CHANGES"


@pytest.mark.parametrize(
    ("thread", "verdict"),
    [
        ({"expect": "keep"}, "REQUEST_CHANGES"),
        ({"expect": "keep", "line": None}, "REQUEST_CHANGES"),
        ({"expect": "resolve"}, "APPROVE"),
        ({"expect": "keep", "body": "**nit (non-blocking):** Rename it (blocking is too strong)."}, "APPROVE"),
    ],
)
def test_an_earlier_block_stays_until_it_is_fixed_and_is_no_new_comment(lab, thread, verdict):
    live = {"rereview": {"priorDiff": FIRST_PUSH, "priorThreads": [THREAD | thread]}}
    assert replayed(lab, verdict, [], 0, live=live)["verdict"] == verdict


def test_the_verdict_comment_is_an_approval_with_advice_and_a_label_can_override_a_severity(lab):
    softened = [{"finding": lab.finding, "labelOverride": "suggestion (non-blocking, documentation)"}]
    lab.case(findings=softened, expected={"verdict": "COMMENT"})
    assert lab.eval("replay", "corpus")["passed"] == 1
    assert "COMMENT needs" in replayed(lab, "COMMENT", [], status=1)["reasons"][0]


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"validation": [{"id": "typo", "verification": "refuted"}]}, "validation names typo"),
        ({"validation": [{"id": "zero", "verification": "maybe"}]}, "verification"),
        ({"dimensions": {"correctness": "lost"}}, "dimensions"),
        ({"live": {"mustCatchSpecs": [{"key": "k", "path": "app.py"}]}}, "needs a mechanism"),
        ({"live": {"rereview": {"priorThreads": [THREAD | {"expect": "keep"}] * 2}}}, "one key"),
        ({"commit": "--help"}, "commit"),
    ],
)
def test_a_broken_record_is_named(lab, fields, complaint):
    lab.case(**fields)
    assert complaint in lab.eval("replay", "corpus", status=2)["message"]


def test_a_live_reviewer_is_shown_the_earlier_threads_and_must_say_which_were_fixed(lab, model):
    threads = [THREAD | {"expect": "resolve", "authorReply": "Callers check it."}]
    live = {"rereview": {"priorDiff": FIRST_PUSH, "priorThreads": threads}}
    lab.case(expected={"verdict": "APPROVE"}, live=live, routerConfig={"a": 1})
    model.reply = lambda asked: {
        "findings": [],
        "earlier": [{"id": "t", "status": "gone" if "Callers check it." in asked else "stands"}],
    }
    stubborn = lab.arm("a", {"findings": [], "earlier": [{"id": "t", "status": "stands"}]})
    [case] = lab.ab(stubborn, lab.arm("b", model="local", base_url=model.url), "--repeats", 1)["cases"]
    seen = [(case[role]["verdicts"], case[role]["noise"]) for role in ("baseline", "candidate")]
    assert seen == [(["REQUEST_CHANGES"], 1), (["APPROVE"], 0)]


def test_live_an_open_thread_and_advice_outside_the_scope_are_no_noise(lab):
    rereview = {"priorDiff": FIRST_PUSH, "priorThreads": [THREAD | {"expect": "keep"}]}
    scope = {"priorReview": True, "inScope": {}}
    lab.case(expected={"verdict": "REQUEST_CHANGES"}, live={"rereview": rereview}, scope=scope)
    arm = lab.arm("a", {"findings": [NIT | {"line": 11}], "earlier": [{"id": "t", "status": "stands"}]})
    ran = lab.ab(arm, arm, "--repeats", 1)["cases"][0]["candidate"]
    assert (ran["verdicts"], ran["noise"]) == (["REQUEST_CHANGES"], 0)


def test_an_arm_can_have_a_validator(lab):
    lab.case(expected={"verdict": "APPROVE"}, live={})
    doubting = {"command": f"echo '{json.dumps({'conclusion': 'plausible'})}'"}
    report = lab.ab(lab.arm("a", [lab.finding]), lab.arm("b", [lab.finding], validator=doubting), "--repeats", 1)
    assert (report["identical_arms"], report["figures"]["false_blocks"]["difference"]["value"]) == (False, -1)
