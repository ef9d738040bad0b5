"""Turns what a recipe reads into the journal's records, and back."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from checkrein.changes.compare import differing_fields
from checkrein.changes.target import Images
from checkrein.errors import Refused
from checkrein.journal.records import Records, Shape, Values
from checkrein.targets.upstream.changing.file_attributes import Attributes, attributes_of
from checkrein.targets.upstream.config import UpstreamConfig
from checkrein.targets.upstream.credentials import origin_of
from checkrein.targets.upstream.folders import is_local
from checkrein.targets.upstream.recipes.format import FILE_ATTRIBUTES
from checkrein.targets.upstream.recipes.reading import RecordId, State, key_object

RESOLVED = ("resolved keys", "yes")
"""In a shape's origin. Without it, a key is as the agent spelt it."""


class Snapshot(NamedTuple):
    state: State
    attributes: Mapping[RecordId, Attributes]


class Shapes:
    def __init__(self, label: str, config: UpstreamConfig) -> None:
        self._label, self._recipe = label, config.recipes
        self.is_local = is_local(config)
        self.current: dict[str, Shape] = {}
        for name, kind in self._recipe.kinds.items():
            added = FILE_ATTRIBUTES if kind.file_path and self.is_local else ()
            origin = (*origin_of(config), *[RESOLVED] * bool(kind.resolve or added))
            fields, ignored = (*kind.fields, *added), (*kind.ignore, *added)
            self.current[name] = Shape(name, tuple(kind.key), fields, (("upstream", label),), ignored, origin=origin)

    def require_usable(self, shape: Shape) -> None:
        """Refuses unless the recipe and the variables still are what a journaled shape was read with."""
        kind = self._recipe.kinds.get(shape.kind)
        fields = tuple(kind.fields) if kind else ()
        if kind is None or shape.key != tuple(kind.key) or shape.fields not in (fields, fields + FILE_ATTRIBUTES):
            raise Refused("schema_changed", f"The recipe of {self._label} no longer has this form of {shape.kind}.")
        here = dict(self.current[shape.kind].origin)
        if differing := [name for name, value in shape.origin if here.get(name, value) != value]:
            raise Refused(
                "not_undoable",
                f"The variable {differing[0]} isn't as it was for this change, so {self._label} may lead elsewhere "
                "from here. Set it as the agent had it.",
            )

    def file_of(self, record_id: RecordId) -> str | None:
        """Its path, if it is on this machine's disk."""
        field = self._recipe.kinds[record_id.kind].file_path
        path = str(key_object(self._recipe, record_id)[field]) if field and self.is_local else ""
        return path if path.startswith("/") else None

    def snapshot(self, state: State) -> Snapshot:
        return Snapshot(state, {one: attributes_of(path) for one in state if (path := self.file_of(one))})

    def from_images(self, images: Images) -> Snapshot:
        state: State = {}
        attributes = {}
        for shape, by_key in images.items():
            width = len(self._recipe.kinds[shape.kind].fields)
            for key, image in by_key.items():
                state[RecordId(shape.kind, key)] = None if image is None else list(image[:width])
                if image is not None and image[width:]:
                    attributes[RecordId(shape.kind, key)] = Attributes(*image[width:])
        return Snapshot(state, attributes)

    def image(self, shape: Shape, record_id: RecordId, snapshot: Snapshot) -> Values | None:
        if (values := snapshot.state[record_id]) is None:
            return None
        return [*values, *snapshot.attributes.get(record_id, Attributes())][: len(shape.fields)]

    def records(self, before: Snapshot, after: Snapshot, shapes: Iterable[Shape] = ()) -> Records:
        """Those that differ. `shapes` are those of an earlier change, to be used instead of today's."""
        by_kind = self.current | {shape.kind: shape for shape in shapes}
        records: Records = {}
        for record_id in before.state:
            shape = by_kind[record_id.kind]
            old, new = (self.image(shape, record_id, snapshot) for snapshot in (before, after))
            if differing_fields(shape, old, new):
                records.setdefault(shape, []).append((record_id.key, old, new))
        return records
