"""Runs git in a folder of our own that shares only a repository's objects.

In the repository itself, even commands that only read would rewrite its index, run its filters and hooks, or fetch.
"""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, BinaryIO, Self, cast

from checkrein.errors import Unavailable
from checkrein.text import flattened
from checkrein.workspaces.git.layout import has_setting

_CONFIG = "[core]\nprotectNTFS = false\nsplitIndex = false\nrepositoryformatversion = 1\n"
_SHA256 = "[extensions]\nobjectformat = sha256\n"


class GitFailed(Unavailable):
    pass


class PrivateGit:
    def __init__(self, common: bytes | None = None, *, shares_objects: bool = True) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix=b"checkrein-")
        self.folder = folder = self._temporary.name
        self.worktree = folder + b"/work"
        for name in (b"/refs", b"/objects/pack", b"/work"):
            os.makedirs(folder + name)
        is_sha256 = common is not None and has_setting(common, rb"objectformat\s*=\s*sha256")
        for name, text in ((b"/HEAD", "ref: refs/heads/none\n"), (b"/config", _CONFIG + _SHA256 * is_sha256)):
            with open(folder + name, "w") as file:
                file.write(text)
        self._environment = {
            b"PATH": os.environb.get(b"PATH", os.fsencode(os.defpath)),
            b"GIT_CONFIG_NOSYSTEM": b"1",
            b"GIT_CONFIG_GLOBAL": os.fsencode(os.devnull),
            b"GIT_LITERAL_PATHSPECS": b"1",
            b"GIT_DIR": folder,
            b"GIT_WORK_TREE": self.worktree,
        }
        if common is not None:
            with suppress(FileNotFoundError):
                shutil.copyfile(common + b"/shallow", folder + b"/shallow")
            if shares_objects and os.path.isdir(common + b"/objects"):
                self._environment[b"GIT_OBJECT_DIRECTORY"] = common + b"/objects"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._temporary.cleanup()

    def run(self, *arguments: str | bytes, given: bytes | IO[bytes] = b"") -> bytes:
        with self.stream(*arguments, given=given) as output:
            return output.read()

    @contextmanager
    def stream(self, *arguments: str | bytes, given: bytes | IO[bytes] = b"") -> Iterator[BinaryIO]:
        """Raises `GitFailed` at the end of the block."""
        with tempfile.TemporaryFile() as written, tempfile.TemporaryFile() as errors:
            if isinstance(given, bytes):
                written.write(given)
                written.seek(0)
                given = written
            try:
                git = subprocess.Popen(
                    ["git", *arguments],
                    stdin=given,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    cwd=self.worktree,
                    env=self._environment,
                )
            except FileNotFoundError:
                raise Unavailable("This needs git, which isn't on the PATH. Install it.") from None
            with git:
                yield cast(BinaryIO, git.stdout)
            if git.returncode:
                errors.seek(0)
                said = flattened(errors.read().decode(errors="replace"), 300)
                raise GitFailed(f"git {os.fsdecode(arguments[0])} failed: {said}.")

    def existing(self, object_ids: Iterable[str]) -> set[str]:
        if not (asked := lines(object_ids)):
            return set()
        answers = self.run("cat-file", "--batch-check=%(objectname)", "--buffer", given=asked)
        return {line for line in answers.decode().splitlines() if " " not in line}


def lines(items: Iterable[str]) -> bytes:
    return "".join(f"{item}\n" for item in items).encode()
