"""Where git keeps things. A git folder is a `.git`, or a submodule's or linked worktree's folder inside one."""

import os
import re

from checkrein.workspaces.paths import names_in, read_bytes

# Read as records of their own, or else rewritten by commands that change nothing, such as `status`, `gc` and `fetch`.
_MANAGED = re.compile(
    rb"HEAD|index|objects|refs|logs|packed-refs|sharedindex\..*|.*\.lock|gc\.(log|pid).*|info/refs|fsmonitor--daemon.*"
    rb"|ORIG_HEAD|FETCH_HEAD|AUTO_MERGE|(COMMIT|TAG|NOTES)_EDITMSG",
    re.DOTALL,
)
_OPERATION = re.compile(rb"(MERGE|CHERRY_PICK|REVERT|REBASE)_HEAD|MERGE_AUTOSTASH|BISECT_.*|rebase-.*|sequencer")


def is_git_folder(path: bytes, enclosing: bytes | None) -> bool:
    """It goes by the name, so that a repository with a part missing is still known for one."""
    if os.path.basename(path) == b".git":
        return True
    if enclosing is None:
        return False
    if path.startswith(enclosing + b"/modules/"):
        return any(os.path.isfile(path + name) for name in (b"/HEAD", b"/config"))
    return os.path.dirname(path) == enclosing + b"/worktrees"


def is_managed(path: bytes, git_folder: bytes) -> bool:
    """Whether it is kept as something other than a plain file, if at all."""
    inside = path[len(git_folder) + 1 :]
    return (b"/" not in inside or inside == b"info/refs") and bool(_MANAGED.fullmatch(inside))


def is_incidental(path: bytes, git_folder: bytes) -> bool:
    """A gc makes this folder if it is missing, for a file that is of no account."""
    return path == git_folder + b"/info" and set(names_in(path)) <= {b"refs"}


def common_folder(git_folder: bytes) -> bytes:
    """The one with the objects and the branches, which linked worktrees share."""
    parent, name = os.path.split(git_folder)
    return os.path.dirname(parent) if name != b".git" and os.path.basename(parent) == b"worktrees" else git_folder


def worktree_folders(common: bytes) -> list[bytes]:
    """The git folders of all the repository's working trees."""
    linked = [common + b"/worktrees/" + name for name in names_in(common + b"/worktrees")]
    return linked if has_setting(common, rb"bare\s*=\s*true") else [common, *linked]


def linked_folder(worktree: bytes) -> bytes | None:
    """The git folder that the working tree's `.git` points at, if that is a file or a link."""
    dot_git = worktree + b"/.git"
    if os.path.islink(dot_git):
        folder = os.path.realpath(dot_git)
    elif (text := read_bytes(dot_git)).startswith(b"gitdir: "):
        folder = os.path.realpath(os.path.join(worktree, text.removeprefix(b"gitdir: ").strip()))
    else:
        return None
    return folder if os.path.isfile(folder + b"/HEAD") else None


def worktree_of(git_folder: bytes) -> bytes:
    """For a submodule, this is just some path in the enclosing working tree."""
    named = read_bytes(git_folder + b"/gitdir").strip()
    return os.path.dirname(os.path.realpath(os.path.join(git_folder, named)) if named else git_folder)


def operation_files(git_folder: bytes) -> list[bytes]:
    """Those of a merge, rebase or the like in progress, which name objects that it will need."""
    tops = [git_folder + b"/" + name for name in names_in(git_folder) if _OPERATION.fullmatch(name)]
    return tops + [top + b"/" + name for top in tops for name in names_in(top)]


def has_setting(common: bytes, pattern: bytes) -> bool:
    return bool(re.search(rb"(?im)^\s*" + pattern, read_bytes(common + b"/config")))
