"""What becomes of earlier findings when a change is reviewed again."""

import difflib

import pytest
from msgspec.structs import replace

from checkrein.review import Finding, gate_review, parse_diff
from checkrein.review.rereview import fingerprints
from checkrein.review.rereview.fingerprints import Fingerprints
from checkrein.review.rereview.history import EarlierFinding, ReviewHistory, parse_history
from checkrein.review.rereview.reports import apply_history

BASE = "".join(f"value_{number} = compute({number})\n" for number in range(1, 61))
FIRST = BASE.replace("value_5 = compute(5)", "ratio = total / count").replace("value_6 = compute(6)", "file = open(p)")
FIXED = FIRST.replace("total / count", "total / max(count, 1)")
ELSEWHERE = FIRST.replace("value_40 = compute(40)", "log(ratio)")

DIVISION = Finding("division", "app.py", 5, severity="blocking", message="This divides by zero for an empty cart.")
LEAK = Finding("leak", "app.py", 6, severity="advisory", message="The handle is never closed afterwards.")
LINT = DIVISION._replace(id="lint", message="F821 Undefined name `total`", from_linter=True, reviewer="ruff")


def diff_of(new, old=BASE, path="app.py"):
    return "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), f"a/{path}", f"b/{path}"))


def after(*findings, **fields):
    diff = parse_diff(diff_of(FIRST))
    earlier = [replace(EarlierFinding.of(one, diff), **fields) for one in findings]
    history = ReviewHistory(findings=earlier, seen=frozenset(Fingerprints(diff).seen_keys()))
    return parse_history(history.to_json().decode())


def review(history, new, *findings, doubts=(), **run):
    """The verdict, each finding's rule if the history decided it, and each earlier finding's status."""
    diff = new if new.startswith(("---", "diff ")) else diff_of(new)
    report, earlier = apply_history(gate_review(diff, list(findings), anchoring="off", doubts=doubts), history, **run)
    rules = [
        one.rule if one.rule in ("dismissed", "already_seen", "still_open") else "posted" for one in report.decisions
    ]
    return report.verdict, rules, [one.status for one in earlier]


BLOCKED = "REQUEST_CHANGES", ["still_open"], ["open"]
LIFTED = "APPROVE", [], ["fixed"]


def test_silence_lifts_a_block_only_if_its_file_has_changed():
    assert review(after(DIVISION), FIRST) == BLOCKED
    assert review(after(DIVISION), diff_of(FIRST) + diff_of("b\n", "a\n", "other.py")) == BLOCKED
    assert review(after(DIVISION), FIXED) == LIFTED
    assert review(after(DIVISION), ELSEWHERE) == LIFTED


def test_a_rebase_alone_changes_nothing():
    rebased = diff_of("import os\n" * 9 + FIRST.replace("(50)", "(0)"), "import os\n" * 9 + BASE.replace("(50)", "(0)"))
    assert review(after(DIVISION), rebased, LEAK._replace(line=15)) == (
        "REQUEST_CHANGES",
        ["already_seen", "still_open"],
        ["open"],
    )


def test_the_silence_of_a_reviewer_that_failed_lifts_nothing():
    assert review(after(DIVISION), FIXED, doubts=["It timed out."]) == BLOCKED


def test_a_linters_finding_is_fixed_when_that_linter_finishes_without_it():
    assert review(after(LINT), FIRST) == LIFTED
    assert review(after(LINT), FIRST, finished=["ruff"], doubts=["The model timed out."])[1:] == ([], ["fixed"])
    assert review(after(LINT), FIRST, finished=["model"]) == BLOCKED
    assert review(after(LINT), FIXED, finished=["model"], doubts=["ruff crashed."]) == BLOCKED


def test_a_linters_finding_on_an_untouched_line_stays_while_it_is_reported_without_a_base():
    far = LINT._replace(line=50)
    report, _ = apply_history(gate_review(diff_of(FIXED), [far]), after(far), finished=["ruff"])
    assert (report.verdict, report.earlier_answers) == ("REQUEST_CHANGES", {"lint": "stands"})
    assert review(after(far), FIXED, finished=["ruff"]) == LIFTED


def test_a_linter_whose_command_was_edited_takes_over_its_findings():
    report = gate_review(diff_of(FIRST), [LINT._replace(reviewer="uv run ruff")])
    _, earlier = apply_history(report, after(LINT), finished=["uv run ruff"])
    assert review(ReviewHistory(findings=earlier), FIRST, finished=["uv run ruff"]) == LIFTED


