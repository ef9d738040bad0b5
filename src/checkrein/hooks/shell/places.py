"""Where a path lies: in the workspace, in a temporary folder, among the gate's own files, or anywhere else."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from checkrein.hooks.setups import FROM_HOME
from checkrein.hooks.shell.command import Command, Word
from checkrein.hooks.shell.programs import arguments_of, matches, programs
from checkrein.hooks.shell.wrappers import found_by

_HOLDS_NOTHING = re.compile(r"/dev/(null|zero|tty|std\w+|fd/\d+|(tcp|udp)/.*)")
_ON_ANOTHER_MACHINE = re.compile(r"[^/]+:")
_SIDE_FILE = re.compile(r"-(wal|shm|journal|locks)$")


class Written(NamedTuple):
    path: Path
    """With its links followed, as the command would follow them."""
    removed: bool


def written_by(command: Command) -> Iterator[Written]:
    paths = [(path, False) for path in command.outputs]
    paths += [(path, removed) for word, removed in _written_words(command) if (path := command.path(word))]
    for path, removed in paths:
        if not _HOLDS_NOTHING.fullmatch(path):
            yield Written(resolved(path, last_link=not removed), removed)


def resolved(path: str, *, last_link: bool = True) -> Path:
    folder, name = os.path.split(path)
    if last_link or name in ("", ".", ".."):
        return Path(os.path.realpath(path))
    return Path(os.path.realpath(folder), name)


def _written_words(command: Command) -> Iterator[tuple[Word, bool]]:
    if command.program == "find" and any(word.text == "-delete" for word in command.words):
        yield from ((word, True) for word in found_by(command))
    if command.program == "dd":
        yield from ((word.after(3), False) for word in command.words if word.text.startswith("of="))
    for writer in (writer for writer in programs().writers if command.words and matches(writer.command, command)):
        arguments = arguments_of(command)
        operands, option = arguments.operands, arguments.value(writer.options)
        chosen = {"all": operands, "rest": operands[1:], "last": operands[1:][-1:], "folder": [Word(".")], "none": []}
        words = chosen[writer.paths] if option is None else [option, *(operands if writer.paths == "all" else ())]
        for word in words:
            if command.program == "rsync" and _ON_ANOTHER_MACHINE.match(word.text):
                continue
            # Into a folder, `mv` and `cp` write only what they bring.
            copies = writer.paths == "last" and not writer.removes
            is_destination = copies or (command.program == "mv" and word is (option or operands[-1]))
            path = command.path(word) if is_destination else None
            if path and os.path.isdir(path):  # noqa: PTH112 (unlike Path's, it never raises)
                names = (Path(source.text).name for source in operands if source is not word)
                yield from ((Word(f"{path}/{name}"), False) for name in names)
            else:
                yield word, writer.removes or command.program == "ln"


@dataclass(frozen=True, slots=True)
class Places:
    """All of them have their links resolved."""

    workspace: Path
    home: Path
    temporary: Sequence[Path]
    own: Sequence[Path]
    """The gate's configuration, key and store."""
    hooks: Sequence[Path]
    """The clients' settings that hold the hooks, and the folder of what those run."""

    def is_outside(self, path: Path) -> bool:
        """Whether it lies where nothing keeps it and someone may miss it. `/**` stands for what isn't known."""
        if path.name == "**" and any(place.is_relative_to(path.parent) for place in (self.workspace, *self.temporary)):
            return False
        return not (path.is_relative_to(self.workspace) or any(self._is_scratch(path, one) for one in self.temporary))

    def _is_scratch(self, path: Path, temporary: Path) -> bool:
        """A project or a home may itself be under /tmp. What is around it there is no more scratch than it is."""
        if temporary not in path.parents:
            return False
        top = temporary / path.relative_to(temporary).parts[0]
        return not any(_leads_to(top, kept) for kept in (self.workspace, self.home))

    def own_file_at(self, path: Path) -> Path | None:
        plain = _SIDE_FILE.sub("", str(path)) + "/"
        return next((file for file in (*self.own, *self.hooks) if plain.startswith(f"{file}/")), None)

    def own_file_under(self, path: Path) -> Path | None:
        """What would go with this folder or glob. A whole workspace or home is another rule's matter."""
        if path.name in ("**", "{}") or any(_leads_to(path, whole) for whole in (self.workspace, self.home)):
            return None
        # The last accepted configuration outlasts its file.
        files = (file for file in (*self.own, *self.hooks) if file.suffix != ".toml" and _leads_to(path, file))
        return next(filter(os.path.lexists, files), None)

    def installed_hooks_under(self, path: Path) -> Iterator[Path]:
        """The workspace's settings in this folder or glob that hold the hooks now."""
        files = (file for file in self.hooks if file.is_relative_to(self.workspace) and _leads_to(path, file))
        return (file for file in files if file.is_file() and FROM_HOME.encode() in file.read_bytes())


def _leads_to(glob: Path, place: Path) -> bool:
    """Whether the glob names the place or a folder above it. As in a shell, a wildcard passes over a leading dot."""
    return len(glob.parts) <= len(place.parts) and all(
        name == wanted or (fnmatchcase(name, wanted) and name.startswith(".") == wanted.startswith("."))
        for wanted, name in zip(glob.parts, place.parts, strict=False)
    )
