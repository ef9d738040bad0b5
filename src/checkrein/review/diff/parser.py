"""Finds the files in what git or `diff -u` wrote, and names whatever it can't understand."""

import codecs
import re

from checkrein.errors import BadInput
from checkrein.review.checkout import Checkout
from checkrein.review.diff.ending import missing_end
from checkrein.review.diff.file import Diff, FileDiff, decode
from checkrein.review.diff.names import without_prefix
from checkrein.review.diff.section import GIT_HEADER, Cursor, Unreadable, read_section
from checkrein.review.diff.series import histories, join

MAX_DIFF_BYTES = 256 * 2**20

_COMMIT = re.compile(rb"(?:From|commit) [0-9a-f]{40}")
_WITHOUT_LINES = re.compile(
    rb"Submodule (.{1,4096}) [0-9a-f]+\.{2,3}[0-9a-f]+|Binary files (.{1,4096}) and (.{1,4096}) differ"
)
# Rows of dashes divide a mail or a report, and Subversion lists changed properties under a header of its own.
_CHANGED_LINE = re.compile(rb"\+|-(?!-*\s*$)")
_PROPERTIES = b"Property changes on: "
_FAULTS = {
    (b"diff --cc ", b"diff --combined ", b"@@@ "): "A combined diff of a merge can't be read. Diff against one parent.",
    (b"\x1b[",): "The diff has colour codes. Write it with --no-color.",
    (b"@@ -",): "The diff has a hunk that belongs to no file header.",
    (b"Only in ",): "The diff names a file without its content. Write it with diff -N.",
    (b"* Unmerged path ",): "The diff has an unmerged path. Resolve the conflict first.",
    (b"***************",): "A context diff can't be read. Write a unified one, with -u.",
}
_FAULT_STARTS = tuple(start for starts in _FAULTS for start in starts)


def parse_diff(diff: bytes | str, checkout: Checkout | None = None) -> Diff:
    """A last line without its line break counts as cut short, unless `checkout` shows that it is whole."""
    data = diff.encode(errors="replace") if isinstance(diff, str) else diff
    if len(data) > MAX_DIFF_BYTES:
        raise BadInput(f"The diff is larger than the limit of {MAX_DIFF_BYTES // 2**20} MiB.")
    parser = _Parser(data.removeprefix(codecs.BOM_UTF8))
    parser.run()
    files = parser.net_files()
    if not parser.warnings and (cause := parser.missing_end(checkout or Checkout(None))):
        parser.warnings[f"The diff is cut short: {cause}."] = None
    if files and parser.has_stray_lines and not parser.warnings:
        parser.warnings["The diff has added or removed lines that belong to no hunk."] = None
    if data.strip() and not files and not parser.warnings:
        hint = " It has NUL bytes, as UTF-16 does: write it with git diff --output=FILE." if b"\0" in data else ""
        parser.warnings[f"The input is not a diff: it has no file header in unified form.{hint}"] = None
    return Diff(files, list(parser.warnings))


class _Parser:
    def __init__(self, data: bytes) -> None:
        self.warnings: dict[str, None] = {}
        self._cursor = Cursor(data)
        self._commits: list[list[FileDiff]] = [[]]
        self._is_log = False
        self._last_commit_offset = 0
        self._in_properties = False
        self.has_stray_lines = False

    def run(self) -> None:
        cursor = self._cursor
        # Only git's own header can end a commit message, which may quote a diff, or a part that was given up on.
        passing_over = False
        while line := cursor.line:
            if line.startswith(GIT_HEADER) or (not passing_over and cursor.at_marker_lines()):
                passing_over = not self._read_file() and line.startswith(GIT_HEADER)
                continue
            if _COMMIT.match(line):
                passing_over = True
                self._commits.append([])
                self._is_log = line.startswith(b"commit")
                self._last_commit_offset = cursor.offset
            elif line.startswith(_FAULT_STARTS) and (not passing_over or line.startswith(b"diff --")):
                self.warnings[next(fault for starts, fault in _FAULTS.items() if line.startswith(starts))] = None
                passing_over = line.startswith(b"diff --")
            elif not passing_over and (named := _WITHOUT_LINES.match(line)):
                file = FileDiff()
                file.is_binary = named[1] is None
                file.path = without_prefix(decode(named[2]), decode(named[3])) if file.is_binary else decode(named[1])
                self._commits[-1].append(file)
            elif not passing_over:
                self._note_stray(line)
            cursor.advance()

    def _note_stray(self, line: bytes) -> None:
        """A hunk whose header is damaged looks like any other text between files, but for its changed lines."""
        if line.startswith(_PROPERTIES):
            self._in_properties = True
        elif _CHANGED_LINE.match(line) and not self._in_properties:
            # Before the first file, a dash is more likely to be a bullet in a description.
            self.has_stray_lines |= bool(self._commits[-1]) or line.startswith(b"+")

    def missing_end(self, checkout: Checkout) -> str | None:
        if len(self._commits) == 1 and not self._commits[0]:
            return None
        return missing_end(self._cursor.data, self._last_commit_offset, self._commits[-1], checkout)

    def net_files(self) -> dict[str, FileDiff]:
        return {path: self._net(patches) for path, patches in histories(self._commits, is_log=self._is_log).items()}

    def _net(self, patches: list[FileDiff]) -> FileDiff:
        """By halves, since joining each patch to all before it would take quadratic time."""
        if len(patches) == 1:
            return patches[0]
        middle = len(patches) // 2
        earlier, later = self._net(patches[:middle]), self._net(patches[middle:])
        try:
            return join(earlier, later)
        except Unreadable as fault:
            self._warn(later, fault)
            return later

    def _read_file(self) -> bool:
        file, self._in_properties = FileDiff(), False
        try:
            read_section(self._cursor, file)
        except Unreadable as fault:
            self._warn(file, fault)
            return False
        finally:
            if file.path:
                self._commits[-1].append(file)
        return True

    def _warn(self, file: FileDiff, fault: Unreadable) -> None:
        self.warnings[f"The diff of {file.path or 'a file'} {fault}."] = None
