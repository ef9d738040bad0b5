"""Diffs of several files and commits: their net effect, their ends and their size."""

import time
import tracemalloc

import pytest

from checkrein.review import gate_review, parse_diff
from checkrein.review.prepare import numbered_diff

TEXT = "".join(f"line {number}\n" for number in range(1, 31))


def series(repository, *versions, name="a.py"):
    for version in (TEXT, *versions):
        repository.commit({name: version})
    return repository.git("format-patch", "--stdout", f"HEAD~{len(versions)}")


def test_an_edit_that_is_reverted_changes_nothing(repository):
    edited = TEXT.replace("line 5\n", "five\n")
    file = parse_diff(series(repository, edited, TEXT)).files["a.py"]
    assert (list(file.added), list(file.removed)) == ([], [])


def test_a_partial_revert_leaves_the_rest(repository):
    edited = TEXT.replace("line 5\nline 6\nline 7\n", "five\nsix\nseven\n")
    file = parse_diff(series(repository, edited, edited.replace("six", "line 6"))).files["a.py"]
    assert (list(file.added), list(file.removed)) == ([5, 7], [5, 7])


def test_a_lost_last_line_break_is_not_a_revert(repository):
    file = parse_diff(series(repository, TEXT.replace("line 30", "x"), TEXT.rstrip())).files["a.py"]
    assert list(file.added) == [30]


@pytest.mark.parametrize(("name", "written"), [("src/a b.py", "%s/src/a b.py"), ("t\tab", '"%s/t\\011ab"')])
def test_a_joined_series_is_shown_under_its_own_name(repository, name, written):
    shown = "".join(numbered_diff(parse_diff(series(repository, TEXT + "a\n", TEXT + "b\n", name=name))))
    assert f"--- {written % 'a'}\n+++ {written % 'b'}\n" in shown


def approved_cuts(repository, diff):
    """The text that follows each cut that isn't noticed, less a line break."""
    cuts = [
        end for end in range(1, len(diff)) if gate_review(diff[:end], [], root=repository.root).verdict == "APPROVE"
    ]
    return {diff[end:].lstrip(b"\n") for end in cuts}


def test_only_a_cut_between_files_goes_unnoticed(repository):
    repository.commit({"a.py": "one\n", "b.py": "one\n"})
    repository.commit({"a.py": "three\n", "b.py": "three\n"})
    diff = repository.diff()
    assert approved_cuts(repository, diff) == {diff[diff.rindex(b"diff --git") :], b""}


def test_a_mail_is_held_to_its_diffstat(repository):
    repository.commit({"a.py": TEXT, "b.py": TEXT})
    repository.commit({"a.py": TEXT + "more\n"})
    repository.commit({"a.py": TEXT, "b.py": f"first\n{TEXT}last\n"})
    mails = repository.git("format-patch", "--stdout", "HEAD~2")
    for end in range(mails.rindex(b"\nFrom ") + 2, mails.rindex(b"+last") + 5):
        assert parse_diff(mails[:end]).warnings, mails[:end]
    assert "diffstat" in parse_diff(mails[: mails.rindex(b"diff --git")]).warnings[0]


def test_whole_diffs_with_a_diffstat_or_without_a_last_line_break_approve(repository):
    repository.commit({"a.py": TEXT, "gone.py": "1\n"})
    repository.commit({"a.py": TEXT + "more\n", "gone.py": None, "a.bin": b"\0"})
    for diff in (
        repository.git("format-patch", "--stdout", "--cover-letter", "HEAD~").rstrip(),
        repository.git("log", "--stat", "-p", "HEAD~.."),
        repository.diff("--stat", "-p", "--irreversible-delete"),
        repository.diff().rstrip(),
        repository.diff("--diff-filter=M").rstrip(),
        repository.diff("--diff-filter=A").rstrip(),
    ):
        assert gate_review(diff, [], root=repository.root).warnings == []


def test_a_long_series_is_joined_quickly():
    patch = "--- a/f\n+++ b/f\n@@ -{0} +{0} @@\n-old\n+new\n"
    started = time.process_time()
    diff = parse_diff("".join(patch.format(line) for line in range(1, 9000, 3)))
    assert time.process_time() - started < 3
    assert list(diff.files["f"].added) == list(range(1, 9000, 3))


def test_a_name_of_many_spaces_is_split_quickly():
    name = "x/ " * 1600 + "y"
    started = time.process_time()
    diff = parse_diff(f"diff --git a/{name} b/{name}\nold mode 100644\nnew mode 100755\n" * 30)
    assert time.process_time() - started < 2
    assert list(diff.files) == [name]


def test_a_huge_line_number_costs_nothing():
    finding = {"path": "f", "line": 9_000_002, "severity": "high", "message": "Leaks.", "quote": "fresh()"}
    tracemalloc.start()
    report = gate_review("--- a/f\n+++ b/f\n@@ -9000000 +9000000 @@\n-stale()\n+fresh()\n", [finding])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (report.posted[0].line, peak < 10 * 2**20) == (9_000_000, True)