def test_a_reviewer_may_say_whether_a_finding_stands_but_cant_lift_a_block_from_the_same_code():
    assert review(after(DIVISION), FIXED, answers={"division": "stands"}) == BLOCKED
    assert review(after(DIVISION), FIRST, answers={"division": "gone"}) == BLOCKED
    in_another_file = diff_of(FIRST) + diff_of("b\n", "a\n", "other.py")
    assert review(after(DIVISION), in_another_file, answers={"division": "gone"}) == LIFTED
    assert review(after(LEAK), FIRST, answers={"leak": "gone"}) == LIFTED


def test_a_refutation_lifts_a_block_from_the_same_code():
    assert review(after(DIVISION), FIRST, answers={"division": "refuted"}) == ("APPROVE", [], ["refuted"])
    assert review(after(DIVISION), FIRST, answers={"division": "plausible"}) == ("APPROVE", [], ["open"])


def test_calling_a_blocker_advisory_lifts_it_only_if_the_file_has_changed():
    milder = DIVISION._replace(severity="advisory")
    assert review(after(DIVISION), FIRST, milder) == ("REQUEST_CHANGES", ["posted", "still_open"], ["open"])
    assert review(after(DIVISION), ELSEWHERE, milder) == ("APPROVE", ["posted"], ["open"])


def test_a_fault_that_outlives_an_edit_of_its_line_is_the_same_finding():
    edited = FIRST.replace("total / count", "total // count")
    assert review(after(DIVISION), edited, DIVISION) == ("REQUEST_CHANGES", ["posted"], ["open"])


def test_advice_stays_open_until_its_own_line_changes():
    assert review(after(LEAK), FIXED)[2] == ["open"]
    assert review(after(LEAK), FIRST.replace("open(p)", "stack.enter_context(open(p))"))[2] == ["fixed"]


@pytest.mark.parametrize(
    "again",
    [
        DIVISION,
        DIVISION._replace(message="Nothing guards the denominator."),
        DIVISION._replace(start_line=5, line=6, message="Nothing guards the denominator."),
        DIVISION._replace(line=6, message="An empty cart crashes the checkout page here."),
        DIVISION._replace(line=None, message="For an empty cart the module divides by zero."),
    ],
)
def test_a_dismissed_finding_isnt_posted_again_however_it_is_worded(again):
    assert review(after(DIVISION, dismissed_by="ada"), FIRST, again) == ("APPROVE", ["dismissed"], ["dismissed"])


def test_a_dismissal_doesnt_hide_another_fault():
    other = DIVISION._replace(line=6, message="The path comes from the request, unchecked.")
    assert review(after(DIVISION, dismissed_by="ada"), FIRST, other)[:2] == ("REQUEST_CHANGES", ["posted"])
    assert review(after(LEAK, dismissed_by="ada"), FIRST, other)[:2] == ("REQUEST_CHANGES", ["posted"])
    assert review(after(DIVISION, dismissed_by="ada"), FIRST, LINT)[:2] == ("REQUEST_CHANGES", ["posted"])


WORDY = DIVISION._replace(
    message="When the cart is empty, count is zero, so computing the ratio of the total raises ZeroDivisionError, "
    "and the checkout request fails with a 500. Return early for an empty cart."
)
CARD = DIVISION._replace(
    message="The ratio is written to a shared log together with the customer's card number on every checkout "
    "request, which leaks payment data to anyone who can read the logs."
)


@pytest.mark.parametrize(
    ("dismissed", "code", "line", "status"),
    [
        (WORDY, FIXED, 40, "fixed"),
        (WORDY, FIRST, 7, "dismissed"),
        (WORDY._replace(line=None), FIRST, 40, "dismissed"),
        (WORDY._replace(start_line=1, line=9), FIRST, 3, "dismissed"),
    ],
    ids=["fixed and resolved", "beside it", "about the file", "inside its range"],
)
def test_a_dismissal_doesnt_hide_a_new_fault_that_shares_a_few_words(dismissed, code, line, status):
    pushed = code.replace(f"value_{line} = compute({line})", "log(ratio, card)")
    outcome = review(after(dismissed, dismissed_by="ada"), pushed, CARD._replace(line=line))
    assert outcome == ("REQUEST_CHANGES", ["posted"], [status])


def test_a_dismissal_outlives_an_edit_of_its_line():
    again = DIVISION._replace(message="An empty cart makes the count zero, and this division then crashes the request.")
    edited = FIRST.replace("total / count", "total // count")
    assert review(after(WORDY, dismissed_by="ada"), edited, again) == ("APPROVE", ["dismissed"], ["dismissed"])


