"""A temporary copy of the base for linters to run in. Making it writes nothing to the checkout or its repository."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from checkrein.review.checkout import Checkout, enclosing_root

_LARGEST_COPIED = 2**20
# Linters write to these, so the base must have its own.
_CACHE_OR_OUTPUT = re.compile(r".*cache.*|.*\.tsbuildinfo|target|dist|build|out|coverage|\.next|\.turbo", re.IGNORECASE)


@contextmanager
def copy_of_base(checkout: Checkout, base: str) -> Iterator[Path]:
    """Yields the copy's counterpart of the checkout's root."""
    root = checkout.root or Path.cwd()
    repository, commit = Checkout(top := enclosing_root(root)), checkout.fork_from(base)
    with tempfile.TemporaryDirectory(prefix="checkrein-base-", ignore_cleanup_errors=True) as folder:
        copy = Path(folder).resolve() / (top.name or "base")  # The same name, which may be a package's.
        _start_repository(copy / ".git", repository, commit)
        repository.git("read-tree", commit, index=copy / ".git/index")
        repository.git("checkout-index", "--all", f"--prefix={copy}/", index=copy / ".git/index")
        _lend_untracked(repository, top, copy)
        yield copy / root.relative_to(top)


def _start_repository(folder: Path, repository: Checkout, commit: str) -> None:
    """Linters ask git for a project's top and its files. This one borrows the objects of the real repository."""
    objects = repository.git("rev-parse", "--path-format=absolute", "--git-path", "objects")
    (folder / "objects/info").mkdir(parents=True)
    (folder / "refs").mkdir()
    (folder / "objects/info/alternates").write_bytes(objects)
    (folder / "HEAD").write_text(f"{commit}\n")
    if len(commit) == 64:
        (folder / "config").write_text("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n")


def _lend_untracked(repository: Checkout, top: Path, copy: Path) -> None:
    """A linter needs the installed packages, generated code and local settings that git doesn't have."""
    for name in repository.git_paths("ls-files", "-z", "--others", "--directory"):
        source, target = top / name, copy / name
        is_inside = Path(os.path.realpath(target.parent)).is_relative_to(copy)
        if _CACHE_OR_OUTPUT.fullmatch(source.name) or os.path.lexists(target) or not is_inside:
            continue
        with suppress(OSError):  # Such as when its folder is new, and so isn't in the base.
            if source.is_file() and source.stat().st_size <= _LARGEST_COPIED:
                shutil.copy(source, target)
            else:
                target.symlink_to(source)
