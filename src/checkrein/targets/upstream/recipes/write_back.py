"""The calls that take an upstream's records from the images that they have to the wanted ones."""

from collections.abc import Iterator

from checkrein.errors import Refused
from checkrein.journal.records import Json
from checkrein.targets.upstream.recipes.forecast import cannot_write_back
from checkrein.targets.upstream.recipes.format import Recipe
from checkrein.targets.upstream.recipes.reading import RecordId, State, key_object, record_object


def calls_for(recipe: Recipe, now: State, wanted: State) -> list[tuple[str, Json]]:
    """All are worked out before any is made, so that a fault in the recipe leaves nothing half done."""
    calls = []
    for way, record_id, destination in edits(recipe, now, wanted):
        if obstacle := cannot_write_back(recipe, record_id, way, wanted[record_id]):
            raise Refused("not_undoable", f"{obstacle} Nothing was touched.")
        scope = {
            "key": key_object(recipe, record_id),
            "now": record_object(recipe, record_id, now[record_id]),
            "wanted": record_object(recipe, record_id, wanted[record_id]),
            "to": destination and key_object(recipe, destination),
        }
        for step in getattr(recipe.kinds[record_id.kind], way):
            if step.when is None or step.when(**scope):
                calls.append((step.tool, step.arguments(**scope) if step.arguments else {}))
    return calls


def edits(recipe: Recipe, now: State, wanted: State) -> Iterator[tuple[str, RecordId, RecordId | None]]:
    """Dependents are deleted first and created last."""
    order = list(recipe.kinds)
    ids = sorted(
        (record_id for record_id in wanted if now[record_id] != wanted[record_id]),
        key=lambda one: order.index(one.kind),
    )
    missing = [record_id for record_id in ids if now[record_id] is None]
    for record_id in reversed(ids):
        if wanted[record_id] is None:
            twins = (other for other in missing if other.kind == record_id.kind and wanted[other] == now[record_id])
            destination = next(twins, None) if recipe.kinds[record_id.kind].move else None
            if destination:
                missing.remove(destination)
            yield "move" if destination else "delete", record_id, destination
    for record_id in ids:
        if record_id in missing:
            yield "create", record_id, None
        elif now[record_id] is not None and wanted[record_id] is not None:
            yield "update", record_id, None
