"""What is known of a workspace's files, brought up to date by each look."""

import os
from collections.abc import Callable

from checkrein.workspaces.capture.limits import Tally
from checkrein.workspaces.capture.scan import Folders, Scan
from checkrein.workspaces.capture.watcher import Watcher
from checkrein.workspaces.config import WorkspaceConfig
from checkrein.workspaces.entries import Entry, Sink, Unread, read_entry
from checkrein.workspaces.exclusions import Exclusions
from checkrein.workspaces.git.layout import common_folder, linked_folder
from checkrein.workspaces.paths import is_within, lstat

FileSteps = dict[bytes, tuple[Entry | None, Entry | None]]
Progress = Callable[[int, int], None]


class Tree:
    def __init__(self, root: bytes, config: WorkspaceConfig, folders: Folders, git_folders: set[bytes]) -> None:
        self.root = root
        self.folders = folders
        self.git_folders = git_folders
        self.exclusions = Exclusions(root, config)
        self.tally = Tally(root, config)
        self._watcher = Watcher(enabled=config.watch)
        self._linked: set[bytes] = set()
        self._scanned_inode: int | None = None
        for folder, entries in folders.items():
            for name, entry in entries.items():
                self.tally.add(folder + b"/" + name, 1, entry.size)

    def look(self, sink: Sink, progress: Progress, *, fully: bool) -> FileSteps:
        """Returns each entry that is no longer as it was, though that may be only in its signature."""
        scan = Scan(self.folders, self.git_folders, self.exclusions, self._watcher, self.tally)
        scan.written, is_all = self._watcher.nominations()
        # No event tells that a folder above the workspace was renamed.
        inode = found.st_ino if (found := lstat(self.root)) else None
        fully = fully or not is_all or inode != self._scanned_inode
        outside = self._outside_paths()
        for top in (self.root, *outside):
            self.folders.setdefault(os.path.dirname(top), {})
        if not fully:
            scan.look_at([*scan.written, *self._linked, *outside])
        # A file that has just got a second name may have been written through it, and the first could be anywhere.
        if fully or scan.linked - self._linked:
            scan.look_at([self.root, *outside])
        self._linked, self._scanned_inode = scan.linked, inode
        self.tally.check()
        steps: FileSteps = {}
        for done, (path, new) in enumerate(scan.found.items()):
            progress(done, len(scan.found))
            if isinstance(new, Unread):
                scan.found[path] = None  # Its memory then serves for the entry.
                counted, new = new.st_size, read_entry(path, new, sink, self.exclusions.most_bytes)
                if (size := new.size if new else 0) != counted or new is None:
                    self.tally.add(path, -(new is None), size - counted)
            if (old := self.entry(path)) != new:
                steps[path] = old, new
        for path, (_, entry) in steps.items():
            put_entry(self.folders, path, entry)
        return steps

    def adopt_outside_repository(self) -> bool:
        """A linked worktree or a submodule has its git folder elsewhere. Returns whether that is news."""
        folder = linked_folder(self.root)
        if folder is None or is_within(folder, self.root) or folder in self.git_folders:
            return False
        self.git_folders.update((folder, common_folder(folder)))
        return True

    def entry(self, path: bytes) -> Entry | None:
        folder, _, name = path.rpartition(b"/")
        return self.folders.get(folder or b"/", {}).get(name)

    def covers(self, path: bytes) -> bool:
        """Whether a look would see a file there."""
        if not is_within(path, self.root):
            return False
        while (entry := self.entry(path)) is None and path != self.root:
            path = os.path.dirname(path)
        return entry is None or entry.type not in ("excluded", "rebuilt")

    def close(self) -> None:
        self._watcher.close()

    def _outside_paths(self) -> list[bytes]:
        """Of a repository that other worktrees share, only the configuration and refs count as this one's."""
        outside = {folder for folder in self.git_folders if not is_within(folder, self.root)}
        own = {folder for folder in outside if self.entry(folder) or folder == linked_folder(self.root)}
        shared = {folder for folder in outside - own if common_folder(folder) == folder}
        return [*(outside - shared), *(folder + name for folder in shared for name in (b"/config", b"/reftable"))]


def put_entry(folders: Folders, path: bytes, entry: Entry | None) -> None:
    folder, _, name = path.rpartition(b"/")
    if entry is None:
        folders.get(folder or b"/", {}).pop(name, None)
    else:
        folders.setdefault(folder or b"/", {})[name] = entry
    if entry and entry.type == "folder":
        folders.setdefault(path, {})
    else:
        folders.pop(path, None)
