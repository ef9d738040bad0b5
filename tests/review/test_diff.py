import random
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from checkrein.review import gate_review, parse_diff

NAMES = [
    "a.py",
    "b/b.py",
    "a/b/c",
    "my dir/my file.py",
    "plan b/x.py",
    "café.py",
    "日本/語.txt",
    'q"x',
    "t\tab",
    "back\\slash",
    "new\nline",
    "end ",
]
AWKWARD = [
    b"",
    b" ",
    b"-- a/x",
    b"++ b/x",
    b"@@ -1 +1 @@",
    b"diff --git a/x b/x",
    b"\\ No newline",
    b"\x0c",
    b"caf\xe9",
    b"a\rb",
    b"\xe2\x80\xa8",
    b"- ",
    b"\x1b[31m",
]
STYLES = [
    ["diff"],
    ["diff", "-U0"],
    ["diff", "-U10", "--no-prefix"],
    ["diff", "--src-prefix=old/tree/", "--dst-prefix=new/", "--binary"],
    ["-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=true", "diff", "--stat", "-p"],
]


def random_lines(rng, count):
    return [rng.choice(AWKWARD) if rng.random() < 0.3 else b"line %d" % rng.randrange(10**6) for _ in range(count)]


def edited(rng, content):
    lines = content.split(b"\n")
    for _ in range(rng.randint(1, 4)):
        start = rng.randint(0, len(lines))
        lines[start : start + rng.randint(0, 3)] = random_lines(rng, rng.randint(0, 3))
    return b"\n".join(lines)


def next_version(rng, files):
    changes = {}
    for name in NAMES:
        roll, content = rng.random(), files.get(name)
        if content is None and roll < 0.7:
            ending = rng.choice([b"\n", b"\r\n"])
            changes[name] = ending.join(random_lines(rng, rng.randint(0, 40))) + rng.choice([ending, b""])
        elif content is not None and roll < 0.8:
            changes[name] = None if roll < 0.1 else edited(rng, content)
    return changes


def lines_of(content):
    return (content or b"").removesuffix(b"\n").split(b"\n") if content else []


def assert_turns_old_into_new(diff, old, new):
    assert diff.warnings == []
    assert set(diff.files) >= {name for name in NAMES if old.get(name) != new.get(name)}
    for name, file in diff.files.items():
        before, after = lines_of(old.get(file.old_path or name)), lines_of(new.get(name))
        stayed = [line for line in range(1, len(before) + 1) if line not in file.removed]
        assert [file.place_of_old(line) for line in stayed] == [
            n for n in range(1, len(after) + 1) if n not in file.added
        ]
        assert all(before[line - 1] == after[file.place_of_old(line) - 1] for line in stayed)
        for place, row in zip(file.rows, file.row_texts, strict=True):
            assert not place or row[1:] == (after[place - 1] if place > 0 else before[-place - 1])
        assert file.line_count in (None, len(after))


@pytest.mark.parametrize("seed", range(12))
def test_whatever_git_writes_is_read_as_git_means_it(repository, seed):
    rng = random.Random(seed)
    versions = [{}]
    for _ in range(4):
        changes = next_version(rng, versions[-1])
        repository.commit(changes, "Subject\n\n--- a/quoted\n+++ b/quoted\n@@ -1 +1 @@\n-x")
        versions.append(versions[-1] | changes)
    counted = repository.diff("--numstat", "-z", "--no-renames").decode().split("\0")[:-1]
    counts = {name: (int(plus), int(minus)) for plus, minus, name in (row.split("\t", 2) for row in counted)}
    for style in STYLES:
        diff = parse_diff(repository.git(*style, "--no-renames", "HEAD~", "HEAD"))
        assert_turns_old_into_new(diff, versions[3], versions[4])
        assert {name: (len(file.added), len(file.removed)) for name, file in diff.files.items()} == counts
    for series in (["format-patch", "--stdout"], ["log", "-p"], ["log", "-p", "--reverse", "-U0"]):
        assert_turns_old_into_new(
            parse_diff(repository.git(*series, "--no-renames", "HEAD~3..")), versions[1], versions[4]
        )


def summary(diff):
    parsed = parse_diff(diff)
    assert parsed.warnings == []
    return {name: (file.old_path, list(file.added), list(file.removed)) for name, file in parsed.files.items()}


