"""Takes an upstream's records back to earlier images: compare, write by the recipe, and read again."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from checkrein.changes.compare import KEPT, ChangedSince, Conflict, require_unchanged
from checkrein.changes.target import Images, Keys, Scope
from checkrein.errors import Refused, ResultUnknown, Unavailable
from checkrein.journal.records import Key, Records, Shape
from checkrein.store.exclusive import confirm_locks
from checkrein.targets.upstream.changing import file_attributes
from checkrein.targets.upstream.changing.access import UpstreamAccess
from checkrein.targets.upstream.changing.file_attributes import Attributes
from checkrein.targets.upstream.changing.shapes import RESOLVED, Snapshot
from checkrein.targets.upstream.connections.tool_caller import text_of
from checkrein.targets.upstream.recipes.expressions import RecipeFault
from checkrein.targets.upstream.recipes.reading import RecordId, RecordReader, key_object
from checkrein.targets.upstream.recipes.write_back import calls_for, edits


def read_images(upstream: UpstreamAccess, keys: Keys) -> Images:
    ids = _checked_ids(upstream, keys)
    with _by_recipe(upstream):
        images = _images(upstream, keys, _look(upstream, upstream.reader(), ids))
    hidden = upstream.credentials.hidden
    return {shape: {key: hidden(image) for key, image in by_key.items()} for shape, by_key in images.items()}


def restore(upstream: UpstreamAccess, expected: Images, wanted: Images, scope: Scope) -> Records:
    ids, shapes = _checked_ids(upstream, expected), upstream.shapes
    goal = shapes.from_images(wanted)
    with _by_recipe(upstream), upstream.locked(ids):
        reader = upstream.reader()
        _require_same_records(reader, expected)
        now = _look(upstream, reader, ids)
        require_unchanged(expected, _images(upstream, expected, now))
        going = [one for one in ids if goal.state[one] is None and now.state[one] is not None]
        for dependent in reader.dependents(going):
            if dependent not in goal.state or goal.state[dependent] is not None:
                raise ChangedSince(f"Since then, {dependent} has come to depend on it. Nothing was touched.")
        files = list(_rewritten_files(upstream, shapes.from_images(expected), now, goal))
        records = {} if scope.rehearsal else _write_back(upstream, now, goal, files, expected)
        for path, attributes in files:
            left = file_attributes.attributes_of(path)
            left = file_attributes.foreseen(left, attributes) if scope.rehearsal else left
            scope.leftovers.extend(file_attributes.differences(path, left, attributes))
        return records


def may_overlap(upstream: UpstreamAccess, shape: Shape, key: Key, other: Key) -> bool:
    overlaps = upstream.recipe.kinds[shape.kind].overlaps
    first, second = (key_object(upstream.recipe, RecordId(shape.kind, one)) for one in (key, other))
    with _by_recipe(upstream):
        return bool(overlaps and overlaps(key=first, other=second))


def _checked_ids(upstream: UpstreamAccess, keys: Keys | Images) -> list[RecordId]:
    """Refuses unless the recipe and the server still are what these records were read with."""
    for shape in keys:
        upstream.shapes.require_usable(shape)
        if mismatch := upstream.coverage().mismatch(upstream.recipe.kinds[shape.kind].tools):
            raise Refused("schema_changed", mismatch)
    return [RecordId(shape.kind, key) for shape in keys for key in keys[shape]]


def _require_same_records(reader: RecordReader, expected: Images) -> None:
    """A copy that has been linked into a file's place can have the same content, and still isn't that file."""
    for shape in (shape for shape in expected if RESOLVED in shape.origin):
        for key, image in expected[shape].items():
            if (found := reader.resolved(record_id := RecordId(shape.kind, key))) != record_id:
                conflict = Conflict(shape, key, image, None, f"it has come to lead to {found}")
                message = f"Since then, {record_id} has come to lead to {found}. {KEPT}"
                raise ChangedSince(message, conflicts=[conflict])


def _look(upstream: UpstreamAccess, reader: RecordReader, ids: Iterable[RecordId]) -> Snapshot:
    state = reader.state(ids)
    if reader.out_of_reach:
        raise RecipeFault(f"{min(map(str, reader.out_of_reach))} is out of the server's reach")
    return upstream.shapes.snapshot(state)


def _images(upstream: UpstreamAccess, keys: Keys | Images, snapshot: Snapshot) -> Images:
    image = upstream.shapes.image
    return {shape: {key: image(shape, RecordId(shape.kind, key), snapshot) for key in keys[shape]} for shape in keys}


def _rewritten_files(
    upstream: UpstreamAccess, expected: Snapshot, now: Snapshot, goal: Snapshot
) -> Iterator[tuple[str, Attributes]]:
    """Each with the attributes that it should end up with. A move keeps them by itself."""
    for way, record_id, _ in edits(upstream.recipe, now.state, goal.state):
        if way in ("create", "update") and (path := upstream.shapes.file_of(record_id)):
            sides = (snapshot.attributes.get(record_id, Attributes()) for snapshot in (expected, now, goal))
            yield path, file_attributes.to_keep(*sides)


def _write_back(
    upstream: UpstreamAccess,
    now: Snapshot,
    goal: Snapshot,
    files: list[tuple[str, Attributes]],
    shapes: Iterable[Shape],
) -> Records:
    problem, calls = None, calls_for(upstream.recipe, now.state, goal.state)
    for number, (tool, arguments) in enumerate(calls):
        try:
            confirm_locks()
            answer = upstream.caller.write(tool, arguments)
        except Unavailable as error:
            raise (ResultUnknown(error.message) if number else error) from None
        if answer.get("isError"):
            problem = f"{upstream.label} answered {tool} with an error: {upstream.brief(text_of(answer))}."
            break
    for path, attributes in [] if problem else files:
        file_attributes.put_back(path, attributes)
    after = upstream.read_back(now.state)
    if after is not None and not upstream.shapes.records(goal, after):
        return upstream.shapes.records(now, after, shapes)
    problem = problem or f"Read back from {upstream.label}, the records aren't as they were written."
    if after is not None and not upstream.shapes.records(now, after):
        raise Refused("failed", f"{problem} Nothing was changed.")
    raise ResultUnknown(problem)


@contextmanager
def _by_recipe(upstream: UpstreamAccess) -> Iterator[None]:
    try:
        yield
    except RecipeFault as fault:
        message = f"The recipe of {upstream.label} can't follow it: {upstream.brief(fault)}."
        raise Refused("not_undoable", message) from None
