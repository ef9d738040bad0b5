"""Reads HEAD, refs and stashes from their files."""

import os
import re
from collections.abc import Callable, Iterator, Mapping

from checkrein.workspaces.git.layout import common_folder, operation_files
from checkrein.workspaces.git.private import PrivateGit
from checkrein.workspaces.paths import from_text, read_bytes, to_text
from checkrein.workspaces.shapes import HEAD, REF, STASH, GitImage, GitKey

STASH_REF = "refs/stash"
REMOTES = "refs/remotes/"
SYMBOLIC = "ref: "
_OBJECT_ID = re.compile(rb"\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b")
_PACKED = re.compile(rb"^([0-9a-f]{40,64}) (.+)$", re.MULTILINE)
_LOGGED = re.compile(rb"^[0-9a-f]{40,64} ([0-9a-f]{40,64}) (.*)$", re.MULTILINE)


def files_under(folder: bytes) -> Iterator[bytes]:
    for at, _, names in os.walk(folder):
        yield from (at + b"/" + name for name in names if not name.endswith(b".lock"))


def read_refs(git_folder: bytes) -> dict[str, str]:
    # Loose ones are read first, as git does, since packing writes the packed file before it removes them.
    loose = {path[len(git_folder) + 1 :]: read_bytes(path).strip() for path in files_under(git_folder + b"/refs")}
    packed = {name: value for value, name in _PACKED.findall(read_bytes(git_folder + b"/packed-refs"))}
    # Beside a reftable, `refs/heads` is a file that keeps older versions of git out.
    packed.update((name, value) for name, value in loose.items() if value and name != b"refs/heads")
    return {to_text(name): to_text(value) for name, value in packed.items()}


def read_ref(git_folder: bytes, name: str) -> str | None:
    if loose := read_bytes(git_folder + b"/" + from_text(name)).strip():
        return to_text(loose)
    line = rb"(?m)^([0-9a-f]{40,64}) " + re.escape(from_text(name)) + rb"$"
    packed = re.search(line, read_bytes(git_folder + b"/packed-refs"))
    return packed[1].decode() if packed else None


def read_stashes(git_folder: bytes) -> list[tuple[str, str]]:
    """Oldest first, each as its commit and the rest of its line. Only the log tells of any but the newest."""
    if (newest := read_ref(git_folder, STASH_REF)) is None:
        return []
    logged = _LOGGED.findall(read_bytes(log_path(git_folder, STASH_REF)))
    stashes = [(commit.decode(), to_text(rest)) for commit, rest in logged]
    # The log is written before the ref. After a kill in between, the ref decides which is the newest.
    if not (places := [place for place, (commit, _) in enumerate(stashes) if commit == newest]):
        return [*stashes, (newest, "git <> 1 +0000\tstash")]
    return stashes[: places[-1] + 1]


def read_images(git_folder: bytes, keep_log: Callable[[bytes], str | None]) -> dict[GitKey, GitImage]:
    """`keep_log` is given the path of each reflog, and names its content."""
    images: dict[GitKey, GitImage] = {}
    refs, common = read_refs(git_folder), common_folder(git_folder)
    for name in sorted(refs.keys() - {STASH_REF}):
        images[REF, name] = refs[name], keep_log(log_path(git_folder, name))
    if head := read_ref(git_folder, "HEAD"):
        branch = head.removeprefix(SYMBOLIC) if head.startswith(SYMBOLIC) else None
        commit = (refs.get(branch) if common == git_folder else read_ref(common, branch)) if branch else head
        images[HEAD, ""] = branch, commit, keep_log(log_path(git_folder, "HEAD"))
    for position, (commit, entry) in enumerate(read_stashes(git_folder)):
        images[STASH, commit] = entry, str(position)
    return images


def log_path(git_folder: bytes, name: str) -> bytes:
    return git_folder + b"/logs/" + from_text(name)


def object_ids(text: bytes) -> set[str]:
    return {found.decode() for found in set(_OBJECT_ID.findall(text)) if found.strip(b"0")}


def pointed_at(images: Mapping[GitKey, GitImage | None]) -> set[str]:
    """The objects that HEAD, the refs and the stashes name."""
    named = (
        {HEAD: image[-2], REF: image[0], STASH: name}[kind]
        for (kind, name), image in images.items()
        if image and kind in (HEAD, REF, STASH)
    )
    return object_ids(" ".join(filter(None, named)).encode())


def remembered(git_folder: bytes) -> set[str]:
    """The objects that the reflogs and an operation in progress name."""
    return object_ids(b"\n".join(map(read_bytes, files_under(git_folder + b"/logs")))) | needed_by_operation(git_folder)


def needed_by_operation(git_folder: bytes) -> set[str]:
    return object_ids(b"\n".join(map(read_bytes, operation_files(git_folder))))


def repository_image(git_folder: bytes, images: Mapping[GitKey, GitImage]) -> GitImage:
    if common_folder(git_folder) != git_folder:
        return ("shared",)
    if not (os.path.isdir(git_folder + b"/objects") and os.path.isdir(git_folder + b"/refs")):
        return ("missing",)
    with PrivateGit(git_folder) as git:
        return ("present",) if git.existing(needed := pointed_at(images)) == needed else ("missing",)
