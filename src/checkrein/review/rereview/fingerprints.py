"""Digests by which lines and files are recognised after a shift, a rebase or a forced push.

They are kept on pull requests, so changing how one is computed makes posted reviews unrecognisable.
"""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache

from checkrein.review.diff.file import Diff, FileDiff, Place
from checkrein.review.findings.finding import Side

SEEN_KEY_LENGTH = 6
MOST_SEEN_KEYS = 5000


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]


def code_digest(text: str | None) -> str | None:
    return None if text is None else digest(text.split())


@lru_cache(maxsize=4096)
def place_digest(path: str | None, side: Side, code: str | None) -> str:
    """Where a finding is, by its line's text rather than its number."""
    return digest(path, side, code)


def shown_place(file: FileDiff, side: Side, line: int) -> Place:
    """A range on the old side may end on an unchanged line. Its last removed line then stands for it."""
    if side == "RIGHT":
        return line
    return -max((old for old in file.removed if old <= line), default=line)


def differs(version: str, other: str) -> bool:
    """Of two `file_version`s. A rebase can alter the blob alone, and another diff algorithm the hunks alone."""
    if not (version and other):
        return version != other
    return not any(one and one == two for one, two in zip(version.split(":"), other.split(":"), strict=False))


class Fingerprints:
    """Of one diff."""

    def __init__(self, diff: Diff) -> None:
        self.diff = diff
        self._hunks: dict[str, str] = {}
        self._line_keys: dict[str, dict[Place, str]] = {}
        self._lines: dict[tuple[str, str, Side], dict[str, list[int]]] = {}

    @cached_property
    def version(self) -> str:
        """The same while the change is, whatever it is rebased on."""
        return digest(sorted((path, self._hunks_of(path)) for path in self.diff.files))

    def file_version(self, path: str | None) -> str:
        """Empty for a file that the change doesn't touch. With no path, it is that of the whole change."""
        if path is None:
            return f":{self.version}"
        file = self.diff.files.get(path)
        return "" if file is None else f"{file.new_blob[:7]}:{self._hunks_of(path)}"

    def lines_at(self, place: str, path: str, side: Side, *, known_as: str) -> list[int]:
        """The lines of `path` that have this `place_digest`, which was made when the file was `known_as`."""
        key = path, known_as, side
        if key not in self._lines:
            file, sign = self.diff.files.get(path, FileDiff()), 1 if side == "RIGHT" else -1
            found = self._lines[key] = {}
            for line in file.shown if sign > 0 else file.removed:
                found.setdefault(place_digest(known_as, side, code_digest(file.text_of(sign * line))), []).append(line)
        return self._lines[key].get(place, [])

    def seen_keys(self) -> set[str]:
        """What a review of this diff saw. If there are too many lines, the largest files are known only as wholes."""
        paths = sorted(self.diff.files, key=lambda path: len(self.diff.files[path].rows))
        keys = {self._file_key(path) for path in [None, *paths[: MOST_SEEN_KEYS // 2]]}
        for path in paths:
            file = self.diff.files[path]
            if len(keys) + len(file.added) + len(file.removed) > MOST_SEEN_KEYS:
                break
            keys.update(key for _, _, key in self._numbered_lines(path))
        return keys

    def was_seen(self, seen: Collection[str], path: str | None, side: Side, lines: range) -> bool:
        """Whether `seen` covers the changed lines among these or, if there are none, the file or the whole change."""
        if path is None or path not in self.diff.files:
            return self._file_key(None) in seen
        if self._file_key(path) in seen:
            return True
        if path not in self._line_keys:
            # When a text is there more often than before, any of its lines may be the new one.
            numbered = list(self._numbered_lines(path))
            last = {text: key for _, text, key in numbered}
            self._line_keys[path] = {place: last[text] for place, text, _ in numbered}
        changed, sign = self._line_keys[path], 1 if side == "RIGHT" else -1
        keys = [changed[sign * line] for line in lines[:MOST_SEEN_KEYS] if sign * line in changed]
        return bool(keys) and all(key in seen for key in keys)

    def _numbered_lines(self, path: str) -> Iterator[tuple[Place, str, str]]:
        """Each changed line, its text, and a key that also says how many lines so far had that text."""
        file, counts = self.diff.files[path], Counter[str]()
        for place in (*file.added, *(-line for line in file.removed)):
            text = "+-"[place < 0] + " ".join((file.text_of(place) or "").split())
            counts[text] += 1
            yield place, text, digest(path, text, counts[text])[:SEEN_KEY_LENGTH]

    def _file_key(self, path: str | None) -> str:
        return digest(path, self.version if path is None else self._hunks_of(path))[:SEEN_KEY_LENGTH]

    def _hunks_of(self, path: str) -> str:
        if path not in self._hunks:
            file = self.diff.files[path]
            rows = [text.rstrip() for place, text in zip(file.rows, file.row_texts, strict=False) if place]
            self._hunks[path] = digest(rows or file.new_blob[:7])
        return self._hunks[path]
