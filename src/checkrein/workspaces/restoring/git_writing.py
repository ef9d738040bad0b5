"""Writes a restore's git records: objects first, so that nothing ever names one that is missing."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from checkrein.content.reader import Reader
from checkrein.errors import Unavailable
from checkrein.workspaces.git import index, refs, writing
from checkrein.workspaces.git.layout import common_folder
from checkrein.workspaces.git.locks import locked, require_unlocked
from checkrein.workspaces.git.objects import restore_objects
from checkrein.workspaces.git.reftable import uses_reftable
from checkrein.workspaces.paths import from_text
from checkrein.workspaces.restoring.git_plan import GitMoves
from checkrein.workspaces.shapes import HEAD, REF, REPOSITORY, STAGED, STASH, GitImage, same


class GitWriter:
    def __init__(self, moves: GitMoves, packs: Mapping[bytes, Sequence[bytes]], reader: Reader) -> None:
        self._packs = packs
        self._reader = reader
        self._vanishing = {folder for (folder, kind, _), (_, end) in moves.items() if kind == REPOSITORY and not end}
        self._moves = {place: move for place, move in moves.items() if place[0] not in self._vanishing}
        self._folders = sorted({folder for folder, _, _ in self._moves})

    def check_locks(self) -> None:
        for folder in {*self._folders, *self._vanishing}:
            for file in (b"/index", b"/HEAD", b"/packed-refs", b"/refs/stash"):
                require_unlocked(folder + file)
        for folder, _, name in (place for place in self._moves if place[1] == REF):
            require_unlocked(folder + b"/" + from_text(name))

    def remove_repositories(self) -> None:
        for folder in self._vanishing:
            writing.remove_repository(folder)

    def write(self) -> None:
        for folder in self._folders:
            writing.make_repository(folder)
        for common, packs in self._packs.items():
            if common not in self._vanishing and os.path.isdir(common + b"/objects"):
                self._restore_objects(common, packs)
        with ExitStack() as held:
            # This lock keeps out commits and checkouts too.
            for folder in self._folders:
                held.enter_context(locked(folder + b"/index"))
            for folder in self._folders:
                self._write_staged(folder)
                for now, wanted in self._of(folder, HEAD).values():
                    self._write_head(folder, now, wanted)
            for folder in self._folders:
                # Deletions go first, since `a` and `a/b` can't both be refs.
                for name, (now, wanted) in sorted(self._of(folder, REF).items(), key=lambda item: bool(item[1][1])):
                    old, new = (image[0] if image else None for image in (now, wanted))
                    writing.write_ref(folder, name, old, new, self._log(now, wanted))
                    writing.log_move(folder, name, old, new)
                if stashes := self._of(folder, STASH):
                    writing.write_stashes(folder, {commit: wanted for commit, (_, wanted) in stashes.items()})

    def _restore_objects(self, common: bytes, packs: Sequence[bytes]) -> None:
        standing = refs.pointed_at(refs.read_images(common, lambda _: None))
        needed: set[str] = set()
        for folder in {common, *(folder for folder in self._folders if common_folder(folder) == common)}:
            moves = {(kind, name): move for (of, kind, name), move in self._moves.items() if of == folder}
            needed |= refs.pointed_at({key: wanted for key, (_, wanted) in moves.items()})
            needed |= index.staged_objects(wanted for (kind, _), (_, wanted) in moves.items() if kind == STAGED)
            needed |= refs.needed_by_operation(folder)
            logs = (self._log(*move) for (kind, _), move in moves.items() if kind in (HEAD, REF))
            needed |= refs.object_ids(b"\n".join(filter(None, logs)))
        if (common, REPOSITORY, "") in self._moves:  # Objects themselves were deleted, so none can be counted on.
            staged = index.staged_images(index.read_listing(common).split(b"\0"))
            needed |= standing | refs.remembered(common) | index.staged_objects(staged.values())
            standing = set()
        if needed or uses_reftable(common):
            restore_objects(common, needed, standing, packs, self._reader)

    def _write_staged(self, folder: bytes) -> None:
        if moves := self._of(folder, STAGED):
            now = index.staged_images(index.read_listing(folder).split(b"\0"))
            if not all(same(STAGED, now.get(path), compared) for path, (compared, _) in moves.items()):
                raise Unavailable("Something was staged while the index was being restored.")
            index.write_staged(folder, {path: wanted for path, (_, wanted) in moves.items()})

    def _write_head(self, folder: bytes, now: GitImage | None, wanted: GitImage | None) -> None:
        old, new = (None if not head else refs.SYMBOLIC + head[0] if head[0] else head[1] for head in (now, wanted))
        if (log := self._log(now, wanted)) or old != new:
            writing.write_ref(folder, "HEAD", old, new, log)
        if now and wanted:
            writing.log_move(folder, "HEAD", now[1], wanted[1])

    def _log(self, now: GitImage | None, wanted: GitImage | None) -> bytes | None:
        """A ref gets its reflog back if it has none now."""
        has_log = now and now[-1]
        return self._reader.read(bytes.fromhex(wanted[-1])) if wanted and wanted[-1] and not has_log else None

    def _of(self, folder: bytes, kind: str) -> dict[str, tuple[GitImage | None, GitImage | None]]:
        return {place[2]: move for place, move in self._moves.items() if place[:2] == (folder, kind)}
