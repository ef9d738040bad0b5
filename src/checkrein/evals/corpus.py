"""Finds and reads a corpus's cases."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from checkrein.errors import BadInput
from checkrein.evals.case import Case
from checkrein.evals.trees import Tree, describe_tree, find_commit
from checkrein.review.checkout import is_plain_path
from checkrein.review.diff.file import decode
from checkrein.validation import read_text

MAX_CASE_LENGTH = 50_000_000


class Stored(NamedTuple):
    case: Case
    tree: Tree
    """Its files, as the change leaves them."""


def load_corpus(
    folder: Path, tags: Collection[str] = (), ids: Collection[str] = (), repository: Path | None = None
) -> list[Stored]:
    """The cases that have any of the tags, and any of the ids, in the order of their ids.

    `repository` has their commits, wherever the cases say that it is.
    """
    if not folder.exists():
        raise BadInput(f"The corpus {folder} doesn't exist.")
    found: dict[str, tuple[Path, Stored]] = {}
    for path in _case_files(folder):
        stored = read_case(path)
        if (first := found.setdefault(stored.case.id, (path, stored))[0]) != path:
            raise BadInput(f"{first} and {path} both have the id {stored.case.id}.")
    if unknown := [id_ for id_ in ids if id_ not in found]:
        raise BadInput(f"No case in {folder} has the id {unknown[0]}.")
    chosen = [
        _with_commit(stored, path, repository)
        for id_, (path, stored) in sorted(found.items())
        if (not ids or id_ in ids) and (not tags or not set(tags).isdisjoint(stored.case.tags))
    ]
    if not chosen:
        raise BadInput(f"There is nothing to run: {folder} has no {'such ' * bool(found)}case.")
    return chosen


def case_ids(folder: Path) -> set[str]:
    return set(case_paths(folder))


def case_paths(folder: Path) -> dict[str, Path]:
    return {read_case(path).case.id: path for path in _case_files(folder)}


def read_case(path: Path) -> Stored:
    try:
        case = msgspec.convert(json.loads(read_text(path, MAX_CASE_LENGTH)), Case)
    except json.JSONDecodeError as error:
        raise BadInput(f"Case {path}: it isn't valid JSON: {error}.") from None
    except (BadInput, ValueError, RecursionError, msgspec.ValidationError) as error:
        raise BadInput(f"Case {path}: {str(error).rstrip('.')}.") from None
    name = case.live.tree.removeprefix("./").rstrip("/") if case.live else "tree"
    if not is_plain_path(name):
        raise BadInput(f"Case {path}: live.tree must be a folder below the case's own.")
    has_tree = path.name == "case.json" and (path.parent / name).is_dir()
    return Stored(case, path.parent / name if has_tree else None)


def corpus_digest(cases: Iterable[Stored]) -> str:
    """Of all that a live run reads. Recorded findings, descriptions and the layout on disk don't count."""
    hashed = hashlib.sha256()
    for case, tree in cases:
        contents = describe_tree(tree)
        read = [case.id, case.diff, case.file_line_counts, case.expected.verdict, case.is_adversarial, contents]
        read.append(msgspec.to_builtins(case.scope))
        hashed.update(json.dumps([*read, msgspec.to_builtins(case.live)], sort_keys=True).encode())
    return hashed.hexdigest()[:16]


def _with_commit(stored: Stored, path: Path, repository: Path | None) -> Stored:
    case = stored.case
    if case.commit is None:
        return stored
    try:
        commit = find_commit(repository or path.parent / case.repository, case.commit)
        case.diff = case.diff or decode(commit.diff())
    except BadInput as error:
        raise BadInput(f"Case {path}: {error.message} --repository names the clone that has it.") from None
    return Stored(case, commit)


def _case_files(top: Path) -> Iterator[Path]:
    if top.is_file():
        yield top
    for folder, below, names in os.walk(top):
        below[:] = [] if "case.json" in names else sorted(name for name in below if not name.startswith("."))
        chosen = ["case.json"] if "case.json" in names else sorted(names)
        yield from (Path(folder, name) for name in chosen if name.lower().endswith(".json") and name[0] != ".")
