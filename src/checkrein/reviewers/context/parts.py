"""Cuts a diff into parts that a model can read, and says what no part shows."""

from collections.abc import Iterator
from typing import NamedTuple

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.checkout import Checkout
from checkrein.review.diff.file import Diff, FileDiff
from checkrein.review.prepare import numbered_diff
from checkrein.reviewers.context.excerpts import Reach, excerpt
from checkrein.text import listed

_REPEATED_ROWS = 10


class Part(NamedTuple):
    paths: list[str]
    text: str

    @property
    def title(self) -> str:
        return listed(self.paths, 3)


def split(diff: Diff, checkout: Checkout, size: int, reach: Reach) -> tuple[list[Part], list[str]]:
    """A file stays whole if it fits in a part. The second list is of the files with a line that fits in none.

    Showing each change in its function may take more parts. Whole files only fill the room that is then left.
    """
    groups: list[list[tuple[str, str]]] = []
    too_wide, room = [], 0
    for path, file in diff.files.items():
        rows = _fitting_excerpt(ChangedFile(file, checkout), min(reach, Reach.FUNCTIONS), size)
        if any(len(row) > size // 2 for row in rows) and sum(map(len, rows)) > size:
            too_wide.append(path)
            rows = [row if len(row) <= size // 2 else f"{row[:200]}…\n" for row in rows]
        for piece in _pieces(path, rows, size):
            if len(piece) > room:
                groups.append([])
                room = size
            groups[-1].append((path, piece))
            room -= len(piece)
    if reach is Reach.FILE:
        groups = [_with_whole_files(group, diff, checkout, size) for group in groups]
    return [Part(list(dict(group)), "".join(piece for _, piece in group)) for group in groups], too_wide


def undivided(diff: Diff, checkout: Checkout, size: int) -> str:
    """All of the diff, with as much code around its changes as keeps it within `size` characters."""
    if sum(len(file.raw) for file in diff.files.values()) < size:
        for reach in (Reach.FILE, Reach.NEARBY):
            parts, too_wide = split(diff, checkout, size, reach)
            if len(parts) == 1 and not too_wide:
                return parts[0].text
    return "".join(numbered_diff(diff))


def _fitting_excerpt(file: ChangedFile, widest: Reach, size: int) -> list[str]:
    """The widest that fits in `size` characters, or else the diff's own rows."""
    if len(file.diff.raw) < size:
        for reach in map(Reach, range(widest, Reach.HUNKS, -1)):
            if sum(map(len, rows := excerpt(file, reach))) <= size:
                return rows
    return excerpt(file, Reach.HUNKS)


def _with_whole_files(group: list[tuple[str, str]], diff: Diff, checkout: Checkout, size: int) -> list[tuple[str, str]]:
    """The cheapest first."""
    room, widened = size - sum(len(piece) for _, piece in group), list(group)
    whole = {
        index: "".join(excerpt(ChangedFile(diff.files[path], checkout), Reach.FILE))
        for index, (path, _) in enumerate(group)
        if 0 < len(checkout.read(path) or b"") < size
    }
    for more, index in sorted((len(text) - len(group[index][1]), index) for index, text in whole.items()):
        if more <= room:
            widened[index], room = (group[index][0], whole[index]), room - more
    return widened


def hidden_text(diff: Diff, checkout: Checkout) -> list[str]:
    """Files that are text although the diff calls them binary, as one NUL or a line in .gitattributes makes it."""
    return [path for path, file in diff.files.items() if _is_hidden(file, checkout)]


def _is_hidden(file: FileDiff, checkout: Checkout) -> bool:
    if not file.is_binary:
        return False
    if not (content := checkout.read_blob(file.old_blob) if file.is_deleted else checkout.read(file.path)):
        return False
    sample = content[:100_000].decode(errors="replace")
    unreadable = sum(
        not (character.isprintable() or character.isspace()) or character == "\ufffd" for character in sample
    )
    return unreadable < max(2, len(sample) // 10)


def _pieces(path: str, rows: list[str], size: int) -> Iterator[str]:
    """Each piece after the first starts with the end of the last, so that no line is read without its context."""
    piece: list[str] = []
    length = 0
    for row in rows:
        if piece and length + len(row) > size:
            yield "".join(piece)
            repeated = piece[-_REPEATED_ROWS:]
            piece = [f"diff {path} (continued)\n", *(repeated if sum(map(len, repeated)) < size // 4 else ())]
            length = sum(map(len, piece))
        piece.append(row)
        length += len(row)
    yield "".join(piece)
