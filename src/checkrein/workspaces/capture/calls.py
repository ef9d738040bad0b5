"""The calls that are open, and which of them each step in the workspace belongs to."""

import os
from collections.abc import Mapping

import msgspec

from checkrein.workspaces.capture.repositories import GitLook, GitState, GitSteps
from checkrein.workspaces.capture.tree import FileSteps
from checkrein.workspaces.entries import Entry, differ
from checkrein.workspaces.git.layout import common_folder, linked_folder, worktree_folders, worktree_of
from checkrein.workspaces.git.refs import SYMBOLIC, read_ref
from checkrein.workspaces.paths import is_within
from checkrein.workspaces.shapes import HEAD, REF, REPOSITORY, STAGED, same


class OpenCall(msgspec.Struct):
    change_id: int
    began: float
    """On the clock of `processes.uptime`."""
    paths: set[bytes] | None = None
    """What a file tool names, with the folders that it may have to make. None for a shell command."""
    pinned: dict[bytes, Entry | None] = {}
    """Those of its paths that no look covers, as they were when it began."""
    files: FileSteps = {}
    git: GitSteps = {}
    packs: dict[bytes, list[bytes]] = {}
    overlapped: set[int] = set()
    lost: bool = False
    """The state from which it began is no longer stored."""

    def names(self) -> set[bytes]:
        """Of all the stored content that its undo and redo need."""
        entries = [*self.pinned.values(), *(entry for step in self.files.values() for entry in step)]
        logs = (image[-1] for (_, kind, _), step in self.git.items() if kind in (HEAD, REF) for image in step if image)
        names = {entry.content for entry in entries if entry and entry.content}
        return names.union((bytes.fromhex(log) for log in logs if log), *self.packs.values())


def attribute(calls: Mapping[int, OpenCall], ending: int | None, files: FileSteps, git: GitLook, root: bytes) -> None:
    """Gives each step to one call at most.

    A path stays with the open call that first changed it, so that its steps in any one change are consecutive.
    Otherwise it goes to a file tool that names it, or else to a shell command: the one that is ending, or the newest.
    """
    ordered = sorted(calls.values(), key=lambda call: (call.change_id == ending, call.change_id), reverse=True)
    shells = [call for call in ordered if call.paths is None]
    elsewhere, their_branches = _other_worktrees(git, root) if shells else (set(), set())
    for path, (old, new) in files.items() if calls else ():
        if differ(old, new) and not any(is_within(path, f) for f in elsewhere if common_folder(f) != f):
            takers = (
                [c for c in ordered if path in c.files] or [c for c in ordered if path in (c.paths or ())] or shells
            )
            if takers:
                takers[0].files[path] = takers[0].files.get(path, (old, new))[0], new
    for key, (before, after) in git.steps.items() if calls else ():
        folder, kind, name = key
        is_theirs = folder in elsewhere and kind in (HEAD, STAGED)
        is_theirs |= bool(before and after) and (folder, name) in their_branches
        takers = shells or [call for call in ordered if any(is_within(path, folder) for path in call.paths or ())]
        if takers and not (is_theirs or same(kind, before, after)):
            taker = next((call for call in ordered if key in call.git), takers[0])
            taker.git[key] = taker.git.get(key, (before, after))[0], after
    for call in ordered:
        for common, packs in git.packs.items() if call.git or call.paths is None else ():
            call.packs[common] = list(dict.fromkeys([*call.packs.get(common, ()), *packs]))


def guard_heads(call: OpenCall, states: Mapping[bytes, GitState]) -> None:
    """What is staged means something only beside its commit, so HEAD is a record even where it didn't move."""
    for folder in {folder for (folder, kind, _), step in call.git.items() if kind == STAGED and step[0] != step[1]}:
        if folder in states and (head := states[folder].images.get((HEAD, ""))):
            call.git.setdefault((folder, HEAD, ""), (head, head))


def named_paths(path: bytes) -> set[bytes]:
    """A file tool writes through links, and makes the folders that are missing."""
    paths = {os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))}
    paths.add(folder := os.path.realpath(path))
    while not os.path.lexists(folder := os.path.dirname(folder)):
        paths.add(folder)
    return paths


def _other_worktrees(git: GitLook, root: bytes) -> tuple[set[bytes], set[tuple[bytes, str]]]:
    """The git folders and branches of working trees outside the workspace, where someone else may be at work."""
    folders, branches = set(), set()
    for common in git.packs:
        for folder in worktree_folders(common):
            is_ours = folder == linked_folder(root) or is_within(worktree_of(folder), root)
            if not is_ours and (folder, REPOSITORY, "") not in git.steps:
                folders.add(folder)
                branches.add((common, (read_ref(folder, "HEAD") or "").removeprefix(SYMBOLIC)))
    return folders, branches
