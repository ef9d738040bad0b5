import json

import pytest

from checkrein.review import gate_review
from tests.support.changes import Change, filler
from tests.support.site import refused

FINDING = {"path": "app.py", "line": 5, "severity": "blocking", "message": "Use ```x``` here: [1] {2}."}
ONE = json.dumps(FINDING)


@pytest.fixture
def change(tmp_path):
    (tmp_path / "other.py").write_text("untouched\n")
    return Change(tmp_path, f"{filler(1, 4)}\n+added\n{filler(6, 40)}")


@pytest.mark.parametrize(
    "text",
    [
        f"[{ONE}]",
        ONE,
        f'{{"findings": [{ONE}], "summary": null}}',
        f"\ufeff\r\n{ONE}\r\n\r\n",
        f"Here is my review [see below]:\n\n```json\n{json.dumps([FINDING], indent=2)}\n```\nThanks!",
        f'app.py:5: is wrong.\n```python\n{{"a": 1}}\n```\n```\n[{ONE}]\n```',
        f"Findings: [{ONE}]",
        f"```json\n[]\n```\nWait, there is one:\n```json\n[{ONE}]\n```",
        f"[]\nOn second thoughts: [{ONE}]",
    ],
)
def test_the_wrappings_of_models(change, text):
    report = change.gate(text.encode())
    assert (report.verdict, report.warnings) == ("REQUEST_CHANGES", [])
    assert [(one.line, one.finding.message) for one in report.decisions] == [(5, FINDING["message"])]


@pytest.mark.parametrize(
    "fields",
    [
        {"line": "5"},
        {"line": 5.0},
        {"line": "L4-L5"},
        {"line": "5 – 4"},
        {"line": [4, 5]},
        {"line": 4, "end_line": 5},
        {"line": None, "path": "app.py:5"},
        {"path": None, "file": "app.py", "id": None, "quote": None, "side": None, "confidence": 0.9},
        {"severity": " Critical"},
        {"severity": "issue (blocking)"},
        {"path": "./app.py", "side": "right"},
        {"path": "b/app.py"},
        {"path": ".\\app.py"},
        {"path": "C:\\work\\repository\\app.py"},
        {
            "path": None,
            "line": None,
            "message": None,
            "model_authored_prose": "x",
            "anchor": {"type": "line", "path": "app.py", "line": 5},
        },
    ],
)
def test_the_fields_of_models(change, fields):
    report = change.gate([FINDING | fields])
    [decision] = report.decisions
    assert (report.verdict, decision.outcome, decision.finding.path, decision.line) == (
        "REQUEST_CHANGES",
        "kept",
        "app.py",
        5,
    )


@pytest.mark.parametrize(
    ("fields", "rule", "verdict"),
    [
        ({"line": None}, "whole_file", "REQUEST_CHANGES"),
        ({"path": None}, "whole_change", "REQUEST_CHANGES"),
        ({"anchor": {"type": "pr"}}, "whole_change", "REQUEST_CHANGES"),
        ({"severity": "non-blocking"}, "traces", "APPROVE"),
        ({"line": 30}, "untouched", "APPROVE"),
        ({"path": "other.py", "line": None}, "untouched_file", "APPROVE"),
        ({"line": 7}, "ambiguous", "HOLD_FOR_HUMAN"),
        ({"line": 7, "severity": "nit"}, "ambiguous", "APPROVE"),
        ({"path": "missing.py"}, "unknown_path", "HOLD_FOR_HUMAN"),
        ({"path": "missing.py", "severity": "nit"}, "unknown_path", "APPROVE"),
        ({"path": "nul\0.py"}, "unknown_path", "HOLD_FOR_HUMAN"),
        ({"severity": "spicy"}, "traces", "HOLD_FOR_HUMAN"),
        ({"severity": None}, "traces", "HOLD_FOR_HUMAN"),
        ({"line": "the top"}, "unreadable", "HOLD_FOR_HUMAN"),
        ({"line": -5}, "unreadable", "HOLD_FOR_HUMAN"),
        ({"line": True}, "unreadable", "HOLD_FOR_HUMAN"),
        ({"side": "middle"}, "unreadable", "HOLD_FOR_HUMAN"),
    ],
)
def test_the_verdict(change, fields, rule, verdict):
    report = change.gate([FINDING | fields])
    assert (report.decisions[0].rule, report.verdict) == (rule, verdict)


