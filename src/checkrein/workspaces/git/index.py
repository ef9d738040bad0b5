"""What is staged. Entries are compared, never the index's bytes, which every `git status` may rewrite."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress

from checkrein.workspaces.git.layout import common_folder
from checkrein.workspaces.git.locks import write_whole
from checkrein.workspaces.git.private import GitFailed, PrivateGit
from checkrein.workspaces.paths import from_text, lstat, names_in, read_bytes, to_text
from checkrein.workspaces.shapes import GitImage

# Only `--debug` shows intent-to-add.
_DEBUG = re.compile(rb"\0  ctime: [^\n]*\n[^\n]*\n[^\n]*\n[^\n]*\n  size: \d+\tflags: ([0-9a-f]+)\n")
_FLAGS = {"assume-unchanged": 1 << 15, "intent-to-add": 1 << 29, "skip-worktree": 1 << 30}
_ALL_FLAGS = sum(_FLAGS.values())
_SUBMODULE = "160000"


def read_listing(git_folder: bytes) -> bytes:
    """Each entry as `mode object stage<tab>path<tab>flags<NUL>`. An index that git can't read has none."""
    with PrivateGit(common_folder(git_folder)) as git:
        return _listing(git) if _copy_index(git_folder, git) else b""


def staged_images(entries: Iterable[bytes]) -> dict[str, GitImage]:
    """A path in the middle of a merge has an entry for each side."""
    images: dict[str, GitImage] = {}
    for entry in sorted(filter(None, entries)):
        described, _, rest = entry.partition(b"\t")
        name, _, bits = rest.rpartition(b"\t")
        flags = " ".join(flag for flag, bit in _FLAGS.items() if int(bits) & bit) if bits != b"0" else None
        earlier = images.get(path := to_text(name))
        images[path] = (f"{earlier[0]}, {described.decode()}" if earlier else described.decode(), flags)
    return images


def staged_differences(old: bytes, new: bytes) -> dict[str, tuple[GitImage | None, GitImage | None]]:
    sides = set(old.split(b"\0")), set(new.split(b"\0"))
    paths = {_path_in(entry) for entry in sides[0] ^ sides[1]}
    before, after = (staged_images(entry for entry in side if _path_in(entry) in paths) for side in sides)
    return {path: (before.get(path), after.get(path)) for path in sorted(before.keys() | after.keys())}


def staged_objects(images: Iterable[GitImage | None]) -> set[str]:
    return {entry.split()[1] for image in images for entry in _entries(image) if not entry.startswith(_SUBMODULE)}


def write_staged(git_folder: bytes, wanted: Mapping[str, GitImage | None]) -> None:
    """Edits a copy and renames it. The caller holds `index.lock`."""
    by_path = {from_text(path): image for path, image in wanted.items()}

    def flagged(flag: str) -> list[bytes]:
        return [path for path, image in by_path.items() if image and flag in (image[1] or "")]

    with PrivateGit(common_folder(git_folder)) as git:
        if _copy_index(git_folder, git) and not _listing(git):
            os.unlink(git.folder + b"/index")
        old = lstat(git.folder + b"/index")
        git.run("update-index", "--force-remove", "-z", "--stdin", given=_joined(by_path))
        intended = set(flagged("intent-to-add"))
        added = [
            entry.encode() + b"\t" + path
            for path, image in by_path.items()
            for entry in _entries(image)
            if path not in intended
        ]
        git.run("update-index", "-z", "--index-info", given=_joined(added))
        if intended:
            for path in intended:
                _make_placeholder(git.worktree + b"/" + path, _entries(by_path[path])[0])
            git.run("add", "-Nf", "--pathspec-from-file=-", "--pathspec-file-nul", given=_joined(intended))
        for flag in ("assume-unchanged", "skip-worktree"):
            if paths := flagged(flag):
                git.run("update-index", f"--{flag}", "-z", "--stdin", given=_joined(paths))
        if edited := read_bytes(git.folder + b"/index"):
            # Git trusts the times of entries that are older than the index, so a newer index could hide an edit.
            write_whole(git_folder + b"/index", edited, old.st_mtime_ns if old else None)


def _copy_index(git_folder: bytes, git: PrivateGit) -> bool:
    names = [name for name in names_in(git_folder) if name == b"index" or name.startswith(b"sharedindex.")]
    for name in names:
        with suppress(FileNotFoundError):
            shutil.copy2(os.fsdecode(git_folder + b"/" + name), os.fsdecode(git.folder))
    return b"index" in names


def _listing(git: PrivateGit) -> bytes:
    try:
        listed = git.run("ls-files", "--stage", "--debug", "-z")
    except GitFailed:
        return b""
    return _DEBUG.sub(lambda found: b"\t%d\0" % (int(found[1], 16) & _ALL_FLAGS), listed)


def _path_in(entry: bytes) -> bytes:
    return entry[entry.find(b"\t") : entry.rfind(b"\t")]


def _entries(image: GitImage | None) -> list[str]:
    return str(image[0]).split(", ") if image else []


def _joined(items: Iterable[bytes]) -> bytes:
    return b"".join(item + b"\0" for item in items)


def _make_placeholder(path: bytes, entry: str) -> None:
    """Only `git add` can mark an entry as intended, and it takes the mode from a file."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    if entry.startswith("120000"):
        os.symlink(b"placeholder", path)
    else:
        os.close(os.open(path, os.O_CREAT, 0o700 if entry.startswith("100755") else 0o600))
