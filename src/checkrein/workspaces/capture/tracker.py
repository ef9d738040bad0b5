"""Follows one workspace from look to look. Only one thread may use it at a time."""

from collections.abc import Iterable

from checkrein.content.content import Content
from checkrein.content.writer import Writer
from checkrein.workspaces.capture.calls import OpenCall, attribute, guard_heads, named_paths
from checkrein.workspaces.capture.conclusion import conclude
from checkrein.workspaces.capture.repositories import GitState, Repositories
from checkrein.workspaces.capture.snapshot import Known, Snapshot
from checkrein.workspaces.capture.tree import FileSteps, Progress, Tree
from checkrein.workspaces.captured import Captured
from checkrein.workspaces.config import WorkspaceConfig
from checkrein.workspaces.entries import Entry, read_entry
from checkrein.workspaces.paths import lstat
from checkrein.workspaces.processes import uptime

_MOST_NOTES = 500
_STALE_BYTES_ALLOWED = 100_000
_STALE_SHARE_ALLOWED = 0.2
_NOTES_WORTH_COMPACTING = 20


class Tracker:
    """After an exception it is ahead of the store, and must be replaced by one that is loaded afresh."""

    def __init__(
        self, root: bytes, content: Content, config: WorkspaceConfig, snapshot: Snapshot, known: Known
    ) -> None:
        self._content = content
        self._snapshot = snapshot
        self._known = known
        self._tree = Tree(root, config, known.folders, known.git_folders)
        self._repositories = Repositories(known.states)
        self.calls: dict[int, OpenCall] = {}
        self._writer: Writer = snapshot.writer()
        self._files: FileSteps = {}
        self._states: dict[bytes, GitState | None] = {}

    def scan(self, progress: Progress = lambda *_: None) -> None:
        self._look(progress=progress, fully=True)
        self._save(compact=self._snapshot.notes > _NOTES_WORTH_COMPACTING)

    def begin(self, change_id: int, paths: Iterable[bytes] | None) -> None:
        self._look()
        call = OpenCall(change_id, uptime(), overlapped=set(self.calls))
        if paths is not None:
            call.paths = {named for path in paths for named in named_paths(path)}
            call.pinned = {path: self._read(path) for path in call.paths if not self._tree.covers(path)}
        for other in self.calls.values():
            other.overlapped.add(change_id)
        self.calls[change_id] = call
        self._save()

    def finish(self, change_id: int, *, seen: bool) -> Captured:
        call = self.calls[change_id]
        self._look(ending=change_id)
        call.files |= {path: (old, self._read(path)) for path, old in call.pinned.items()}
        guard_heads(call, self._known.states)
        captured = conclude(call, self._tree.root, self._known.states, self._content.packer, seen=seen)
        if captured.changed:
            # The call stays in the snapshot until its change holds the content. Resuming skips one that does.
            self._save()
            self._content.writer(change_id).commit(call.names() if captured.rows else (), captured.encoded())
            del self.calls[change_id]
        else:
            self.cancel(change_id)
        return captured

    def cancel(self, change_id: int) -> None:
        del self.calls[change_id]
        self._save()

    def close(self) -> None:
        self._tree.close()

    def _look(self, ending: int | None = None, progress: Progress = lambda *_: None, *, fully: bool = False) -> None:
        tree, calls = self._tree, self.calls
        while True:
            files = tree.look(self._writer, progress, fully=fully)
            git = self._repositories.look(tree.git_folders, self._writer, self._content.reader(), tree.tally)
            attribute(calls, ending, files, git, tree.root)
            self._files |= files
            self._states |= git.states
            # A repository elsewhere that comes into view was there before, so it is nobody's change.
            if not tree.adopt_outside_repository():
                return
            self._writer.commit()
            calls, fully = {}, False

    def _read(self, path: bytes) -> Entry | None:
        found = lstat(path)
        return read_entry(path, found, self._writer, self._tree.exclusions.most_bytes) if found else None

    def _save(self, *, compact: bool = False) -> None:
        snapshot = self._snapshot
        allowed = _STALE_BYTES_ALLOWED + self._tree.tally.all_bytes * _STALE_SHARE_ALLOWED
        if compact or not 0 < snapshot.notes < _MOST_NOTES or snapshot.stale_bytes > allowed:
            snapshot.replace(self._writer, self._known, self.calls.values())
        else:
            snapshot.add(self._writer, self._known, self._files, self._states, self.calls.values())
        self._writer, self._files, self._states = snapshot.writer(), {}, {}
