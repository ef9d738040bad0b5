"""The reviewed code on disk and in git. Nothing outside its root is ever read."""

import os
import re
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from pathlib import Path

from checkrein.errors import BadInput, Unavailable

MAX_FILE_BYTES = 64 * 2**20

DIFF_OPTIONS = (
    *("--no-color", "--no-ext-diff", "--no-textconv", "--submodule=short", "--relative"),
    *("--find-renames", "--unified=3", "--src-prefix=a/", "--dst-prefix=b/"),
)
_LEAVING_NO_TRACE = ("-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")


def enclosing_root(folder: Path) -> Path:
    """The top of the git checkout that holds `folder`, or else the folder itself."""
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)


def is_plain_path(path: str) -> bool:
    """Whether it stays below whatever folder it is joined to, and out of git's own files."""
    return {"", ".", "..", ".git"}.isdisjoint(path.lower().split("/")) and "\0" not in path


class Checkout:
    def __init__(self, root: Path | None, line_counts: Mapping[str, int] | None = None, *, tracks_all: bool = False):
        """`line_counts` are the lengths of files that aren't there to be read.

        `tracks_all` is for a folder that holds a commit's files and nothing else, without git to list them.
        """
        self._tracks_all = tracks_all
        self.line_counts = line_counts or {}
        if root is not None and not root.is_dir():
            raise BadInput(f"The root {root} isn't a folder.")
        self.root = root and root.resolve()
        self.in_git = self.root is not None and (enclosing_root(self.root) / ".git").exists()

    def relative(self, absolute: str) -> str | None:
        """The path from the root, if it leads inside."""
        if self.root is None or "\0" in absolute:
            return None
        # The folder may be reached through a link, but the file keeps its own name.
        folder, name = os.path.split(os.path.normpath(absolute))
        try:
            path = Path(os.path.realpath(folder), name)
        except (OSError, ValueError):
            return None
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else None

    def has(self, path: str) -> bool:
        return self._file(path) is not None

    def read(self, path: str) -> bytes | None:
        file = self._file(path)
        try:
            return file.read_bytes() if file and file.stat().st_size <= MAX_FILE_BYTES else None
        except OSError:
            return None

    def read_blob(self, blob: str) -> bytes | None:
        if not self.in_git or not re.fullmatch("[0-9a-f]{7,64}", blob):
            return None
        try:
            return self.git("cat-file", "blob", blob)
        except (BadInput, Unavailable):
            return None

    def diff_since(self, base: str) -> bytes:
        """The working tree's tracked files, against where HEAD left `base`, whatever git's configuration says."""
        return self.git("diff", *DIFF_OPTIONS, self.fork_from(base), "--")

    def fork_from(self, base: str) -> str:
        """The commit at which HEAD left `base`."""
        try:
            return self.git("merge-base", "--end-of-options", base, "HEAD").decode().strip()
        except BadInput as error:
            advice = "In a shallow clone, fetch the base and its history first."
            raise BadInput(f"No common ancestor of {base} and HEAD was found. {error} {advice}") from None

    @cached_property
    def tracked_files(self) -> frozenset[str] | None:
        """None if there is no telling."""
        if self._tracks_all and self.root:
            return frozenset(path.relative_to(self.root).as_posix() for path in self.root.rglob("*") if path.is_file())
        try:
            return (frozenset(self.git_paths("ls-files", "-z")) or None) if self.in_git else None
        except (BadInput, Unavailable):
            return None

    def is_untracked(self, path: str) -> bool:
        return self.tracked_files is not None and path not in self.tracked_files

    def head(self) -> str | None:
        try:
            return self.commit_of("HEAD") if self.in_git else None
        except (BadInput, Unavailable):
            return None

    def commit_of(self, ref: str) -> str:
        try:
            return self.git("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").decode().strip()
        except BadInput:
            raise BadInput(f"git knows no commit named {ref}. In a shallow clone, fetch it first.") from None

    def read_at(self, ref: str, path: str) -> bytes | None:
        """A file as a commit has it. The path is from the root."""
        commit = self.commit_of(ref)
        try:
            return self.git("cat-file", "blob", f"{commit}:./{path}")
        except BadInput:
            return None

    def has_stored_credential(self) -> bool:
        """Whether git's configuration holds a token, as actions/checkout leaves one by default."""
        try:
            return self.in_git and bool(self.git("config", "--name-only", "--get-regexp", r"^http\..*extraheader$"))
        except (BadInput, Unavailable):
            return False

    def _file(self, path: str) -> Path | None:
        if self.root is None:
            return None
        try:
            file = Path(os.path.realpath(self.root / path))
            return file if file.is_relative_to(self.root) and file.is_file() else None
        except (OSError, ValueError):
            return None

    def git(self, *arguments: str, given: bytes = b"", index: Path | None = None) -> bytes:
        """`given` is its standard input, and `index` a file to use in place of the repository's own index."""
        import subprocess  # Most runs don't need it, and start-up time counts.

        environment = None if index is None else os.environ | {"GIT_INDEX_FILE": str(index)}
        try:
            command = ["git", *_LEAVING_NO_TRACE, *arguments]
            done = subprocess.run(command, cwd=self.root, env=environment, capture_output=True, input=given)
        except OSError as error:
            raise Unavailable(f"git can't be run: {error.strerror}.") from error
        if done.returncode:
            complaint = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise BadInput(f"git {arguments[0]} failed{f': {complaint}' if complaint else ''}.")
        return done.stdout

    def git_paths(self, *arguments: str) -> list[str]:
        """For a command that ends each path with a NUL."""
        return os.fsdecode(self.git(*arguments)).split("\0")[:-1]


def as_checkout(root: Path | str | Checkout | None) -> Checkout:
    return root if isinstance(root, Checkout) else Checkout(None if root is None else Path(root))


class Snapshot(Checkout):
    """Files that come from elsewhere than a folder. Each is asked for once."""

    def __init__(self, fetch: Callable[[str], bytes | None]) -> None:
        super().__init__(None)
        self._fetch = cache(fetch)

    def has(self, path: str) -> bool:
        return self.read(path) is not None

    def read(self, path: str) -> bytes | None:
        return self._fetch(path) if is_plain_path(path) else None
