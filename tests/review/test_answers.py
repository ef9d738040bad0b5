"""What surrounds and wraps a model's findings."""

import json

import pytest

from tests.support.changes import Change, filler

FINDING = {"path": "app.py", "line": 5, "severity": "blocking", "message": "Leaks."}
ONE = json.dumps(FINDING)


@pytest.fixture
def change(tmp_path):
    return Change(tmp_path, f"{filler(1, 4)}\n+added\n{filler(6, 40)}")


@pytest.mark.parametrize(
    "text",
    [
        f"My review.\napp.py:5: the cursor leaks.\n[{ONE}]",
        f"app.py:5:1: the cursor leaks\nFindings: [{ONE}]",
        f"app.py:5: see [{ONE}]",
        f"```javascript\n[{ONE}]\n```\nBefore, it gave:\n```json\n[]\n```",
        "app.py:5:1: error: undefined name\n[]",
        "[]\napp.py:5:1: error: undefined name",
        json.dumps({"message": "Summary.", "severity": "low", "comments": [FINDING]}),
        json.dumps({"message": "Summary.", "severity": "low", "review": {"files": [{"issues": [FINDING]}]}}),
        json.dumps({"findings": [], "comments": [FINDING]}),
        json.dumps({"findings": [], "severity": "blocking", "message": "The design is unsafe."}),
    ],
)
def test_a_blocker_is_found_wherever_it_is(change, text):
    assert change.gate(text).verdict == "REQUEST_CHANGES"


@pytest.mark.parametrize(
    "text",
    [
        "app.py:5: the cursor is never closed",
        "I found 1 problem:\napp.py:5:1: the cursor is never closed",
        "app.py:5:1: the cursor is never closed\n\nDo not merge.",
        "The bug is in app.py:5:1: the cursor is never closed",
        "- app.py:5:1: the cursor is never closed",
        "app.py:5:1: CRITICAL: the cursor is never closed",
        "app.py:5:1: F401 unused\nTraceback (most recent call last):",
        "app.py:5: the cursor is never closed\n```json\n[]\n```",
        "It always returns\n```\n[]\n```\nwhich loses every order.",
        "No issues, except that it returns:\n[]",
        "[]\nError: the reviewer was killed",
        "```js\nconst findings = [{path: 'app.py', severity: 'blocking'}]\n```\n```json\n[]\n```",
        "```yaml\n- path: app.py\n  severity: high\n```\n```json\n[]\n```",
        '{"findings": [], "error": "rate limited"}',
        '{"findings": [], "errors": [{"code": 529}]}',
        '{"findings": [], "status": "timed_out"}',
        '{"findings": [], "success": false}',
        '{"message": "Summary.", "severity": "low", "comments": [{"path": "app.py", "line": 5, "body": "Leaks."}]}',
    ],
)
def test_an_answer_that_may_hide_a_blocker_is_held(change, text):
    assert change.gate(text).verdict == "HOLD_FOR_HUMAN"


@pytest.mark.parametrize(
    "text",
    [
        "```\n[]\n```",
        "No issues found.\n\n[]",
        "I read all of it, and it is sound.\n```json\n[]\n```\nThanks!",
        '{"findings": [], "error": null, "errors": [], "status": "ok", "summary": "Fine."}',
        json.dumps(FINDING | {"severity": "nit", "related": [{"path": "app.py", "line": 9, "message": "Caller."}]}),
    ],
)
def test_an_answer_that_plainly_has_no_blocker_approves(change, text):
    assert change.gate(text).verdict == "APPROVE"


@pytest.mark.parametrize("lines", [{"start": {"line": 4}, "end": {"line": 5}}, {"start": 4, "end": 5}, [4, 5], "4-5"])
def test_a_models_location_range_keeps_its_severity(change, lines):
    report = change.gate([{"location": {"path": "app.py", "range": lines}, "severity": "high", "message": "Leaks."}])
    [decision] = report.decisions
    assert (report.verdict, decision.start_line, decision.line) == ("REQUEST_CHANGES", 4, 5)


@pytest.mark.parametrize("first", ["null", "7", "true", "[]"])
def test_a_list_is_read_whole_whatever_its_first_item(tmp_path, first):
    change = Change(tmp_path, "+added()")
    assert change.gate(f'[{first}, {{"findings": []}}]').verdict == "HOLD_FOR_HUMAN"
