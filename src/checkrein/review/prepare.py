"""What a reviewer needs beforehand, so that it never has to count lines."""

from collections.abc import Iterator
from typing import Any

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.anchoring.snap import snap_lookup
from checkrein.review.checkout import Checkout
from checkrein.review.diff.file import Diff, FileDiff, decode
from checkrein.review.findings.finding import Side

_SIDES: tuple[Side, ...] = ("RIGHT", "LEFT")


def numbered_diff(diff: Diff) -> Iterator[str]:
    """Each line of the diff after its true number: in the new file or, for a removed line, in the old."""
    for file in diff.files.values():
        yield from numbered_file(file)


def provenance(diff: Diff, checkout: Checkout) -> dict[str, Any]:
    files = {}
    for path, file_diff in diff.files.items():
        file = ChangedFile(file_diff, checkout)
        files[path] = {
            "old_path": file_diff.old_path,
            "added": list(file_diff.added),
            "removed": list(file_diff.removed),
            "changed": {side: list(file.changed_lines(side)) for side in _SIDES},
            "snap": {side: {str(line): to for line, to in snap_lookup(file, side).items()} for side in _SIDES},
        }
    return {"files": files, "warnings": diff.warnings}


def numbered_file(file: FileDiff) -> Iterator[str]:
    width = len(str(max(map(abs, file.rows), default=0)))
    rows = zip(file.rows, decode(file.raw).split("\n"), strict=False)
    if not file.raw.startswith(b"diff --git "):
        yield f"diff {file.path}\n"
    for place, text in rows:
        yield f"{abs(place):>{width}} | {text}\n" if place else f"{text}\n"
