"""Notices a diff that was cut short where its hunks' line counts don't show it."""

import re

from checkrein.review.checkout import Checkout
from checkrein.review.diff.file import FileDiff

_DIFFSTAT = re.compile(
    rb"^ (\d{1,9}) files? changed(?:, (\d{1,9}) insertions?\(\+\))?(?:, (\d{1,9}) deletions?\(-\))?\r?$", re.MULTILINE
)
_SIGNATURE = re.compile(rb"\n-- \r?\n[^\n]+\s*\Z")
_STARTS_A_FILE = (b"diff -", b"--- ", b"Index: ", b"=" * 67)
_PLAINLY_WHOLE = re.compile(
    rb"\\ No newline at end of file|Binary files .* differ|new mode \d{6}|index [0-9a-f]+\.\.(?:0{7,}|e69de29\w*)|\s*"
)


def missing_end(data: bytes, commit_offset: int, files: list[FileDiff], checkout: Checkout) -> str | None:
    """What shows the cut. `files` are those of the last commit, which starts at `commit_offset`."""
    is_signed = _SIGNATURE.search(data[-500:]) is not None
    last_line = data[data.rfind(b"\n", 0, -1) + 1 :]
    if not (last_line.endswith(b"\n") or is_signed or _is_whole(last_line, files, checkout)):
        return "its last line has no line break, and may not be whole"
    if last_line.startswith(_STARTS_A_FILE) and not (files and files[-1].raw.endswith(last_line)):
        return "it ends in a file's header"
    first_file = data.find(files[0].raw[:200], commit_offset) if files else len(data)
    preamble = data[commit_offset:first_file]
    # A log gives a merge a diffstat, but no patch.
    if b"\nMerge: " not in preamble[:200] and _is_less_than_its_diffstat(preamble, files):
        return "it has less than its diffstat counts"
    if preamble.startswith(b"From ") and not files and not is_signed:
        return "its last mail has no patch"
    return None


def _is_less_than_its_diffstat(preamble: bytes, files: list[FileDiff]) -> bool:
    diffstats = _DIFFSTAT.findall(preamble)
    if not diffstats:
        return False
    file_count, added, removed = (int(count or 0) for count in diffstats[-1])
    # With --irreversible-delete, a deleted file's lines are counted but not shown.
    hides_removals = any(file.is_deleted and not file.removed for file in files)
    return (
        len(files) < file_count
        or sum(len(file.added) for file in files) < added
        or (sum(len(file.removed) for file in files) < removed and not hides_removals)
    )


def _is_whole(last_line: bytes, files: list[FileDiff], checkout: Checkout) -> bool:
    """A shell's `$(git diff)` drops the last line break and nothing else."""
    if _PLAINLY_WHOLE.fullmatch(last_line):
        return True
    if not files or not (file := files[-1]).raw.endswith(b"\n" + last_line):
        return False
    if last_line.startswith((b"rename to ", b"copy to ")):
        return file.raw.partition(b"\n")[0].rstrip().endswith(last_line.partition(b" to ")[2].lstrip(b'"'))
    place = file.rows[-1]
    content = checkout.read(file.path) if place > 0 else checkout.read_blob(file.old_blob)
    lines = (content or b"").split(b"\n", abs(place))
    return 0 < abs(place) <= len(lines) and bool(content) and lines[abs(place) - 1].rstrip() == last_line[1:].rstrip()
