"""Compares the disk with what is known of it, by names and times alone."""

import os
import stat
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from checkrein.workspaces import databases
from checkrein.workspaces.capture.limits import Tally
from checkrein.workspaces.capture.watcher import Watcher
from checkrein.workspaces.entries import Entry, Unread, joint_signature, not_kept, signature
from checkrein.workspaces.exclusions import Exclusions
from checkrein.workspaces.git.layout import is_git_folder, is_managed
from checkrein.workspaces.paths import DRAFT, lstat

Folders = dict[bytes, dict[bytes, Entry]]
"""Each folder's entries, by its absolute path and then by their names."""


class Scan:
    """One look. It fills `found` with new entries, None for what has gone, and the stats of files to read."""

    def __init__(
        self, known: Folders, git_folders: set[bytes], exclusions: Exclusions, watcher: Watcher, tally: Tally
    ) -> None:
        self._known = known
        self._git_folders = git_folders
        self._exclusions = exclusions
        self._watcher = watcher
        self._tally = tally
        self._covered: set[bytes] = set()
        self.written: Collection[bytes] = ()
        """Files to read whatever their times say. A second write through a memory map changes none of them."""
        self.found: dict[bytes, Entry | Unread | None] = {}
        self.linked: set[bytes] = set()
        """The files seen that have other names too, through which they can change without an event."""

    def look_at(self, paths: Iterable[bytes]) -> None:
        """At each path, and all that is under it."""
        for path in sorted(set(paths)):
            folder, name = os.path.split(path)
            if folder in self._known and folder not in self._covered:
                names = {name, name.rpartition(b"-")[0]} if name.endswith(databases.SIDES) else {name}
                if (old := self._known[folder].get(name)) and old.type == "database":
                    names.update(name + side for side in databases.SIDES)
                with suppress(PermissionError):
                    found = {name: lstat(os.path.join(folder, name)) for name in names if name}
                    self._compare(folder, found, self._git_folder_around(folder))

    def _compare(self, folder: bytes, found: Mapping[bytes, os.stat_result | None], git_folder: bytes | None) -> None:
        known, prefix = self._known.get(folder, {}), os.path.join(folder, b"")
        for name, now in sorted(found.items()):
            path, old = prefix + name, known.get(name)
            is_hidden = name == DRAFT or (git_folder and is_managed(path, git_folder))
            if now is None or is_hidden or (name.endswith(databases.SIDES) and databases.database_of(path)):
                self._note(path, old, None)
            elif stat.S_ISDIR(now.st_mode):
                self._enter(path, now, old, git_folder)
            else:
                if now.st_nlink > 1:
                    self.linked.add(path)
                if old is None or not self._is_unchanged(path, now, old):
                    why = self._exclusions.reason(path, now)
                    self._note(path, old, not_kept(why, now, lstat(path + b"-wal")) if why else Unread.of(now))

    def _is_unchanged(self, path: bytes, now: os.stat_result, old: Entry) -> bool:
        if old.type == "database":
            return old.signature == joint_signature(databases.stats_of(path)) and path not in self.written
        return old.signature == signature(now) and old.is_kept and path not in self.written

    def _enter(self, path: bytes, now: os.stat_result, old: Entry | None, git_folder: bytes | None) -> None:
        was_kept = old is not None and old.type == "folder"
        if why := self._exclusions.reason(path, now, was_kept=was_kept):
            self._note(path, old, not_kept(why, now))
            return
        if path in self._covered:
            return
        self._watcher.watch(path)
        entry = Entry("folder", stat.S_IMODE(now.st_mode))
        try:
            found = dict.fromkeys(self._known.get(path, ())) | _listing(path)
        except PermissionError:  # What was known of it stands, until it can be read again.
            self._note(path, old, entry if was_kept else not_kept("unreadable", now))
            return
        self._note(path, old, entry)
        self._covered.add(path)
        if path in self._git_folders or is_git_folder(path, git_folder):
            self._git_folders.add(git_folder := path)
        self._compare(path, found, git_folder)

    def _note(self, path: bytes, old: Entry | None, new: Entry | Unread | None) -> None:
        if old == new or path in self.found:
            return
        self.found[path] = new
        self._tally.count(path, old, new)
        if old and old.type == "folder" and not (isinstance(new, Entry) and new.type == "folder"):
            self._covered.add(path)
            self._git_folders.discard(path)
            for name, inside in self._known.get(path, {}).items():
                self._note(path + b"/" + name, inside, None)

    def _git_folder_around(self, folder: bytes) -> bytes | None:
        while folder not in self._git_folders:
            if folder == (folder := os.path.dirname(folder)):
                return None
        return folder


def _listing(folder: bytes) -> dict[bytes, os.stat_result | None]:
    found: dict[bytes, os.stat_result | None] = {}
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            try:
                found[entry.name] = entry.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
    return found
