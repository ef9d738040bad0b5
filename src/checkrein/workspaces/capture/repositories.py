"""What is known of a workspace's repositories, brought up to date by each look."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec

from checkrein.content.reader import Reader
from checkrein.workspaces.capture.limits import Tally
from checkrein.workspaces.entries import Sink, is_recent, signature
from checkrein.workspaces.git import index, refs
from checkrein.workspaces.git.layout import common_folder, operation_files
from checkrein.workspaces.git.objects import KeptObjects, keep_objects, packed_bytes
from checkrein.workspaces.git.private import GitFailed, PrivateGit
from checkrein.workspaces.git.reftable import reftable_tips, uses_reftable
from checkrein.workspaces.paths import lstat, read_bytes
from checkrein.workspaces.shapes import HEAD, REF, REPOSITORY, STAGED, GitImage, GitKey

GitSteps = dict[tuple[bytes, str, str], tuple[GitImage | None, GitImage | None]]
"""By git folder, kind of record and name."""

_WATCHED = b"/HEAD /packed-refs /index /shallow /refs /reftable /objects /objects/pack".split()


class GitState(msgspec.Struct, frozen=True):
    images: dict[GitKey, GitImage] = {}
    listing: bytes | None = None
    """The name of what is staged, in the content store."""
    objects: KeptObjects = KeptObjects()
    """A linked worktree's are kept with those of its repository."""

    def names(self) -> list[bytes]:
        logs = [image[-1] for (kind, _), image in self.images.items() if kind in (HEAD, REF)]
        return [*(bytes.fromhex(log) for log in logs if log), *filter(None, [self.listing]), *self.objects.packs]


@dataclass(slots=True)
class GitLook:
    states: dict[bytes, GitState | None] = field(default_factory=dict)
    """Those that changed. None stands for a repository that has gone."""
    steps: GitSteps = field(default_factory=dict)
    packs: dict[bytes, list[bytes]] = field(default_factory=dict)
    """All that either side of the steps may need, by repository."""


class Repositories:
    def __init__(self, states: dict[bytes, GitState]) -> None:
        self.states = states
        self._stamps: dict[bytes, dict[bytes, int | None]] = {}
        self._logs: dict[bytes, tuple[int, str]] = {}

    def look(self, git_folders: set[bytes], sink: Sink, reader: Reader, tally: Tally) -> GitLook:
        look, families = GitLook(), dict[bytes, list[bytes]]()
        for folder in sorted(git_folders | self.states.keys()):
            families.setdefault(common_folder(folder), []).append(folder)
        for common, family in families.items():
            stamps = {folder: _stamps_of(folder) for folder in family if folder in git_folders}
            if all(folder in stamps and _is_unchanged(stamps[folder], self._stamps.get(folder)) for folder in family):
                continue
            old = {folder: self.states.get(folder, GitState()) for folder in (common, *family)}
            new = {folder: self._read(folder, old[folder], stamps[folder], sink) for folder in stamps}
            staged = {folder: _staged_steps(old[folder], new.get(folder), reader) for folder in family}
            states = {folder: state for folder, (state, _) in new.items()}
            if common in states:
                if not old[common].objects.packs:
                    tally.check_history(common, packed_bytes(common))
                added = index.staged_objects(after for steps in staged.values() for _, after in steps.values())
                kept = _keep_objects(common, old[common].objects, states, added, sink)
                states[common] = msgspec.structs.replace(states[common], objects=kept)
            for folder in family:
                self._note(look, folder, old[folder], states.get(folder), stamps.get(folder, {}))
                look.steps.update(((folder, STAGED, path), step) for path, step in staged[folder].items())
            look.packs[common] = [*old[common].objects.packs, *self.states.get(common, GitState()).objects.packs]
        return look

    def _read(
        self, folder: bytes, old: GitState, stamps: dict[bytes, int | None], sink: Sink
    ) -> tuple[GitState, bytes | None]:
        """Also returns what is staged, unless the index is as it was."""

        def keep_log(path: bytes) -> str | None:
            if path not in stamps:
                return None
            if (known := self._logs.get(path)) is None or known[0] != stamps[path]:
                known = self._logs[path] = stamps[path] or 0, sink.put(read_bytes(path)).hex()
            return known[1]

        images = refs.read_images(folder, keep_log)
        images[REPOSITORY, ""] = refs.repository_image(folder, images)
        index_file = folder + b"/index"
        if stamps.get(index_file) and stamps[index_file] == self._stamps.get(folder, {}).get(index_file):
            return GitState(images, old.listing), None
        listing = index.read_listing(folder)
        return GitState(images, sink.put(listing)), listing

    def _note(
        self, look: GitLook, folder: bytes, old: GitState, new: GitState | None, stamps: dict[bytes, int | None]
    ) -> None:
        images = new.images if new else {}
        for key in old.images | images:
            if old.images.get(key) != images.get(key):
                look.steps[folder, *key] = old.images.get(key), images.get(key)
        if new != old:
            look.states[folder] = new
        self._logs = {path: log for path, log in self._logs.items() if path in stamps or not path.startswith(folder)}
        self._stamps[folder] = stamps
        if new:
            self.states[folder] = new
        else:
            del self.states[folder], self._stamps[folder]


def _stamps_of(folder: bytes) -> dict[bytes, int | None]:
    """Of the files that hold its state. None is for one so recent that its signature can't be trusted."""
    paths = [*(folder + name for name in _WATCHED), *operation_files(folder)]
    paths += [*refs.files_under(folder + b"/refs"), *refs.files_under(folder + b"/logs")]
    return {path: None if is_recent(found) else signature(found) for path in paths if (found := lstat(path))}


def _is_unchanged(stamps: dict[bytes, int | None], known: dict[bytes, int | None] | None) -> bool:
    return stamps == known and None not in stamps.values()


def _staged_steps(
    old: GitState, read: tuple[GitState, bytes | None] | None, reader: Reader
) -> dict[str, tuple[GitImage | None, GitImage | None]]:
    new, listing = read or (GitState(), b"")
    if new.listing == old.listing or listing is None:
        return {}
    return index.staged_differences(reader.read(old.listing) if old.listing else b"", listing)


def _keep_objects(
    common: bytes, kept: KeptObjects, states: dict[bytes, GitState], staged: set[str], sink: Sink
) -> KeptObjects:
    tips = _union(refs.pointed_at(state.images) | refs.remembered(folder) for folder, state in states.items())
    heads = {head[1] for state in states.values() if (head := state.images.get((HEAD, ""))) and head[1]}
    start = kept
    if kept != KeptObjects() and not kept.can_grow(common):
        listings = (index.read_listing(folder).split(b"\0") for folder in states)
        start, staged = KeptObjects(), _union(index.staged_objects(index.staged_images(x).values()) for x in listings)
    try:
        for folder in filter(uses_reftable, states):
            with PrivateGit(common) as git:
                tips |= reftable_tips(folder, git)
        return keep_objects(common, start, tips, staged, heads, sink)
    except GitFailed as error:  # A damaged repository mustn't block the commands that would mend it.
        return msgspec.structs.replace(kept, problem=error.message)


def _union(sets: Iterable[set[str]]) -> set[str]:
    return set().union(*sets)
