"""Joins two patches to one file, as in a series of mails, into the one patch that has their net effect."""

from collections.abc import Iterator
from itertools import chain

from checkrein.review.diff.file import FileDiff
from checkrein.review.diff.section import Cursor, Unreadable, read_section


def oldest_first(commits: list[list[FileDiff]], *, is_log: bool) -> list[list[FileDiff]]:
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
    if hunks := b"".join(_hunks(_net_lines(first, second))):
        read_section(Cursor(b"--- a/file\n+++ b/file\n" + hunks), joined)
    joined.path, joined.written_path = second.path, second.written_path
    joined.old_path = first.old_path or second.old_path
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
    for place, row in zip(file.rows, file.row_texts, strict=True):
        if place:
            marker = row[:1] if row[:1] in (b"+", b"-") else b" "
            old = -place if place < 0 else place - growth
            yield marker, row[1:], old, old + growth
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
        old_count, new_count = (sum(row[:1] != other for row in rows) for other in (b"+", b"-"))
        if not old_count == new_count == len(rows):
            yield b"@@ -%d,%d +%d,%d @@\n" % (old - (not old_count), old_count, new - (not new_count), new_count)
            yield from rows
