"""A changed file's diff, widened to show the code around each change."""

from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.diff.file import decode
from checkrein.review.prepare import numbered_file
from checkrein.text import shortened

_MARGIN = 10
_LONGEST_BLOCK = 300
_FARTHEST_HEADING = 3000
_LONGEST_LINE = 400
# These lines can stand at or outside a block's own depth without starting another.
_CONTINUATIONS = (")", "]", "{", "#", "//", "/*", "*", "where")
_GAP = "⋮\n"


class Reach(IntEnum):
    HUNKS = 0
    NEARBY = 1
    FUNCTIONS = 2
    FILE = 3


def excerpt(file: ChangedFile, reach: Reach, also: Iterable[int] = ()) -> list[str]:
    """Each row follows its true number. If the whole file can't be read, there are only the diff's rows.

    `also` are more lines to show as if they had changed.
    """
    diff = file.diff
    if reach is Reach.HUNKS or not diff.shown or len(file.known_lines) == len(diff.shown):
        return list(numbered_file(diff))
    lines = file.new_texts[: file.line_count]
    if reach is Reach.FILE:
        return list(_widened(file, range(1, len(lines) + 1)))
    changed = sorted({*diff.added, *diff.gaps, *also})
    return list(_widened(file, around(lines, changed, whole_functions=reach is Reach.FUNCTIONS)))


def around(lines: Sequence[str], numbers: Iterable[int], *, whole_functions: bool = True) -> set[int]:
    """The numbers of the lines near these, and of the functions and classes that hold them."""
    wanted: set[int] = set()
    covered = 0
    for number in numbers:
        wanted.update(range(number - _MARGIN, number + _MARGIN + 1))
        if whole_functions and covered < number <= len(lines) + 1:
            headings = list(_headings(lines, min(number, len(lines))))
            blocks = (_block(lines, heading) for heading in reversed(headings))
            block = next((one for one in blocks if one and number <= one.stop), range(number, number + _MARGIN))
            wanted.update(headings, block)
            covered = block.stop - 1
    return {number for number in wanted if 0 < number <= len(lines)}


def numbered_lines(lines: Sequence[str], numbers: Iterable[int]) -> Iterator[str]:
    previous = None
    for number in numbers:
        if previous is not None and number != previous + 1:
            yield _GAP
        yield f"{number} | {_clipped(lines[number - 1])}\n"
        previous = number


def _headings(lines: Sequence[str], number: int) -> Iterator[int]:
    """The first line of each block that holds a line, innermost first. Indentation tells, in any language."""
    depth = None
    for above in range(number, max(0, number - _FARTHEST_HEADING), -1):
        text = lines[above - 1]
        if not text.strip() or text.lstrip().startswith(_CONTINUATIONS):
            continue
        if depth is None or _depth(text) < depth:
            depth = _depth(text)
            yield above
        if depth == 0:
            return


def _block(lines: Sequence[str], heading: int) -> range | None:
    """With its decorators and its closing line. None if it is too long."""
    depth, first = _depth(lines[heading - 1]), heading
    while first > max(1, heading - _MARGIN) and lines[first - 2].lstrip().startswith(("@", "#", "//", "*", "/*")):
        first -= 1
    for number in range(heading + 1, heading + _LONGEST_BLOCK):
        if number > len(lines):
            return range(first, number)
        text = lines[number - 1]
        if text.strip() and _depth(text) <= depth and not text.lstrip().startswith(_CONTINUATIONS):
            return range(first, number + 1)
    return None


def _widened(file: ChangedFile, wanted: Iterable[int]) -> Iterator[str]:
    diff = file.diff
    more = sorted(set(wanted).difference(diff.shown), reverse=True)
    width, shown = len(str(max(file.line_count or 0, *map(abs, diff.rows)))), 0

    def up_to(line: int) -> Iterator[str]:
        nonlocal shown
        while more and more[-1] < line:
            number = more.pop()
            yield from [_GAP] * (number > shown + 1)
            yield f"{number:>{width}} |  {_clipped(file.text(number))}\n"
            shown = number
        yield from [_GAP] * (line > shown + 1)
        shown = line - 1

    if not diff.raw.startswith(b"diff --git "):
        yield f"diff {diff.path}\n"
    for place, row in zip(diff.rows, decode(diff.raw).split("\n"), strict=False):
        if place:
            yield from up_to(place if place > 0 else diff.gap_of(-place))
            yield f"{abs(place):>{width}} | {row}\n"
            shown = max(shown, place)
        elif not row.startswith("@@"):
            yield f"{row}\n"
    yield from up_to((file.line_count or 0) + 1)


def _clipped(text: str) -> str:
    return shortened(text.rstrip(), _LONGEST_LINE)


def _depth(text: str) -> int:
    return len(text) - len(text.lstrip())
