"""Shows a workspace's records as files in their folders, with their text."""

import posixpath
import threading
from typing import Literal

from checkrein.changes.target import Images, Label, Presenting
from checkrein.content.content import Content
from checkrein.journal.records import Json, Key, Shape, Values
from checkrein.workspaces.paths import path_of
from checkrein.workspaces.restoring.texts import content_of
from checkrein.workspaces.shapes import FILE, HEAD, REF, STAGED, STASH, FileImage, root_of

_MOST_BYTES = 1_000_000


class _LastRead(threading.local):
    """Where this thread last saw each content. A person's later edit is on the disk, but may not be in the store."""

    def __init__(self) -> None:
        self.paths: dict[str, bytes] = {}


class WorkspacePresenter(Presenting):
    def __init__(self, content: Content) -> None:
        self._content = content
        self._last_read = _LastRead()

    def layout(self, shape: Shape) -> Literal["fields", "grid", "tree"]:
        return "tree" if shape.kind == FILE else "grid" if shape.kind == STAGED else "fields"

    def record_label(self, shape: Shape, key: Key, image: Json) -> Label:
        if shape.kind == FILE:
            folder, name = posixpath.split(key[0])
            return Label(folder or ".", name + "/" * (image.get("type") == "folder"))
        name = "HEAD" if shape.kind == HEAD else key[-1][:10] if shape.kind == STASH else key[-1]
        return Label(shape.kind, name if key[0] in (".git", name) else f"{name} in {key[0]}")

    def readable(self, shape: Shape, values: Values) -> Values:
        if shape.kind in (HEAD, REF):
            return [*values[:-1], None]
        if shape.kind != FILE or (image := FileImage(*values)).content is None:
            return values
        return list(image._replace(content=self._text(image, image.content), counters=None))

    def note_read(self, images: Images) -> None:
        self._last_read.paths = {
            FileImage(*image).content or "": path_of(root_of(shape), key[0])
            for shape in images
            for key, image in images[shape].items()
            if image and shape.kind == FILE
        }

    def _text(self, image: FileImage, name: str) -> str:
        if image.type == "database" or (image.size or 0) > _MOST_BYTES:
            return f"({'a database' if image.type == 'database' else 'too large to show'}, {name[:8]})"
        if (data := content_of(image, self._last_read.paths.get(name, b""), self._content)) is None:
            return f"(no longer stored, {name[:8]})"
        return f"(binary, {name[:8]})" if b"\0" in data else data.decode(errors="backslashreplace")
