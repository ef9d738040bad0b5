import subprocess
import sys

import pytest

from checkrein.review.reports import for_tools
from tests.support.changes import Change, filler


@pytest.fixture
def change(tmp_path):
    return Change(tmp_path, f"{filler(1, 4)}\n+added\n{filler(6, 40)}")


def ruff(root, form, rules="F401"):
    options = ["--isolated", "--no-cache", f"--select={rules}", f"--output-format={form}"]
    return subprocess.run([sys.executable, "-m", "ruff", "check", *options], cwd=root, capture_output=True).stdout


@pytest.mark.parametrize("form", ["concise", "full", "pylint", "rdjson", "sarif", "json", "json-lines"])
def test_a_syntax_error_blocks_in_each_of_ruffs_formats(tmp_path, form):
    change = Change(tmp_path, f"{filler(1, 4)}\n+def broken(:\n+    pass")
    report = change.gate(ruff(tmp_path, form))
    assert (report.verdict, report.warnings, report.posted[0].line) == ("REQUEST_CHANGES", [], 5)


@pytest.mark.parametrize("form", ["json", "json-lines"])
def test_ruffs_json_is_filtered_by_its_rows(tmp_path, form):
    report = Change(tmp_path, " import os\n+import sys").gate(ruff(tmp_path, form))
    assert [(one.line, one.rule) for one in report.decisions] == [(1, "untouched"), (2, "traces")]


def test_two_linters_outputs_may_be_joined_and_the_source_they_show_is_not_read(tmp_path):
    change = Change(tmp_path, ' import os\n+x = {"severity": "high", "at": "app.py:9:1: error: no"}')
    mypy = b"app.py:2: error: Need a type  [var-annotated]\nFound 1 error in 1 file (checked 1 source file)\n"
    report = change.gate(ruff(tmp_path, "full") + mypy)
    assert [(one.line, one.finding.severity) for one in report.decisions] == [(1, "advisory"), (2, "blocking")]
    assert report.warnings == []


@pytest.mark.parametrize(
    "text",
    [
        "************* Module app\napp.py:5:0: C0114: No docstring\n\n-----\nYour code has been rated at 9.00/10",
        "app.py: In function 'main':\napp.py:5:9: warning: unused [-Wunused]\n    5 |  int x;\n      |      ^",
        "app.py:5:1: E501 line too long\nthis = {'is': a long line}\n^\n1     E501 line too long",
        "app.py:5:5: F824 `global cart` is unused: name is never assigned in scope\n1     F824 `global cart`",
        "app.py:5:1: F401 unused\nFound 1 error.\nNo fixes available (1 hidden fix can be enabled).",
    ],
)
def test_summaries_and_source_are_not_doubt(change, text):
    report = change.gate(text)
    assert (report.verdict, len(report.decisions)) == ("APPROVE", 1)


def diagnostic(**fields):
    return {"message": "Leaks.", "location": {"path": "app.py", "range": {"start": {"line": 5}}}} | fields


def sarif(lines=(5,), tool=None, **fields):
    locations = [
        {"physicalLocation": {"artifactLocation": {"uri": "app.py"}, "region": {"startLine": line}}} for line in lines
    ]
    return {"runs": [{"tool": tool, "results": [{"message": {"text": "Leaks."}, "locations": locations} | fields]}]}


TOOL = {
    "driver": {"rules": [{"id": "style", "defaultConfiguration": {"level": "note"}}]},
    "extensions": [{"name": "pack", "rules": [{"id": "leak", "defaultConfiguration": {"level": "error"}}]}],
}


@pytest.mark.parametrize(
    ("report", "verdict"),
    [
        (sarif(tool=TOOL, ruleId="leak"), "REQUEST_CHANGES"),
        (sarif(tool=TOOL, ruleId="leak", ruleIndex=0), "REQUEST_CHANGES"),
        (sarif(tool=TOOL, rule={"index": 0, "toolComponent": {"index": 0}}), "REQUEST_CHANGES"),
        (sarif(tool=TOOL, ruleIndex=0), "APPROVE"),
        (sarif(lines=(30, 5), level="error"), "REQUEST_CHANGES"),
        (sarif(level="critical"), "HOLD_FOR_HUMAN"),
        ({"severity": "ERROR", "diagnostics": [diagnostic(severity="UNKNOWN_SEVERITY")]}, "REQUEST_CHANGES"),
        ({"severity": "ERROR", "diagnostics": [diagnostic(severity="INFO")]}, "APPROVE"),
        ({"diagnostics": [diagnostic(severity="SPICY")]}, "HOLD_FOR_HUMAN"),
        ({"diagnostics": [diagnostic(severity=7)]}, "HOLD_FOR_HUMAN"),
        (diagnostic(severity="ERROR"), "REQUEST_CHANGES"),
        (diagnostic(), "APPROVE"),
    ],
)
def test_the_level_of_a_result(change, report, verdict):
    assert change.gate(report).verdict == verdict


@pytest.mark.parametrize(
    "form", ["full", "concise", "grouped", "pylint", "github", "gitlab", "rdjson", "sarif", "json", "json-lines"]
)
def test_in_each_of_ruffs_formats_an_undefined_name_blocks_and_an_unused_import_does_not(tmp_path, form):
    report = Change(tmp_path, "+import os\n+print(absent)").gate(ruff(tmp_path, form, "F"))
    assert [(one.line, one.finding.severity) for one in report.posted] == [(1, "advisory"), (2, "blocking")]
    assert report.warnings == []


@pytest.mark.parametrize(
    "text",
    [
        "<?xml version='1.0'?><checkstyle><file name='app.py'>",
        "<?xml version='1.0'?><testsuites/>",
        "<?xml version='1.0'?><!DOCTYPE a [<!ENTITY b 'c'>]><checkstyle/>",
        "<checkstyle/>\nSegmentation fault",
    ],
)
def test_xml_that_isnt_a_whole_checkstyle_report_holds(change, text):
    assert change.gate(text).verdict == "HOLD_FOR_HUMAN"


def test_every_sarif_result_has_a_file_and_a_line(change):
    findings = [{"severity": "high", "message": "No tests."}, {"path": "app.py", "severity": "low", "message": "Long."}]
    results = for_tools.sarif(change.gate(findings))["runs"][0]["results"]
    place = {"artifactLocation": {"uri": "app.py"}, "region": {"startLine": 5, "endLine": 5}}
    assert [one["locations"] for one in results] == [[{"physicalLocation": place}]] * 2
    assert results[0]["message"]["text"] == "About the whole change: No tests."
