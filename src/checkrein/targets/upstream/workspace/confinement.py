"""Whether all that a call can write is in one workspace, and is of a kind that the workspace keeps."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from checkrein.changes.policy.paths import destinations, may_be_path
from checkrein.journal.records import Json
from checkrein.targets.upstream.recipes.schema_fields import last_part, named_values
from checkrein.workspaces.config import WorkspaceConfig
from checkrein.workspaces.exclusions import Exclusions


class Confined(NamedTuple):
    root: Path
    paths: Sequence[Path] | None = None
    """All that the call writes, if that is known."""


class NotConfined(Exception):
    """Its message is a sentence."""


def by_files(roots: Sequence[Path], files: Sequence[str], config: WorkspaceConfig) -> Confined:
    """For a call whose recipe has resolved the paths that it writes."""
    paths = [Path(file) for file in files]
    root = _root_of(roots, paths)
    exclusions = Exclusions(bytes(root), config)
    for path in paths:
        if ".git" in path.relative_to(root).parts:
            raise NotConfined(f"{path} is one of git's own files.")
        for part in [*_way_to(path, root), *_contents(path)]:
            found = _require_kept(part, root, exclusions)
            # A server that saves by replacing a file loses these. The recipe puts one back, and mentions the other.
            if stat.S_ISREG(found.st_mode) and (found.st_nlink > 1 or found.st_uid != os.geteuid()):
                raise NotConfined(f"The workspace doesn't keep the owner or the hard links of {part}.")
    return Confined(root, None if any(path.is_dir() for path in paths) else paths)


def by_arguments(
    roots: Sequence[Path], arguments: Json, folders: Sequence[str], working_folder: Path, config: WorkspaceConfig
) -> Confined:
    """`folders` are the arguments that say where the call works. Any other relative path starts there."""
    named = [str(arguments[name]) for name in folders if name in arguments]
    written = [place for text in named for place in _places(text, working_folder)]
    if any("$" in text for text in named) and not all(map(os.path.lexists, written)):
        raise NotConfined("It names a folder with a variable in it, which the server may fill in.")
    root = _root_of(roots, written)
    for name, value in named_values(arguments, ""):
        if isinstance(value, str) and name not in folders and may_be_path(last_part(name), "any"):
            _root_of([root], places := _places(value, root))
            written += [] if folders else places  # Beside a folder, they may only be read, as by `git add`.
    exclusions = Exclusions(bytes(root), config)
    for part in (part for path in written for part in _way_to(path, root)):
        _require_kept(part, root, exclusions)
    return Confined(root)


def _way_to(path: Path, root: Path) -> list[Path]:
    return [path, *(root / parent for parent in path.relative_to(root).parents[:-1])]


def _places(text: str, base: Path) -> list[Path]:
    if "\0" in text:
        raise NotConfined("It names a path that has a NUL in it.")
    return [Path(place) for place in destinations(text, [base]) if not os.path.islink(place)]  # noqa: PTH114


def _root_of(roots: Sequence[Path], paths: Sequence[Path]) -> Path:
    if not paths and len(roots) > 1:
        raise NotConfined("Its arguments don't say which of the workspaces it writes in.")
    for root in roots:
        if all(path.is_relative_to(root) for path in paths):
            return root
    outside = [path for path in paths if not any(path.is_relative_to(root) for root in roots)]
    raise NotConfined(f"{outside[0]} is outside its workspace." if outside else "It spans two workspaces.")


def _contents(path: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(path):
        yield from (Path(folder, name) for name in (*folders, *files))


def _require_kept(path: Path, root: Path, exclusions: Exclusions) -> os.stat_result:
    try:
        found = path.lstat()
    except OSError:
        found = root.stat()  # What is yet to be made may be a folder.
    if exclusions.reason(bytes(path), found):
        raise NotConfined(f"The workspace doesn't keep {path}.")
    return found
