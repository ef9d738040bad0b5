"""Joins the patches to one file, as in a series of mails, into the one patch that has their net effect."""

from collections.abc import Iterator
from itertools import chain, groupby

from checkrein.review.diff.file import FileDiff
from checkrein.review.diff.names import NO_FILE, quote
from checkrein.review.diff.section import Cursor, Unreadable, read_section

_MOST_PAIRS_TO_COMPARE = 250_000


def histories(commits: list[list[FileDiff]], *, is_log: bool) -> dict[str, list[FileDiff]]:
    """Each file's patches, oldest first, under its last name."""
    patches: dict[str, list[FileDiff]] = {}
    for commit in _oldest_first(commits, is_log=is_log):
        # A rename is from the file as earlier commits left it, whatever else this one does with the name.
        patches |= {file.path: patches.pop(file.old_path, []) for file in commit if file.old_path}
        for file in commit:
            earlier = patches.setdefault(file.path, [])
            if not earlier or earlier[-1].raw != file.raw:
                earlier.append(file)
    return patches


def _oldest_first(commits: list[list[FileDiff]], *, is_log: bool) -> list[list[FileDiff]]:
    """Mails come oldest first and logs newest first, unless the files' blob ids show otherwise."""
    forwards, last = 0, dict[str, FileDiff]()
    for file in chain.from_iterable(commits):
        if earlier := last.get(file.path):
            forwards += _follows(file, earlier) and not earlier.is_deleted
            forwards -= _follows(earlier, file) and not file.is_deleted
        last[file.path] = file
    return commits[::-1] if forwards < 0 or (is_log and not forwards) else commits


def join(first: FileDiff, second: FileDiff) -> FileDiff:
    """Raises `Unreadable` unless the second patch applies to the result of the first."""
    if first.new_blob and second.old_blob and not _follows(second, first):
        raise Unreadable("appears twice, and one patch doesn't follow from the other")
    joined = FileDiff()
    old_path = first.old_path or second.old_path
    if hunks := b"".join(_hunks(_net_lines(first, second))):
        old_name = NO_FILE if first.is_new else f"a/{old_path or second.path}"
        new_name = NO_FILE if second.is_deleted else f"b/{second.path}"
        read_section(Cursor(b"--- %s\n+++ %s\n%s" % (quote(old_name), quote(new_name), hunks)), joined)
    joined.path, joined.written_path = second.path, second.written_path
    joined.old_path = None if old_path == second.path else old_path
    joined.is_new, joined.is_deleted = first.is_new, second.is_deleted
    joined.is_binary = first.is_binary or second.is_binary
    joined.old_blob, joined.new_blob = first.old_blob or second.old_blob, second.new_blob or first.new_blob
    joined.line_count = second.line_count
    if second.line_count is None and first.line_count is not None:
        joined.line_count = first.line_count + len(second.added) - len(second.removed)
    return joined


def _follows(later: FileDiff, earlier: FileDiff) -> bool:
    return bool(earlier.new_blob and later.old_blob) and later.old_blob[:7] == earlier.new_blob[:7]


def _walk(file: FileDiff) -> Iterator[tuple[bytes, bytes, int, int]]:
    """Each line's marker and text, with where it stands in the old file and in the new."""
    growth = 0
    texts = file.row_texts
    for place, row, following in zip(file.rows, texts, [*texts[1:], b""], strict=False):
        if place:
            marker = row[:1] if row[:1] in (b"+", b"-") else b" "
            old = -place if place < 0 else place - growth
            # A line that only gains or loses its line break is changed, so the marker is part of its text.
            ending = b"\n\\ No newline at end of file" if following.startswith(b"\\") else b""
            yield marker, row[1:] + ending, old, old + growth
            growth += (marker == b"+") - (marker == b"-")


def _net_lines(first: FileDiff, second: FileDiff) -> list[tuple[int, bool, bytes, bytes]]:
    """`(position, is a line of it, marker, text)`, in the order of the version between the two patches."""
    lines, between = [], {}
    for marker, text, _, position in _walk(first):
        if marker == b"-":
            lines.append((position, False, marker, text))
        else:
            between[position] = (marker, text)
    for marker, text, position, _ in _walk(second):
        if marker == b"+":
            lines.append((position, False, marker, text))
            continue
        earlier_marker, earlier_text = between.get(position, (b" ", text))
        if earlier_text.rstrip() != text.rstrip():
            raise Unreadable("appears twice, and the second patch doesn't apply after the first")
        net = {b"+-": b"", b"+ ": b"+"}.get(earlier_marker + marker, marker)
        between[position] = (net, text)
    lines += [(position, True, marker, text) for position, (marker, text) in between.items()]
    return sorted(lines, key=lambda line: line[:2])


def _hunks(lines: list[tuple[int, bool, bytes, bytes]]) -> Iterator[bytes]:
    old = new = expected = 1
    runs: list[tuple[int, int, list[bytes]]] = []
    for position, is_between, marker, text in lines:
        if position != expected or not runs:
            old, new = old + position - expected, new + position - expected
            runs.append((old, new, []))
        expected = position + is_between
        if marker:
            runs[-1][2].append(marker + text + b"\n")
            old, new = old + (marker != b"+"), new + (marker != b"-")
    for old, new, rows in runs:
        old_texts, new_texts = ([row[1:] for row in rows if row[:1] != other] for other in (b"+", b"-"))
        if old_texts != new_texts:
            old_count, new_count = len(old_texts), len(new_texts)
            yield b"@@ -%d,%d +%d,%d @@\n" % (old - (not old_count), old_count, new - (not new_count), new_count)
            for is_context, block in groupby(rows, key=lambda row: row[:1] == b" "):
                its_rows = list(block)
                yield from its_rows if is_context else _without_reverts(its_rows)


def _without_reverts(block: list[bytes]) -> Iterator[bytes]:
    """A line that one patch removed and another put back is context."""
    removed, added = ([row[1:] for row in block if row[:1] == marker] for marker in (b"-", b"+"))
    old = new = 0
    for old_start, new_start, size in [*_common_runs(removed, added), (len(removed), len(added), 0)]:
        yield from (b"-" + text for text in removed[old:old_start])
        yield from (b"+" + text for text in added[new:new_start])
        old, new = old_start + size, new_start + size
        yield from (b" " + text for text in added[new_start:new])


def _common_runs(old: list[bytes], new: list[bytes]) -> list[tuple[int, int, int]]:
    """Where each starts in the one and in the other, and its length."""
    if set(old).isdisjoint(new):
        return []
    from difflib import SequenceMatcher  # Few diffs need it, and start-up time counts.

    head = _common_start(old, new)
    tail = _common_start(old[head:][::-1], new[head:][::-1])
    old_middle, new_middle = old[head : len(old) - tail], new[head : len(new) - tail]
    is_small = len(old_middle) * len(new_middle) <= _MOST_PAIRS_TO_COMPARE
    matches = SequenceMatcher(None, old_middle, new_middle).get_matching_blocks() if is_small else []
    middle = [(head + match.a, head + match.b, match.size) for match in matches]
    return [(0, 0, head), *middle, (len(old) - tail, len(new) - tail, tail)]


def _common_start(old: list[bytes], new: list[bytes]) -> int:
    differences = (index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differences, min(len(old), len(new)))
