import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.fuzz.fuzzing import approves, damaged, fuzz, gated
from tests.fuzz.samples import ADVISORY, APP, BLOCKING, DIFFS, FAULT, GIT

FRAGMENTS = [
    *("+", "-", " ", "\\", '"', "\n", "\r\n", "\t", "@@", "a/", "0", "9", "999999", "\x1b[1m", "\\377", "-- \n"),
    *("@@ -1 +1 @@\n", "@@ -0,0 +0,0 @@\n", "@@ -9999990,2 +9999990,2 @@\n", "--- a/app.py\n", "+++ /dev/null\n"),
    *("diff --git ", "rename from app.py\n", "rename to app.py\n", "deleted file mode 100644\n", "GIT binary patch\n"),
    *("Binary files ", " and ", "Submodule app.py 12..34\n", " 9 files changed\n", f"commit {'c' * 40}\n", APP),
]
FINDINGS = st.fixed_dictionaries(
    {
        "path": st.sampled_from(["app.py", "new name.py", "old name.py", "café.py", "logo.png"]),
        "line": st.integers(0, 25),
        "side": st.sampled_from(["LEFT", "RIGHT"]),
        "severity": st.just("blocking"),
        "message": st.sampled_from(["`cursor` leaks.", "Hmm."]),
    },
    optional={"start_line": st.integers(0, 25), "quote": st.sampled_from([FAULT, "first", "return cursor"])},
)


@pytest.mark.parametrize("diff", DIFFS, ids=["plain", "git", "mails", "log"])
def test_the_samples_are_understood(diff):
    assert [gated(diff, [one]).verdict for one in (ADVISORY, BLOCKING)] == ["APPROVE", "REQUEST_CHANGES"]


@fuzz
@given(
    damaged(st.sampled_from(DIFFS), FRAGMENTS) | st.binary(),
    st.lists(FINDINGS, max_size=4),
    st.sampled_from(["content", "snap", "off"]),
)
def test_any_diff_gets_a_report_with_every_finding(diff, findings, anchoring):
    report = gated(diff, findings, anchoring=anchoring)
    assert len(report.decisions) == len(findings)
    assert not (approves(report) and report.diff.warnings)


@fuzz
@given(damaged(st.sampled_from([APP, GIT]), FRAGMENTS, floods=False))
@example(APP.replace("@@ -20", "x@@ -20"))
@example(APP.replace("@@ -20,2 +20,3 @@ def main():", ""))
def test_no_added_line_is_passed_over_in_a_diff_that_is_approved(diff):
    report = gated(diff, [])
    added = [line for line in diff.split("\n") if line.startswith("+") and not line.startswith("+++ ")]
    # A file that comes twice is a series of patches, and a commit's message may quote anything.
    is_series = diff.count("app.py\n@@") > 1 or "commit c" in diff
    if approves(report) and not is_series:
        assert sum(len(file.added) for file in report.diff.files.values()) >= len(added)


@pytest.mark.parametrize("diff", DIFFS[:2], ids=["plain", "git"])
def test_a_diff_that_is_cut_anywhere_never_approves_a_fault(diff):
    assert [end for end in range(len(diff)) if approves(gated(diff[:end], [BLOCKING]))] == []
