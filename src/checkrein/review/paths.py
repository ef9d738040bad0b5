"""Finds the file that a finding's path means."""

import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from checkrein.review.checkout import Checkout
from checkrein.review.diff.file import Diff, FileDiff

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


class Located(NamedTuple):
    path: str
    file: FileDiff | None = None
    exists: bool = True


class Paths:
    def __init__(self, diff: Diff, checkout: Checkout, working_folder: Path | None) -> None:
        self._files = diff.files
        self._checkout = checkout
        self._working_folder = working_folder
        self._old_names = {file.old_path: file for file in diff.files.values()}
        self._prefixed_names = {file.written_path: file for file in diff.files.values()}
        self._found: dict[tuple[str, bool], Located] = {}

    def locate(self, written: str, *, from_linter: bool) -> Located:
        if (written, from_linter) not in self._found:
            self._found[written, from_linter] = self._locate(written, from_linter)
        return self._found[written, from_linter]

    def _locate(self, written: str, from_linter: bool) -> Located:
        for path in self._readings(written, from_linter):
            if file := self._files.get(path) or self._old_names.get(path):
                return Located(file.path, file)
            if self._checkout.has(path):
                file = self._under_another_root(path)
                return Located(file.path, file) if file else Located(path)
            if file := self._prefixed_names.get(path):
                return Located(file.path, file)
        slashed = posixpath.normpath(written.replace("\\", "/"))
        if _ABSOLUTE.match(slashed) and self._checkout.relative(slashed) is None:
            # Written on another machine, whose checkout was somewhere else.
            for ending in _endings(slashed):
                if ending in self._files or self._checkout.has(ending):
                    return Located(ending, self._files.get(ending))
        return Located(written, exists=False)

    def _readings(self, written: str, from_linter: bool) -> Iterator[str]:
        for spelling in dict.fromkeys((written, written.replace("\\", "/"))):
            path = posixpath.normpath(spelling)
            if _ABSOLUTE.match(path):
                yield self._checkout.relative(path) or path.lstrip("/")
                continue
            from_here = self._working_folder and self._checkout.relative(str(self._working_folder / path))
            readings = (from_here, path) if from_linter else (path, from_here)
            yield from filter(None, readings)
            if path[:2] in ("a/", "b/"):
                yield path[2:]

    def _under_another_root(self, path: str) -> FileDiff | None:
        """A diff made with --relative or an odd prefix names this file otherwise, by a name that the checkout lacks."""
        namesakes = [
            file
            for file in self._by_file_name.get(posixpath.basename(path), ())
            if (path.endswith(f"/{file.path}") or file.path.endswith(f"/{path}"))
            and not file.is_deleted
            and not self._checkout.has(file.path)
        ]
        return namesakes[0] if len(namesakes) == 1 else None

    @cached_property
    def _by_file_name(self) -> dict[str, list[FileDiff]]:
        by_name: dict[str, list[FileDiff]] = {}
        for file in self._files.values():
            by_name.setdefault(posixpath.basename(file.path), []).append(file)
        return by_name


def _endings(path: str) -> Iterator[str]:
    """Longest first."""
    parts = path.split("/")[-64:]
    return ("/".join(parts[start:]) for start in range(1, len(parts)))
