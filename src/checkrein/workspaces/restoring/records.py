"""The abilities that a target needs for changes to a workspace. They work in any process."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from checkrein.changes.change import Change
from checkrein.changes.target import Images, Keys, Outcome, Restorer, Reversible, Scope, Settling, Sides
from checkrein.content.content import Content
from checkrein.errors import Unavailable
from checkrein.journal.records import Key, Records, Shape, Values
from checkrein.workspaces.captured import Captured
from checkrein.workspaces.config import WorkspaceConfig
from checkrein.workspaces.git.locks import remove_stale_locks
from checkrein.workspaces.paths import describe, is_within, path_of, to_text
from checkrein.workspaces.presenting import WorkspacePresenter
from checkrein.workspaces.restoring.present import Present
from checkrein.workspaces.restoring.restoration import Restoration
from checkrein.workspaces.restoring.texts import content_of, merged_lines
from checkrein.workspaces.shapes import FILE, HEAD, STAGED, FileImage, root_of

_WAIT_SECONDS = 30


class _Merged(threading.local):
    """Both sides of the merges that this thread is about to restore, by name. A dry run stores none of them."""

    def __init__(self) -> None:
        self.texts: dict[str, bytes] = {}


class _Rehearsal:
    def __init__(self, content: Content, config: WorkspaceConfig) -> None:
        self._content, self._config = content, config
        self._presents: dict[bytes, Present] = {}

    def present(self, shape: Shape) -> Present:
        if (root := root_of(shape)) not in self._presents:
            self._presents[root] = Present(root, self._content.packer, self._config)
        return self._presents[root]

    def read(self, keys: Keys, scope: Scope) -> Images:
        images: Images = {}
        with _explained():
            for shape in keys:
                found = {key: self.present(shape).image(shape, key) for key in keys[shape]}
                images[shape] = {key: None if image is None else list(image) for key, image in found.items()}
        return images

    def compare(self, expected: Images, wanted: Images) -> Restoration:
        with _explained():
            return Restoration(self.present(next(iter(expected))), expected, wanted)

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        restoration = self.compare(expected, wanted)
        restoration.assume()
        return restoration.records()


class WorkspaceRecords(Reversible, Settling, WorkspacePresenter):
    honours_rehearsal = True

    def __init__(self, content: Content, config: WorkspaceConfig) -> None:
        WorkspacePresenter.__init__(self, content)
        self._workspace_config = config
        self._merged = _Merged()

    def read(self, keys: Keys, scope: Scope) -> Images:
        if keys and scope.change_id and not scope.rehearsal:
            # A restore is being finished. One that was killed after its last write has left only its locks to remove.
            with self._turn(keys):
                pass
        self.note_read(images := self._afresh().read(keys, scope))
        return images

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        merged, self._merged.texts = self._merged.texts, {}
        if not expected:
            return {}
        captured = Captured.of_change(self._content, scope.change_id)
        with self._turn({shape: list(keys) for shape, keys in expected.items()}, writes=not scope.rehearsal):
            restoration = self._afresh().compare(expected, wanted)
            leftovers = [*restoration.leftovers(), *filter(None, [captured.not_kept if captured else None])]
            if not scope.rehearsal:
                self._keep(merged.values(), scope)
                reader = self._content.reader()
                packs = captured.packs if captured else {}
                restoration.write(lambda name: reader.stream(bytes.fromhex(name)), packs, reader)
        scope.leftovers.extend(leftovers)
        return restoration.records()

    @contextmanager
    def rehearsal(self, scope: Scope) -> Iterator[Restorer]:
        try:
            yield self._afresh()
        finally:
            self._merged.texts = {}

    def merge_record(self, shape: Shape, key: Key, sides: Sides, scope: Scope) -> Values | None:
        if shape.kind != FILE or any(side[0] != "file" for side in sides):
            return None
        (base, now, wanted), path = (FileImage(*side) for side in sides), path_of(root_of(shape), key[0])
        known = self._merged.texts
        texts = [known.get(str(one.content)) or content_of(one, path, self._content) for one in (base, now, wanted)]
        found = [text for text in texts if text is not None]
        if len(found) < len(texts) or (both := merged_lines(*found)) is None:
            return None
        name = self._content.packer.name_of(both).hex()
        known |= {name: both, str(now.content): found[1]}
        return list(FileImage("file", now.mode if base.mode == wanted.mode else wanted.mode, len(both), name))

    def also_skipped(self, skipped: Keys, expected: Images, wanted: Images, scope: Scope) -> Keys:
        """What is staged, and a merge or rebase in progress, only make sense with the HEAD that they belong to."""
        heads = {key[0] for shape in skipped if shape.kind == HEAD for key in skipped[shape]}
        return {
            shape: [key for key in keys if any(is_within(key[0].encode(), head.encode()) for head in heads)]
            for shape, keys in expected.items()
            if heads and shape.kind in (STAGED, FILE)
        }

    def settle(self, change: Change) -> Outcome | None:
        captured = Captured.of_change(self._content, change.id)
        return captured.outcome(change.summary) if captured else None

    def _afresh(self) -> _Rehearsal:
        return _Rehearsal(self._content, self._workspace_config)

    def _keep(self, texts: Iterable[bytes], scope: Scope) -> None:
        """A redo needs what the person had written, and the next undo what it was merged into."""
        if texts := list(texts):
            writer = self._content.writer(scope.change_id or 0)
            for text in texts:
                writer.put(text)
            writer.commit()

    @contextmanager
    def _turn(self, keys: Keys, *, writes: bool = True) -> Iterator[None]:
        root = root_of(next(iter(keys)))
        with self._content.store.exclusive([f"workspace {to_text(root)}"], _WAIT_SECONDS), _explained():
            for folder in {path_of(root, key[0]) for shape in keys if shape.kind != FILE for key in keys[shape]}:
                if writes and os.path.isdir(folder):
                    remove_stale_locks(folder)
            yield


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unavailable(f"The workspace can't be read: {describe(error)}.") from error
