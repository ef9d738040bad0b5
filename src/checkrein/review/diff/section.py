"""Reads one file's section of a diff: its header, and then its hunks, by their line counts."""

import io
import re

from checkrein.review.diff.file import FileDiff
from checkrein.review.diff.names import NO_FILE, compared_path, name_on_marker_line, split_pair, unquote, without_prefix

GIT_HEADER = b"diff --git "
MAX_LINE_NUMBER = 10_000_000

_HUNK_HEADER = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_FIELD = re.compile(
    rb"(index|(?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index) (.*)"
)
_EPOCH = re.compile(rb"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00(?:\.0+)? ")
_EMPTY_BLOBS = ("e69d", "473a")  # With SHA-1 and with SHA-256.


class Unreadable(Exception):
    """Its text completes the sentence "The diff of FILE …"."""


class Cursor:
    """The line being looked at, which is empty at the end. Only LF ends a line."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.stream = io.BytesIO(data)
        self.line = self.stream.readline()

    @property
    def offset(self) -> int:
        return self.stream.tell() - len(self.line)

    @property
    def text(self) -> bytes:
        return self.line.rstrip(b"\r\n")

    def advance(self) -> None:
        self.line = self.stream.readline()

    def at_marker_lines(self) -> bool:
        return self.line.startswith(b"--- ") and self.data.startswith(b"+++ ", self.stream.tell())


def read_section(cursor: Cursor, file: FileDiff) -> None:
    """Fills in `file`. If `Unreadable` is raised, what came before the fault is there."""
    start = cursor.offset
    try:
        _read_header(cursor, file)
        file.first_hunk_row = len(file.rows)
        while cursor.line.startswith(b"@@"):
            _read_hunk(cursor, file)
        if cursor.line[:1] in (b"+", b"-", b" ") and not _may_follow_hunk(cursor):
            raise Unreadable("has a hunk with more lines than its header counts")
    finally:
        file.raw = cursor.data[start : cursor.offset]
    if file.is_deleted or (file.is_new and not file.is_binary):
        file.line_count = len(file.added)


def _may_follow_hunk(cursor: Cursor) -> bool:
    return cursor.text.strip() in (b"--", b"") or cursor.at_marker_lines()  # A mail's signature starts with "-- ".


def _read_header(cursor: Cursor, file: FileDiff) -> None:
    def take() -> bytes:
        text = cursor.text
        file.rows.append(0)
        cursor.advance()
        return text

    names, fields = None, {}
    is_from_git = cursor.line.startswith(GIT_HEADER)
    if is_from_git:
        names = split_pair(take()[len(GIT_HEADER) :])
        while field := _FIELD.match(cursor.text):
            fields[field[1].decode()] = unquote(field[2])
            take()
    file.is_new, file.is_deleted = "new file mode" in fields, "deleted file mode" in fields
    file.old_blob, _, file.new_blob = fields.get("index", "").partition(" ")[0].partition("..")
    file.is_binary = cursor.line.startswith((b"Binary files ", b"GIT binary patch"))
    has_markers = cursor.at_marker_lines()
    if file.is_binary:
        take()
    elif has_markers:
        old_line, new_line = take(), take()
        marked = name_on_marker_line(old_line), name_on_marker_line(new_line)
        # `diff -N` dates a missing file at the epoch.
        file.is_new |= marked[0] == NO_FILE or bool(_EPOCH.search(old_line) and cursor.line.startswith(b"@@ -0,0 "))
        file.is_deleted |= marked[1] == NO_FILE or bool(_EPOCH.search(new_line) and b" +0,0 @@" in cursor.line)
        names = names if names and NO_FILE in marked else marked

    file.written_path = names[1] if names else ""
    path_of = without_prefix if is_from_git else compared_path
    file.path = fields.get("rename to") or fields.get("copy to") or (path_of(*names) if names else "")
    file.old_path = fields.get("rename from")
    if not file.path:
        raise Unreadable("has a header with no usable file name" if cursor.line else "is cut short in its header")
    if not (cursor.line.startswith(b"@@") if has_markers else file.is_binary or _needs_no_hunks(file, fields)):
        raise Unreadable("is cut short: its header isn't followed by a hunk")


def _needs_no_hunks(file: FileDiff, fields: dict[str, str]) -> bool:
    if "index" in fields:
        return file.is_deleted or (file.is_new and file.new_blob.startswith(_EMPTY_BLOBS))
    if "similarity index" in fields:
        return fields["similarity index"] == "100%" and ("rename to" in fields or "copy to" in fields)
    return "new mode" in fields


def _read_hunk(cursor: Cursor, file: FileDiff) -> None:
    header = _HUNK_HEADER.match(cursor.line)
    if header is None:
        raise Unreadable("has a hunk header that can't be read")
    old, old_count, new, new_count = map(int, header.groups(b"1"))
    # An empty range is written as the line before it.
    old, new = old + (old_count == 0), new + (new_count == 0)
    if max(old + old_count, new + new_count) > MAX_LINE_NUMBER:
        raise Unreadable(f"has a hunk beyond line {MAX_LINE_NUMBER:,}")
    if new <= (file.shown[-1] if file.shown else 0) or old <= (file.removed[-1] if file.removed else 0):
        raise Unreadable("has hunks that overlap or are out of order")
    file.rows.append(0)
    changes_before = len(file.added) + len(file.removed)
    _read_lines(cursor, file, range(old, old + old_count), range(new, new + new_count))
    if len(file.added) + len(file.removed) == changes_before:
        raise Unreadable("has a hunk that changes nothing, as in a word diff")

    last_place = file.rows[-1]
    has_marker = cursor.line.startswith(b"\\")
    # Context follows a removal unless the file ends there, or the diff has no context at all.
    ends_file = has_marker if last_place > 0 else len(file.shown) > len(file.added)
    file.line_count = new + new_count - 1 if ends_file else None
    if has_marker:
        file.rows.append(0)
        cursor.advance()


def _read_lines(cursor: Cursor, file: FileDiff, old_lines: range, new_lines: range) -> None:
    old, old_end, new, new_end = old_lines.start, old_lines.stop, new_lines.start, new_lines.stop
    add_row, show = file.rows.append, file.shown.append
    for line in cursor.stream:
        marker = line[:1]
        if marker == b"+" and new < new_end:
            add_row(new)
            show(new)
            file.added.append(new)
            new += 1
        elif marker == b"-" and old < old_end:
            add_row(-old)
            file.removed.append(old)
            file.gaps.append(new)
            old += 1
        # Editors, mailers and diff.suppressBlankEmpty drop the space of an empty context line.
        elif (marker == b" " or line in (b"\n", b"\r\n")) and old < old_end and new < new_end:
            add_row(new)
            show(new)
            old += 1
            new += 1
        elif marker == b"\\":
            add_row(0)
        else:
            cursor.line = line
            raise Unreadable("has a hunk that is cut short, or isn't in unified form")
        if old == old_end and new == new_end:
            cursor.advance()
            return
    cursor.line = b""
    raise Unreadable("is cut short in the middle of a hunk")
