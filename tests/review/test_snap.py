import pytest

from checkrein.review import gate_review
from tests.support.changes import Change, filler


@pytest.fixture
def change(tmp_path):
    """Adds 10 and 16; purely removes old 29, between new 30 and 31; replaces old 40 with new 41."""
    parts = [filler(1, 9), "+a", filler(11, 15), "+b", filler(17, 30), "-gone", filler(31, 40), "-old", "+new"]
    return Change(tmp_path, "\n".join([*parts, filler(42, 80)]))


def test_off_keeps_exactly_the_changed_lines(change):
    for side, changed in (("RIGHT", [10, 16, 30, 31, 41]), ("LEFT", [29, 40])):
        assert [line for line in range(1, 90) if change.place(line, "off", side=side)[1]] == changed


@pytest.mark.parametrize(
    ("line", "fields", "expected"),
    [
        (7, {}, ("near_miss", 10)),
        (6, {}, ("untouched", None)),
        (13, {}, ("near_miss", 10)),
        (14, {}, ("near_miss", 16)),
        (34, {}, ("near_miss", 31)),
        (45, {}, ("untouched", None)),
        (32, {"side": "LEFT"}, ("near_miss", -29)),
        (10, {"side": "LEFT"}, ("untouched", None)),
        (12, {"start_line": 2}, ("traces", 12)),
        (8, {"start_line": 1}, ("near_miss", 10)),
        (28, {"start_line": 19}, ("near_miss", 16)),
        (28, {"start_line": 20}, ("near_miss", 30)),
        (999_999_999, {"start_line": 90}, ("untouched", None)),
    ],
)
def test_near_misses(change, line, fields, expected):
    assert change.place(line, "snap", **fields) == expected


@pytest.mark.parametrize("anchoring", ["snap", "content"])
def test_a_line_past_the_end_moves_as_far_as_the_diffs_overhead(tmp_path, anchoring):
    short = Change(tmp_path, " one\n-two\n+2\n three")  # Four header lines, a hunk header and a removed line.
    assert short.place(8, anchoring) == ("overflow", 2)
    assert short.place(9, anchoring)[1] is None
    assert short.place(40, anchoring, start_line=7) == ("overflow", 2)
    assert short.place(8, anchoring, side="LEFT")[1] is None


def test_a_real_line_below_a_short_hunk_is_untouched_code(tmp_path):
    assert Change(tmp_path, " one\n-two\n+2\n" + filler(3, 20), context=1).place(8, "snap") == ("untouched", None)


def test_the_files_end_is_known_from_the_root_from_git_or_from_a_new_file(repository):
    repository.commit({"old.py": "1\n2\n3\n"})
    repository.commit({"old.py": "1\nX\n3\n", "new.py": "1\n2\n3\n"})
    diff = repository.diff()
    findings = [{"path": path, "line": 8, "severity": "high", "message": "x"} for path in ("old.py", "new.py")]

    def outcomes(root):
        return [one.outcome for one in gate_review(diff, findings, root=root, anchoring="snap").decisions]

    assert outcomes(None) == ["set_aside", "moved"]
    assert outcomes(repository.root) == ["moved", "moved"]
    (repository.root / "old.py").write_text("another version\n" * 50)
    assert outcomes(repository.root) == ["moved", "moved"]


@pytest.mark.parametrize("context", [0, 3])
def test_a_removal_at_either_end_has_one_neighbour(tmp_path, context):
    change = Change(tmp_path, "-first\n" + filler(1, 9) + "\n-last", context)
    assert [line for line in range(1, 12) if change.place(line, "off")[1]] == [1, 9]