def test_a_surviving_blocker_outweighs_doubt_and_every_finding_is_reported(change):
    report = change.gate(f"{ONE}\n{{broken\n{ONE}".replace("{broken", '{"broken'))
    assert report.verdict == "REQUEST_CHANGES"
    assert [one.rule for one in report.decisions] == ["traces", "unreadable", "traces"]
    assert len({one.finding.id for one in report.decisions}) == 3


NIT = json.dumps(FINDING | {"severity": "nit"})


@pytest.mark.parametrize(
    "text",
    [
        "Looks good to me!",
        "null",
        "{}",
        "[null]",
        '["a remark"]',
        '{"findings": null}',
        '{"error": {"message": "overloaded"}}',
        f"[{NIT}, {ONE[:30]}",
        f"{NIT}\n{{",
        f"{NIT}\n{ONE[10:]}",
        f"{NIT}\nError: the reviewer was killed",
        "[" * 100_000,
        "Found 3 errors.",
        'Traceback (most recent call last):\n  File "x.py", line 3',
        "2030-01-01 12:30:45: connection refused",
        '{"runs": [{"results": null}]}',
        '{"runs": [{"results": [], "invocations": [{"executionSuccessful": false}]}]}',
        '{"diagnostics": [{"location": 3}]}',
    ],
    ids=lambda text: text[-30:],
)
def test_what_cannot_be_read_is_never_approved(change, text):
    assert change.gate(text).verdict == "HOLD_FOR_HUMAN"


@pytest.mark.parametrize("text", ["[]", '{"findings": []}', "None.\n```json\n[]\n```", "All checks passed!"])
def test_no_findings_approves(change, text):
    assert change.gate(text).verdict == "APPROVE"


@pytest.mark.parametrize("text", [b"", b" \r\n", b"\xef\xbb\xbf"])
def test_an_empty_file_is_bad_input(change, text):
    with refused("invalid", "empty"):
        change.gate(text)


def test_a_blocking_finding_against_an_empty_diff_is_doubt(change):
    assert gate_review("", [], root=change.root).verdict == "APPROVE"
    assert gate_review("", [FINDING], root=change.root).verdict == "HOLD_FOR_HUMAN"


def test_absolute_and_old_names_lead_to_the_file(repository):
    text = "".join(f"line {number}\n" for number in range(20))
    repository.commit({"old.py": text, "b/app.py": "1\n", "app.py": "1\n"})
    repository.commit({"old.py": None, "src/new.py": text + "more\n", "app.py": "2\n"})
    paths = {"old.py": "src/new.py", f"{repository.root}/src/new.py": "src/new.py", "b/app.py": "b/app.py"}
    report = gate_review(repository.diff("-M"), [FINDING | {"path": path} for path in paths], root=repository.root)
    assert [one.finding.path for one in report.decisions] == list(paths.values())


def test_a_diff_made_in_a_subfolder_still_matches(repository):
    repository.commit({"src/app.py": "1\n"})
    repository.commit({"src/app.py": "2\n"})
    finding = FINDING | {"path": "src/app.py", "line": 1}
    assert gate_review(repository.diff("--relative=src"), [finding], root=repository.root).verdict == "REQUEST_CHANGES"


def test_nothing_outside_the_root_is_read(tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    change = Change(root, f"+added\n{filler(2, 20)}\n only_in_the_file()")
    (root / "app.py").rename(tmp_path / "outside.py")
    (root / "app.py").symlink_to(tmp_path / "outside.py")
    assert change.place(1, quote="only_in_the_file()") == ("traces", 1)
    for path in ("../outside.py", str(tmp_path / "outside.py")):
        assert change.place(1, path=path) == ("unknown_path", None)
