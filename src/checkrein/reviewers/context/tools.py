"""The tools that a model may call. They read the reviewed version's tracked files, and can do nothing else."""

import os
import posixpath
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import re2

from checkrein.errors import BadInput
from checkrein.review.checkout import Checkout, is_plain_path
from checkrein.review.diff.file import Diff, decode
from checkrein.review.exclusions import matcher
from checkrein.reviewers.context.excerpts import numbered_lines
from checkrein.reviewers.prompts import as_data, object_schema
from checkrein.reviewers.secrets import without_secrets
from checkrein.text import flattened, shortened, storable

LONGEST_RESULT = 12_000
_LARGEST_SEARCHED = 2 * 2**20
_SEARCH_SECONDS = 10

_GLOB = {"type": "string", "description": "A folder or a pattern as in .gitignore. Empty for all files."}
DEFINITIONS: dict[str, tuple[str, dict[str, Any]]] = {
    "read_file": (
        "Reads a file as the change leaves it, from a line onwards.",
        object_schema(path={"type": "string"}, start_line={"type": "integer"}),
    ),
    "search": (
        "Finds the lines that match a regular expression.",
        object_schema(pattern={"type": "string"}, glob=_GLOB),
    ),
    "list_files": ("Lists the repository's files.", object_schema(glob=_GLOB)),
}


class RepositoryTools:
    def __init__(self, checkout: Checkout, diff: Diff, is_visible: Callable[[str], bool] = lambda _: True) -> None:
        self._checkout, self._diff, self._is_visible = checkout, diff, is_visible

    def call(self, name: str, arguments: dict[str, Any]) -> str:
        """A mistake in the call is answered with a sentence, so that the model can try again."""
        try:
            if name == "read_file":
                rows = self._read(_text(arguments, "path"), arguments.get("start_line") or 1)
            elif name == "search":
                rows = self._search(_text(arguments, "pattern"), self._fitting(arguments))
            elif name == "list_files":
                rows = (f"{path}\n" for path in self._fitting(arguments))
            else:
                raise BadInput(f"The tools are {', '.join(DEFINITIONS)}.")
            return as_data("result", without_secrets(_as_much_as_fits(rows)))
        except BadInput as error:
            return storable(error.message)

    def lines_of(self, path: str) -> list[str] | None:
        content = self._content(path)
        return None if content is None else decode(content).removesuffix("\n").split("\n")

    @cached_property
    def _paths(self) -> dict[str, None]:
        """Where git can't tell which files are tracked, only the changed ones are known to be."""
        tracked = self._checkout.tracked_files or [
            path for path, file in self._diff.files.items() if not file.is_deleted
        ]
        return dict.fromkeys(sorted(path for path in tracked if is_plain_path(path) and self._is_visible(path)))

    def _content(self, path: str) -> bytes | None:
        root = self._checkout.root
        # A link is tracked, but what it leads to may not be.
        if path not in self._paths or (root and os.path.realpath(root / path) != str(root / path)):
            return None
        content = self._checkout.read(path)
        return None if content is None or b"\0" in content[:8000] else content

    def _fitting(self, arguments: dict[str, Any]) -> list[str]:
        glob = _text(arguments, "glob") if arguments.get("glob") else ""
        if glob.count("*") > 6:
            raise BadInput("A glob may have at most 6 stars.")
        return list(filter(matcher([glob]), self._paths) if glob.strip("./") else self._paths)

    def _read(self, path: str, start: object) -> Iterator[str]:
        if (lines := self.lines_of(posixpath.normpath(path))) is None:
            raise BadInput(f"{flattened(path, 200)} isn't a text file that this review can read. Try list_files.")
        if not (str(start).isdecimal() and len(str(start)) < 10 and 1 <= int(str(start)) <= len(lines)):
            raise BadInput(f"start_line must be from 1 to {len(lines)}.")
        return numbered_lines(lines, range(int(str(start)), len(lines) + 1))

    def _search(self, pattern: str, paths: list[str]) -> Iterator[str]:
        options = re2.Options()  # RE2 takes linear time, whatever pattern a model is talked into.
        options.log_errors = False
        try:
            expression = re2.compile(f"(?m){pattern}".encode(errors="replace"), options)
        except re2.error:
            raise BadInput(
                "The pattern isn't a regular expression in RE2's syntax. Escape brackets and dots."
            ) from None
        deadline = time.monotonic() + _SEARCH_SECONDS
        for path in paths:
            if time.monotonic() > deadline:
                yield f"The search ran out of time at {path}. Give a narrower glob.\n"
                return
            content = self._content(path) or b""
            if len(content) <= _LARGEST_SEARCHED and content and expression.search(content):
                matches = ((n, line) for n, line in enumerate(content.split(b"\n"), 1) if expression.search(line))
                yield from (f"{path}:{n}: {shortened(decode(line).strip(), 200)}\n" for n, line in matches)


def _text(arguments: dict[str, Any], name: str) -> str:
    if not (isinstance(value := arguments.get(name), str) and 0 < len(value) <= 1000):
        raise BadInput(f"{name} must be text of 1 to 1,000 characters.")
    return value


def _as_much_as_fits(rows: Iterator[str]) -> str:
    taken: list[str] = []
    length = 0
    for row in rows:
        if (length := length + len(row)) > LONGEST_RESULT:
            return "".join(taken) + "There is more. Ask from a later line, or for less."
        taken.append(row)
    return "".join(taken) or "Nothing was found."
