"""Cuts a diff into parts that a model can read, and says what no part shows."""

from collections.abc import Iterator
from typing import NamedTuple

from checkrein.review.checkout import Checkout
from checkrein.review.diff.file import Diff, FileDiff
from checkrein.review.prepare import numbered_file
from checkrein.text import listed

_REPEATED_ROWS = 10


class Part(NamedTuple):
    paths: list[str]
    text: str

    @property
    def title(self) -> str:
        return listed(self.paths, 3)


def split(diff: Diff, size: int) -> tuple[list[Part], list[str]]:
    """A file stays whole if it fits in a part. The second list is of the files with a line that fits in none."""
    groups: list[list[tuple[str, str]]] = []
    too_wide, room = [], 0
    for path, file in diff.files.items():
        rows = list(numbered_file(file))
        if any(len(row) > size // 2 for row in rows) and sum(map(len, rows)) > size:
            too_wide.append(path)
            rows = [row if len(row) <= size // 2 else f"{row[:200]}…\n" for row in rows]
        for piece in _pieces(path, rows, size):
            if len(piece) > room:
                groups.append([])
                room = size
            groups[-1].append((path, piece))
            room -= len(piece)
    parts = [Part(list(dict(group)), "".join(piece for _, piece in group)) for group in groups]
    return parts, too_wide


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