@pytest.mark.parametrize("options", [[], ["--no-prefix"], ["--binary"], ["--submodule=log"]])
def test_renames_modes_binaries_links_and_submodules(repository, options):
    text = "".join(f"line {number}\n" for number in range(20))
    repository.commit({"o ld": text.upper(), "é": text, "run me": "x\n", "a.bin": b"\0a", "link": "1\n2\n"})
    (repository.root / "run me").chmod(0o755)
    (repository.root / "link").unlink()
    (repository.root / "link").symlink_to("a.bin")
    type(repository)(repository.root / "lib").commit()
    renamed = {"o ld": None, "n ew": text.upper(), "é": None, "ü": text.replace("line 1\n", "one\n")}
    repository.commit(renamed | {"a.bin": b"\0b", "empty file": ""})
    assert summary(repository.diff("-M", *options)) == {
        "n ew": ("o ld", [], []),
        "ü": ("é", [2], [2]),
        "link": (None, [1], [1, 2]),
        "lib": (None, [] if "--submodule=log" in options else [1], []),
        **dict.fromkeys(["run me", "a.bin", "empty file"], (None, [], [])),
    }


def test_plain_diff_u(tmp_path):
    for name, content in {"old/src/a b.c": "1\n2\n", "new/src/a b.c": "1\nX\n", "new/fresh": "1\n"}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)

    def diff(*arguments):
        return subprocess.run(["diff", *arguments], cwd=tmp_path, capture_output=True).stdout

    assert summary(diff("-ruN", "old", "new")) == {"src/a b.c": (None, [2], [2]), "fresh": (None, [1], [])}
    assert "diff -N" in parse_diff(diff("-ru", "old", "new")).warnings[0]
    assert "context diff" in parse_diff(diff("-rcN", "old", "new")).warnings[0]


def test_a_diff_that_was_saved_or_pasted_reads_the_same(repository):
    repository.commit({"a.py": "1\n\n3\n"})
    repository.commit({"a.py": "1\n\nX\n"})
    diff = repository.diff()
    for variant in (
        b"\xef\xbb\xbf" + diff,
        diff.replace(b"\n", b"\r\n"),
        diff.replace(b"\n \n", b"\n\n"),
    ):
        assert summary(variant) == {"a.py": (None, [3], [3])}


def test_what_cannot_be_understood_is_named_and_never_approved(repository):
    repository.commit({"a.py": "1\n2\n3\n"})
    repository.git("branch", "other")
    repository.commit({"a.py": "1\n two\n3\n"})
    plain = repository.diff()
    cases = {
        "colour": repository.diff("--color"),
        "unified form": repository.diff("--word-diff"),
        "not a diff": b"<html>404</html>",
        "UTF-16": plain.decode().encode("utf-16"),
        "more lines": plain + b"+extra\n",
        "no file header": plain[plain.index(b"@@") :],
    }
    repository.git("checkout", "-q", "other")
    repository.commit({"a.py": "1\nzwei\n3\n"})
    cases["twice"] = plain + repository.diff()
    repository.git("merge", "main", check=False)
    cases["combined"] = plain.replace(b"a.py", b"b.py") + repository.git("diff")
    for cause, diff in cases.items():
        report = gate_review(diff, [])
        assert (report.verdict, cause in report.warnings[0]) == ("HOLD_FOR_HUMAN", True), report.warnings


def test_a_diff_cut_anywhere_is_never_approved(repository):
    repository.commit({"a.py": "1\n2\n3\n"})
    repository.commit({"a.py": "1\nX\n3\n"})
    diff = repository.diff()
    assert {gate_review(diff[:end], []).verdict for end in range(1, len(diff) - len(b" 3\n") + 1)} == {"HOLD_FOR_HUMAN"}


PIECES = [
    b"diff --git a/f b/f",
    b"--- a/f",
    b"+++ b/f",
    b"@@ -1,2 +1,2 @@",
    b"@@ -0,0 +1 @@",
    b"@@ -3 +2,0 @@",
    b"@@ -0 +0 @@",
    b"@@ -9,0 +2 @@",
    b"+x",
    b"-y",
    b" z",
    b"",
    b"\\",
    b"new file mode 100644",
]


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14), st.integers(1, 4), st.sampled_from(["RIGHT", "LEFT"]))
def test_no_jumble_of_diff_lines_crashes_the_gate(rows, line, side):
    finding = {"path": "f", "line": line, "side": side, "severity": "nit", "message": "`x` or `y`", "quote": "y\nz"}
    report = gate_review(b"\n".join([*PIECES[1:3], *rows]), [finding])
    assert (report.verdict == "APPROVE") == (not report.diff.warnings)
