"""A case's files: a folder beside it, or a commit of a repository."""

import hashlib
import shutil
import tempfile
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from checkrein.errors import BadInput
from checkrein.review.checkout import DIFF_OPTIONS, Checkout, Snapshot, enclosing_root


class Commit(NamedTuple):
    repository: Checkout
    sha: str

    @property
    def parent(self) -> "Commit":
        """The first, so that a merge stands for all that it brought in."""
        try:
            return Commit(self.repository, self.repository.commit_of(f"{self.sha}^"))
        except BadInput:
            raise BadInput(f"{self.sha[:10]} has no parent in this clone.") from None

    @property
    def message(self) -> str:
        shown = self.repository.git("log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%B", self.sha)
        return shown.decode(errors="replace").strip()

    def diff(self, since: "Commit | None" = None) -> bytes:
        return self.repository.git("diff", *DIFF_OPTIONS, (since or self.parent).sha, self.sha, "--")


Tree = Path | Commit | None


def repository_at(folder: Path) -> Checkout:
    repository = Checkout(enclosing_root(folder.resolve()) if folder.is_dir() else None)
    if not repository.in_git:
        raise BadInput(f"{folder} isn't in a git repository.")
    return repository


def find_commit(folder: Path, ref: str) -> Commit:
    repository = repository_at(folder)
    return Commit(repository, repository.commit_of(ref))


def checkout_of(tree: Tree, line_counts: Mapping[str, int]) -> Checkout:
    return (
        Snapshot(partial(tree.repository.read_at, tree.sha))
        if isinstance(tree, Commit)
        else Checkout(tree, line_counts)
    )


def copy_tree(tree: Tree, target: Path) -> None:
    """A commit comes without its repository, whose later history holds the fix."""
    if isinstance(tree, Commit):
        with tempfile.TemporaryDirectory(prefix="checkrein-index-") as scratch:
            git = partial(tree.repository.git, index=Path(scratch, "index"))
            git("read-tree", tree.sha)
            git("checkout-index", "--all", f"--prefix={target}/")
    elif tree:
        shutil.copytree(tree, target, symlinks=True, dirs_exist_ok=True)


def describe_tree(tree: Tree) -> object:
    """Equal for equal contents."""
    if isinstance(tree, Commit):
        return tree.sha
    files = sorted(path for path in tree.rglob("*") if path.is_file()) if tree else []
    return {path.relative_to(tree or "").as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}
