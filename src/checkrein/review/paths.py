"""Finds the file that a finding's path means."""

import posixpath
import re
from collections.abc import Iterator
from copy import copy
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
    namesake: str | None = None
    """A changed file that this one may or may not be."""


class Paths:
    def __init__(self, diff: Diff, checkout: Checkout, working_folder: Path | None) -> None:
        self._diff = diff
        self._files = diff.files
        self._true_paths: dict[str, str] = {}
        self._checkout = checkout
        self._working_folder = working_folder
        self._old_names = {file.old_path: file for file in diff.files.values()}
        self._prefixed_names = {file.written_path: file for file in diff.files.values()}
        self._found: dict[tuple[str, bool], Located] = {}

    def locate(self, written: str, *, from_linter: bool) -> Located:
        if (written, from_linter) not in self._found:
            self._found[written, from_linter] = self._locate(written, from_linter)
        return self._found[written, from_linter]

    def by_ending(self, path: str) -> Located | None:
        """The file that the longest ending of `path` names. One that git tracks is preferred."""
        found = list(filter(None, map(self._at, _endings(path))))
        tracked = (one for one in found if one.file or not self._checkout.is_untracked(one.path))
        return next(tracked, found[0] if found else None)

    def settled(self, located: Located) -> Located:
        """With what all the findings showed about files that the diff names otherwise. Ask after locating them."""
        if located.file and located.path in self._true_paths:
            return located._replace(path=self._true_paths[located.path])
        return located._replace(namesake=None) if self._true_paths.get(located.namesake or "") else located

    def diff_with_true_paths(self) -> Diff:
        files = {}
        for path, file in self._files.items():
            if path in self._true_paths:
                file = copy(file)
                file.path = self._true_paths[path]
            files[file.path] = file
        return self._diff._replace(files=files)

    def _locate(self, written: str, from_linter: bool) -> Located:
        for readings in self._readings(written, from_linter):
            found = filter(None, map(self._at, readings))
            if first := next(found, None):
                # A model reviews the change, so of two files that its path may mean, it means the changed one.
                return first if first.file or from_linter else next((one for one in found if one.file), first)
        slashed = posixpath.normpath(written.replace("\\", "/"))
        if _ABSOLUTE.match(slashed) and self._checkout.relative(slashed) is None:
            # Written on another machine, whose checkout was somewhere else.
            return self.by_ending(slashed) or Located(written, exists=False)
        return Located(written, exists=False)

    def _at(self, path: str) -> Located | None:
        if file := self._files.get(path) or self._old_names.get(path):
            return Located(file.path, file)
        if self._checkout.has(path):
            return self._in_checkout(path)
        file = self._prefixed_names.get(path)
        return Located(file.path, file) if file else None

    def _readings(self, written: str, from_linter: bool) -> Iterator[list[str]]:
        """In groups, of which a later one counts only if the earlier ones name no file."""
        for spelling in dict.fromkeys((written, written.replace("\\", "/"))):
            path = posixpath.normpath(spelling)
            if _ABSOLUTE.match(path):
                yield [self._checkout.relative(path) or path.lstrip("/")]
                continue
            if not from_linter and path in self._files:
                yield [path]
            from_here = self._checkout.relative(str(self._working_folder / path)) if self._working_folder else None
            yield list(filter(None, (from_here, path) if from_linter else (path, from_here)))
            if path[:2] in ("a/", "b/"):
                yield [path[2:]]

    def _in_checkout(self, path: str) -> Located:
        """A diff made with --relative, an odd prefix or `diff -u` names a file otherwise. Its content tells."""
        fitting, unsettled = [], []
        for file in self._by_file_name.get(posixpath.basename(path), ()):
            if file.is_deleted or not (path.endswith(f"/{file.path}") or file.path.endswith(f"/{path}")):
                continue
            here, there = self._fit(file, path), self._fit(file, self._true_paths.get(file.path, file.path))
            is_named_in_full = path == posixpath.normpath(file.written_path) != f"b/{file.path}"
            if here > there or (here and is_named_in_full):
                fitting.append(file)
            elif not there:
                unsettled.append(file)
        if len(fitting) == 1:
            self._true_paths[fitting[0].path] = path
            return Located(fitting[0].path, fitting[0])
        return Located(path, namesake=next((file.path for file in fitting + unsettled), None))

    def _fit(self, file: FileDiff, path: str) -> int:
        """2 if the checkout's `path` is the diff's new version by its hash, 1 if it has the lines shown, else 0."""
        import hashlib  # Few runs need it, and start-up time counts.

        content = self._checkout.read(path)
        if content is None or not file.agrees_with(content):
            return 0
        blob = hashlib.sha1(b"blob %d\0%s" % (len(content), content), usedforsecurity=False).hexdigest()
        return 2 if file.new_blob and blob.startswith(file.new_blob) else 1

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
