"""Finds, from a commit that fixed a bug, a change that has the bug and the lines that it is on."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from checkrein.errors import BadInput
from checkrein.evals.trees import Commit
from checkrein.review.diff.file import Diff, FileDiff, decode, index_of
from checkrein.review.diff.parser import parse_diff

_TEST_OR_DOCUMENT = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__|__snapshots__|testdata|docs?|changelog\.d|\.changeset)/"
    r"|(?:^|/)(?:test_[^/]*|conftest\.py|CHANGE(?:LOG|S)|NEWS)$|(?:[._](?:test|spec)|Tests?)\.\w+$|\.(?:md|rst|adoc)$"
)
_NO_CODE = re.compile(r"\W*$|\s*(?:#(?:\s|$)|//|/\*|\*\s|--\s)")
_BLAMED = re.compile(r"^([0-9a-f]{40,64}) (\d+) \d+.*\n(?:.*\n)*?filename (.*)\n\t", re.MULTILINE)


class BuggyChange(NamedTuple):
    commit: Commit
    """The files as the change leaves them."""
    diff: bytes
    lines: Mapping[str, list[int]]
    """The defect's, by path."""


def reversed_fix(fix: Commit, max_lines: int) -> BuggyChange:
    """Its tests and documents are left out, since taking them away would give the defect away."""
    before = fix.parent
    files = _code_files(parse_diff(before.diff(since=fix)))
    _check_size(files, max_lines, "The fix")
    lines = {file.path: found for file in files if (found := _faulty_lines(file))}
    if not lines:
        raise BadInput("The fix changes no existing code, apart from tests, documents and comments.")
    return BuggyChange(before, b"".join(file.raw for file in files), lines)


def introducing_change(fix: Commit, max_lines: int) -> BuggyChange:
    """The commit that last wrote most of the lines that the fix replaced, whitespace and moves aside."""
    before = fix.parent
    replaced = _code_files(parse_diff(before.diff(since=fix)))
    _check_size(replaced, max_lines, "The fix")
    blamed = [one for file in replaced for one in _blame(before, file.path, _added_code(file))]
    if not blamed:
        raise BadInput("The fix replaces no line of code, so there is none to trace.")
    counts = Counter(sha for sha, _, _ in blamed)
    tied = [sha for sha, count in counts.items() if count == max(counts.values())]
    latest = fix.repository.git("merge-base", "--independent", *tied).decode().split()[0]
    culprit = Commit(fix.repository, latest)
    diff = culprit.diff()
    files = parse_diff(diff).files
    _check_size(list(files.values()), max_lines, f"{latest[:10]}, which wrote the faulty lines,")
    lines: dict[str, list[int]] = {}
    for sha, path, line in blamed:
        if sha == latest and path in files and index_of(files[path].added, line) is not None:
            lines.setdefault(path, []).append(line)
    if not lines:
        raise BadInput(f"The faulty lines aren't among those that {latest[:10]} added.")
    return BuggyChange(culprit, diff, lines)


def _code_files(diff: Diff) -> list[FileDiff]:
    return [file for file in diff.files.values() if not (file.is_binary or _TEST_OR_DOCUMENT.search(file.path))]


def _check_size(files: list[FileDiff], max_lines: int, what: str) -> None:
    if (size := sum(len(file.added) + len(file.removed) for file in files)) > max_lines:
        raise BadInput(f"{what} changes {size:,} lines, and --max-lines is {max_lines:,}.")


def _added_code(file: FileDiff) -> list[int]:
    return [line for line in file.added if not _NO_CODE.match(file.text_of(line) or "")]


def _faulty_lines(file: FileDiff) -> list[int]:
    """In a reversed fix: the lines that come back, and the two around each place where code is taken out."""
    removals = zip(file.removed, file.gaps, strict=True)
    gaps = {gap for line, gap in removals if not _NO_CODE.match(file.text_of(-line) or "")}
    added = set(_added_code(file))
    around = {line for gap in gaps if added.isdisjoint((gap - 1, gap)) for line in (gap - 1, gap)}
    return sorted(added | around.intersection(file.shown))


def _blame(commit: Commit, path: str, lines: list[int]) -> Iterator[tuple[str, str, int]]:
    """For each line, the commit that wrote it, and its path and number there."""
    if lines:
        options = ["-w", "-M", "--line-porcelain", *(f"-L{line},{line}" for line in lines)]
        told = commit.repository.git("-c", "core.quotePath=false", "blame", *options, commit.sha, "--", path)
        yield from ((sha, name, int(line)) for sha, line, name in _BLAMED.findall(decode(told)))
