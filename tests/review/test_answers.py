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


SLIPPED = [
    '[{"path": "app.py", "line": 5, "severity": "nit", "message": "Use \\d, it\'s [0-9].",},]',
    "[{'path': 'app.py', 'line': 5, 'severity': 'nit', 'message': \"Use \\d, it's [0-9].\"}]",
    "Findings: {'findings': [{'path': 'app.py', 'line': 5, 'severity': 'nit', 'message': 'Use \\d, it\\'s [0-9].'}]}",
    '```json\n[{"path": "app.py", line: 5, // here\n"severity": "nit", "message": "Use \\d, it\'s [0-9]."}]\n```',
]


@pytest.mark.parametrize("text", SLIPPED)
def test_slips_in_json_are_repaired_but_a_cut_is_not(change, text):
    report = change.gate(text)
    assert (report.verdict, [one.finding.message for one in report.posted]) == ("APPROVE", ["Use \\d, it's [0-9]."])
    cuts = range(1, max(map(text.rfind, "]}")) + 1)
    assert [text[:end] for end in cuts if change.gate(text[:end]).verdict == "APPROVE"] == []


def test_a_repair_that_would_lose_a_finding_holds(change):
    joined = f"[{ONE[:-1]}, {ONE[1:].replace('blocking', 'nit')},]"
    assert change.gate(joined).verdict == "HOLD_FOR_HUMAN"


@pytest.mark.parametrize(
    ("priority", "title", "verdict"),
    [(0, "Close it", "REQUEST_CHANGES"), (None, "[P1] Close it", "REQUEST_CHANGES"), (2, "[P2] Close it", "APPROVE")],
)
def test_codexs_review_findings_keep_their_place_and_priority(change, priority, title, verdict):
    place = {"absolute_file_path": str(change.root / "app.py"), "line_range": {"start": 4, "end": 5}}
    finding = {"title": title, "body": "It leaks.", "priority": priority, "code_location": place}
    report = change.gate({"findings": [finding], "overall_correctness": "patch is incorrect"})
    [one] = report.decisions
    assert (report.verdict, one.finding.path, one.start_line, one.line) == (verdict, "app.py", 4, 5)
    assert one.finding.message == "Close it\n\nIt leaks."


def test_codex_calling_the_patch_incorrect_without_a_finding_holds(change):
    assert change.gate({"findings": [], "overall_correctness": "patch is incorrect"}).verdict == "HOLD_FOR_HUMAN"


OLD = {"severity": "error", "message": "Leaks."}


@pytest.mark.parametrize(
    ("document", "rule"),
    [
        ([{"file": "app.py", "issues": [OLD | {"line": 30}]}], "untouched"),
        ({"path": "app.py", "findings": [OLD | {"line": 30}]}, "untouched"),
        ([{"path": "app.py", "start": {"line": 30}, "end": {"line": 31}, "extra": OLD}], "untouched"),
        ([OLD | {"source_file": "app.py", "at": 30}], "unreadable"),
        ([OLD | {"line": 30}], "unreadable"),
        ([OLD | {"location": {"uri": "app.py"}}], "unreadable"),
        ({"diagnostics": [OLD | {"file": "app.py", "line": 30}]}, "unreadable"),
        (
            "<?xml version='1.0'?><checkstyle><file><error line='30' message='Leaks.'/></file></checkstyle>",
            "unreadable",
        ),
        ("::error line=30::Leaks.", "unreadable"),
    ],
)
def test_a_finding_with_a_place_never_becomes_one_about_the_whole_change(change, document, rule):
    assert [one.rule for one in change.gate(document, anchoring="off").decisions] == [rule]