def test_a_reworded_blocker_isnt_taken_for_a_dismissed_one_on_its_line():
    rounding = DIVISION._replace(id="rounding", message="The total is a float, so money is rounded wrongly.")
    history = after(DIVISION, rounding)
    history.findings[0] = replace(history.findings[0], dismissed_by="ada")
    outcome = review(history, ELSEWHERE, rounding._replace(message="Use Decimal for money."))
    assert outcome == ("REQUEST_CHANGES", ["posted"], ["dismissed", "open"])
    outcome = review(history, ELSEWHERE, DIVISION._replace(message="An empty list crashes it."))
    assert outcome == ("APPROVE", ["dismissed"], ["dismissed", "fixed"])


def test_a_dismissal_follows_its_line_into_a_renamed_file():
    renamed = diff_of(FIRST, "", "shop.py").replace("a/shop.py", "/dev/null")
    reworded = DIVISION._replace(path="shop.py", message="Nothing guards the denominator.")
    assert review(after(DIVISION, dismissed_by="ada"), renamed, reworded)[:2] == ("APPROVE", ["dismissed"])


ADDED_AS_SHOP = diff_of(FIRST, "", "shop.py").replace("a/shop.py", "/dev/null")
RENAMES = {
    "seen by git": "diff --git a/app.py b/shop.py\nrename from app.py\nrename to shop.py\n"
    + diff_of(FIRST).replace("b/app.py", "b/shop.py"),
    "shown as a deletion": diff_of("").replace("b/app.py", "/dev/null") + ADDED_AS_SHOP,
}


@pytest.mark.parametrize("diff", RENAMES.values(), ids=RENAMES)
def test_earlier_findings_move_with_a_renamed_file(diff):
    reported = [
        DIVISION._replace(path="shop.py", message="Nothing guards the denominator."),
        LEAK._replace(path="shop.py"),
    ]
    history = after(DIVISION, dismissed_by="ada")
    history.findings.extend(after(LEAK).findings)
    report, earlier = apply_history(gate_review(diff, reported, anchoring="off"), history)
    assert report.verdict == "APPROVE"
    assert [(one.path, one.line, one.status) for one in earlier] == [
        ("shop.py", 5, "dismissed"),
        ("shop.py", 6, "open"),
    ]
    later = review(ReviewHistory(findings=earlier), diff, reported[0])
    assert later == ("APPROVE", ["dismissed"], ["dismissed", "open"])


def test_a_block_that_is_carried_over_a_rename_is_on_its_line_in_the_new_file():
    report, _ = apply_history(gate_review(RENAMES["seen by git"], []), after(DIVISION))
    assert [(one.finding.path, one.line, one.rule) for one in report.posted] == [("shop.py", 5, "still_open")]


def test_a_thread_resolved_after_its_fix_is_fixed_and_the_fault_blocks_if_it_returns():
    assert review(after(DIVISION, dismissed_by="ada"), FIXED) == LIFTED
    returned = review(after(DIVISION, dismissed_by="ada", status="fixed"), FIRST, DIVISION)
    assert returned == ("REQUEST_CHANGES", ["posted"], ["fixed"])


def test_a_thread_that_is_reopened_blocks_again():
    assert review(after(DIVISION, status="dismissed"), FIRST) == BLOCKED


def test_new_advice_is_posted_only_on_code_that_no_review_saw():
    findings = LEAK._replace(line=5), LEAK, DIVISION._replace(line=6)
    assert review(after(), FIXED, *findings)[1] == ["posted", "already_seen", "posted"]
    about_all = LEAK._replace(line=None), LEAK._replace(path=None, line=None)
    assert review(after(), FIRST, *about_all)[1] == ["already_seen"] * 2
    assert review(after(), FIXED, *about_all)[1] == ["posted"] * 2


def test_a_second_copy_of_a_line_is_new_code():
    copied = FIRST.replace("value_40 = compute(40)", "file = open(p)")
    assert review(after(), copied, LEAK._replace(line=40))[1] == ["posted"]


def test_what_was_seen_of_a_huge_change_is_kept_by_file(monkeypatch):
    monkeypatch.setattr(fingerprints, "MOST_SEEN_KEYS", 4)
    assert len(after().seen) == 2
    assert [review(after(), new, LEAK)[1] for new in (FIRST, FIXED)] == [["already_seen"], ["posted"]]
