"""What a validator's answers can and can't do to a review."""

import pytest

from checkrein.review import Citation, Validation, apply_validations
from checkrein.review.reports.data import as_json
from tests.support.changes import Change, filler

FINDING = {"id": "f", "path": "app.py", "line": 5, "severity": "blocking", "message": "Hmm."}
GUARD = Citation("app.py", 4, "if count == 0: return None")


@pytest.fixture
def change(tmp_path):
    (tmp_path / "caller.py").write_text("import app\nassert count > 0\n")
    marked = f"{filler(1, 3)}\n if count == 0: return None\n-ratio = 0\n+ratio = total / count\n{filler(6, 40)}"
    return Change(tmp_path, marked)


def validated(change, *validations, finding=FINDING, **options):
    return apply_validations(change.gate([finding], **options), validations, root=change.root)


@pytest.mark.parametrize(
    ("fields", "conclusion", "verdict", "severity", "is_posted"),
    [
        ({}, "confirmed", "REQUEST_CHANGES", "blocking", True),
        ({}, "plausible", "APPROVE", "advisory", True),
        ({}, "refuted", "APPROVE", "blocking", False),
        ({"severity": "nit"}, "confirmed", "APPROVE", "advisory", True),
        ({"severity": "spicy"}, "confirmed", "HOLD_FOR_HUMAN", "unknown", True),
        ({"severity": "spicy"}, "refuted", "APPROVE", "unknown", False),
        ({"line": 30}, "confirmed", "APPROVE", "blocking", False),
        ({"line": 7}, "confirmed", "HOLD_FOR_HUMAN", "blocking", False),
        ({"line": 7}, "refuted", "APPROVE", "blocking", False),
        ({"line": "the top"}, "refuted", "HOLD_FOR_HUMAN", "blocking", False),
    ],
)
def test_an_answer_can_lower_a_finding_and_never_raise_it(change, fields, conclusion, verdict, severity, is_posted):
    report = validated(change, Validation("f", conclusion, "Seen.", [GUARD]), finding=FINDING | fields)
    [decision] = report.decisions
    assert (report.verdict, decision.finding.severity, decision.is_posted) == (verdict, severity, is_posted)


def test_a_refutation_stays_in_the_report_with_its_reason(change):
    [finding] = as_json(validated(change, Validation("f", "refuted", "Zero returns early.", [GUARD])))["findings"]
    assert finding["reason"] == "The validator refuted it, citing app.py:4: Zero returns early."
    assert (finding["rule"], finding["validation"]["citations"][0]["quote"]) == ("refuted", GUARD.quote)


@pytest.mark.parametrize(
    ("citations", "counts"),
    [
        ([Citation("caller.py", 2, "assert count > 0")], True),
        ([Citation("./app.py", 6, "if  count==0: return None\nratio = total")], True),
        ([Citation("app.py", 5, "ratio = 0", "LEFT")], True),
        ([Citation("app.py", 5, "ratio = 0")], False),
        ([], False),
        ([GUARD._replace(line=30)], False),
        ([GUARD._replace(quote="if count is None: return")], False),
        ([GUARD._replace(quote="count")], False),
        ([GUARD._replace(quote=" ")], False),
        ([GUARD._replace(path="gone.py")], False),
        ([Citation("caller.py", -5, "import app")], False),
        ([GUARD, Citation("caller.py", 2, "assert total > 0")], False),
    ],
)
def test_a_refutation_counts_only_if_all_that_it_cites_is_in_the_code(change, citations, counts):
    report = validated(change, Validation("f", "refuted", "No.", citations))
    assert report.verdict == ("APPROVE" if counts else "REQUEST_CHANGES")
    assert ["counts for nothing" in warning for warning in report.warnings] == [True] * (not counts)


def test_answers_that_disagree_or_are_about_no_finding_change_nothing(change):
    report = validated(change, Validation("f", "plausible"), Validation("f", "confirmed"), Validation("g", "confirmed"))
    assert (report.verdict, len(report.decisions), report.validations) == ("REQUEST_CHANGES", 1, {})


def test_what_went_unreviewed_still_holds(change):
    report = validated(change, Validation("f", "refuted", "No.", [GUARD]), doubts=["A reviewer crashed."])
    assert (report.verdict, report.reasons) == ("HOLD_FOR_HUMAN", ["A reviewer crashed."])
