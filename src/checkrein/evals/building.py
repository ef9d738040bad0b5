"""Writes cases from the commits that fixed bugs."""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

from checkrein.errors import BadInput
from checkrein.evals.corpus import MAX_CASE_LENGTH, case_paths
from checkrein.evals.fixes import BuggyChange, introducing_change, reversed_fix
from checkrein.evals.trees import Commit
from checkrein.review.checkout import Checkout, enclosing_root
from checkrein.review.diff.file import decode
from checkrein.text import shortened
from checkrein.validation import read_text

Method = Literal["introduced", "reversed"]

_FINDERS = {"introduced": introducing_change, "reversed": reversed_fix}
_LONGEST_DESCRIPTION = 2000


class Built(NamedTuple):
    fix: str
    status: Literal["written", "added", "exists", "skipped"]
    """`added` if it gave one more defect to a case that was there."""
    case: str | None
    reasons: list[str]
    """Why each method that was tried first couldn't be used."""


def find_fixes(repository: Checkout, revisions: Sequence[str], pattern: str) -> list[Commit]:
    """A commit that is named is a fix. In a range, those are whose subject or body matches the pattern."""
    found = []
    for revision in revisions:
        if ".." in revision:
            options = ("--no-merges", "--reverse", "--extended-regexp", "--regexp-ignore-case", f"--grep={pattern}")
            found += repository.git("rev-list", *options, "--end-of-options", revision, "--").decode().split()
        else:
            found.append(repository.commit_of(revision))
    return [Commit(repository, sha) for sha in dict.fromkeys(found)]


class Builder:
    def __init__(self, corpus: Path, methods: Sequence[Method], max_lines: int, tags: Collection[str]) -> None:
        self._corpus, self._methods, self._max_lines, self._tags = corpus, methods, max_lines, tags
        self._paths = case_paths(corpus)

    def build(self, fix: Commit) -> Built:
        reasons: list[str] = []
        for method in self._methods:
            try:
                change = _FINDERS[method](fix, self._max_lines)
            except BadInput as error:
                reasons += [error.message] * (error.message not in reasons)
            else:
                id_ = f"{method}-{(change.commit if method == 'introduced' else fix).sha[:10]}"
                return Built(fix.sha, self._store(id_, method, fix, change), id_, reasons)
        return Built(fix.sha, "skipped", None, reasons)

    def _store(
        self, id_: str, method: Method, fix: Commit, change: BuggyChange
    ) -> Literal["written", "added", "exists"]:
        """Bugs that one commit brought in share a case, since the statistics take cases to be independent."""
        is_new = id_ not in self._paths
        path = self._paths.setdefault(id_, self._corpus / f"{id_}.json")
        case = self._case(id_, method, change) if is_new else json.loads(read_text(path, MAX_CASE_LENGTH))
        defects, defect = case.setdefault("live", {}).setdefault("mustCatchSpecs", []), _defect(fix, change)
        if any(one["key"] == defect["key"] or _places(one) == _places(defect) for one in defects):
            return "exists"
        defects.append(defect)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            (draft := path.with_name(f".{path.name}")).write_text(json.dumps(case, indent=2) + "\n", encoding="utf-8")
            draft.replace(path)
        except OSError as error:
            raise BadInput(f"{path} can't be written: {error.strerror}.") from None
        return "written" if is_new else "added"

    def _case(self, id_: str, method: Method, change: BuggyChange) -> dict[str, Any]:
        # The message of a reversed fix would tell the reviewer the answer.
        title, _, description = (change.commit.message if method == "introduced" else "").partition("\n")
        corpus, root = self._corpus.resolve(), change.commit.repository.root or Path()
        return {
            "id": id_,
            "tags": list(dict.fromkeys([*self._tags, "live", "from-history", method])),
            "commit": change.commit.sha,
            **({} if enclosing_root(corpus) == root else {"repository": os.path.relpath(root, corpus)}),
            "expected": {"verdict": "REQUEST_CHANGES"},
            "live": {"prContext": {"title": title, "description": description.strip()}},
            "diff": decode(change.diff),
        }


def _defect(fix: Commit, change: BuggyChange) -> dict[str, Any]:
    first, *others = _windows(change)
    about = {"key": f"fixed-by-{fix.sha[:10]}", "description": shortened(fix.message, _LONGEST_DESCRIPTION)}
    return about | first | ({"altLocations": others} if others else {}) | {"blockingOnly": True}


def _windows(change: BuggyChange) -> Iterator[dict[str, Any]]:
    for path, lines in change.lines.items():
        for _, run in groupby(enumerate(sorted(set(lines))), key=lambda pair: pair[1] - pair[0]):
            numbers = [line for _, line in run]
            yield {"path": path, "lineStart": numbers[0], "lineEnd": numbers[-1]}


def _places(defect: dict[str, Any]) -> list[Any]:
    return [defect.get(name) for name in ("path", "lineStart", "lineEnd", "altLocations")]
