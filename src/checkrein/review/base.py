"""The repository as it was before the change. What steers a review is read there, where the change can't alter it."""

import os
import posixpath
from collections.abc import Collection, Iterable
from pathlib import Path, PurePosixPath

from checkrein.errors import BadInput, Unavailable
from checkrein.review.checkout import Checkout, is_plain_path
from checkrein.review.diff.file import Diff

_LINK = "120000"


class BaseVersion:
    def __init__(self, checkout: Checkout, diff: Diff, ref: str | None) -> None:
        """Without a `ref`, the checkout stands in for the base, but only with files that the diff leaves alone."""
        self._checkout = checkout
        self._commit = ref and checkout.commit_of(ref)
        self._touched = {path for file in diff.files.values() for path in (file.path, file.old_path) if path}

    def read(self, paths: Collection[str]) -> dict[str, bytes]:
        """Those of the files that exist, and all the files in those that are folders."""
        if self._commit:
            return self._read_from_commit(self._commit, paths)
        if self._checkout.root is None:
            return {}
        root = self._checkout.root
        inside = [file.relative_to(root).as_posix() for path in paths for file in sorted((root / path).rglob("*"))]
        contents = {path: self._checkout.read(path) for path in (*paths, *inside) if self._is_as_it_was(path)}
        return {path: content for path, content in contents.items() if content is not None}

    def generated(self, paths: Collection[str]) -> set[str]:
        """Those that .gitattributes marks `linguist-generated`."""
        attributes = with_each_folder(paths, ".gitattributes")
        if self._commit is None and any(posixpath.basename(path) == ".gitattributes" for path in self._touched):
            return set()
        if not (self._checkout.in_git and any(b"linguist-generated" in one for one in self.read(attributes).values())):
            return set()
        import tempfile  # Few runs need it, and start-up time counts.

        given = b"".join(os.fsencode(path) + b"\0" for path in paths)
        try:
            with tempfile.TemporaryDirectory(prefix="checkrein-") as folder:
                index = Path(folder, "index")
                self._checkout.git("read-tree", self._commit or "HEAD", index=index)
                options = ("--cached", "--stdin", "-z", "linguist-generated")
                fields = os.fsdecode(self._checkout.git("check-attr", *options, given=given, index=index)).split("\0")
        except (BadInput, Unavailable):
            return set()
        return {path for path, value in zip(fields[::3], fields[2::3], strict=False) if value in ("set", "true")}

    def _read_from_commit(self, commit: str, paths: Collection[str], *, follows_links: bool = True) -> dict[str, bytes]:
        contents, ordered = {}, sorted(f":(literal){path}" for path in paths)
        for start in range(0, len(ordered), 500):
            for entry in self._checkout.git_paths("ls-tree", "-r", "-z", commit, "--", *ordered[start : start + 500]):
                about, _, path = entry.partition("\t")
                mode, _, blob = about.split()
                content = self._checkout.read_blob(blob)
                if content is not None and mode == _LINK:
                    target = posixpath.normpath(posixpath.join(posixpath.dirname(path), os.fsdecode(content)))
                    is_followed = follows_links and is_plain_path(target)
                    linked = self._read_from_commit(commit, [target], follows_links=False) if is_followed else {}
                    content = linked.get(target)
                if content is not None:
                    contents[path] = content
        return contents

    def _is_as_it_was(self, path: str) -> bool:
        if not self._checkout.has(path):
            return False
        real = self._checkout.relative(os.path.realpath(Path(str(self._checkout.root), path)))
        # By its ending, since a diff may name a file from another folder than the root.
        names = [f"/{name}" for name in (path, real) if name]
        is_touched = any(name.endswith(f"/{one}") or one.endswith(name) for one in self._touched for name in names)
        return not is_touched and not self._checkout.is_untracked(real or "")


def with_each_folder(paths: Iterable[str], name: str) -> list[str]:
    """`name` in the root, and in each folder on the way to one of `paths`. The outermost come first."""
    folders = {PurePosixPath(), *(folder for path in paths for folder in PurePosixPath(path).parents)}
    return [str(folder / name) for folder in sorted(folders, key=lambda one: (len(one.parts), one))]
