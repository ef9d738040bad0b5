"""Keeps agents' calls away from the gate's own configuration, recipes, key and store."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from checkrein.changes.policy.matching import Attempt, unpacked
from checkrein.changes.policy.paths import destinations, may_be_path, names_a_path, takes_folders_whole
from checkrein.changes.target import Call, Target, Tool
from checkrein.errors import Refused


class OwnFiles:
    def __init__(self, files: Iterable[Path]) -> None:
        self.files = [file.absolute() for file in files]
        self._names = {file.name for file in self.files if file.suffix}
        """Those that mean the file in any argument. One such as `key` is also an ordinary word."""

    def attempt(self, agent: str, target: Target, tool: Tool, call: Call) -> Attempt:
        """The call as policy judges it, unless it is refused here."""
        self.check(call, bases := target.path_bases(call) or ())
        if not tool.writes:
            return Attempt(agent, tool, call, {}, bases)
        return Attempt(agent, tool, call, target.spellings(call), bases, target.parts(call, self.files))

    def check(self, call: Call, path_bases: Sequence[Path]) -> None:
        named = {text for name, text in _texts(call.arguments, "") if text in self._names or may_be_path(name, text)}
        places = {place for text in named for place in destinations(text, path_bases)}
        # A hard link, or another letter case on a disk that ignores it, is the same file by another name.
        inodes = {_inode(place) for place in places} - {None}
        for file in self.files if places else ():
            if _inode(file) in inodes or _is_among(file, places):
                raise _refusal(f"It names {file.name}, one of Checkrein's own files")
            if takes_folders_whole(call.tool) and not places.isdisjoint(_folders_above(file)):
                raise _refusal(f"It names a folder that holds {file.name}, one of Checkrein's own files")


def _texts(value: object, name: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value.strip()
        if names_a_path(name) and isinstance(items := unpacked(value), list):
            yield from ((name, item.strip()) for item in items if isinstance(item, str))
    elif isinstance(value, dict):
        for inner, item in value.items():
            yield from _texts(item, inner)
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, name)


def _is_among(file: Path, places: set[str]) -> bool:
    """SQLite's side files and the store's locks count as the store."""
    # Following a path costs a look at each of its folders, and only a link can end at another name.
    if not (any(file.name in place for place in places) or ".." in file.parts or os.path.islink(file)):  # noqa: PTH114
        return False
    own = {
        place + side
        for place in destinations(str(file), ())
        for side in ("", "-wal", "-shm", "-journal", "-locks", "-urgent")
    }
    return not own.isdisjoint(places)


def _inode(path: Path | str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116
        return status.st_dev, status.st_ino
    return None


def _folders_above(file: Path) -> set[str]:
    """A link on the way counts too, since moving it has the same effect."""
    folders = {*file.parents, *Path(os.path.realpath(file)).parents}
    return {place for folder in folders for place in destinations(str(folder), ())}


def _refusal(cause: str) -> Refused:
    return Refused("not_allowed", f"{cause}, which no agent may read or change. Tell a person what you wanted and why.")
