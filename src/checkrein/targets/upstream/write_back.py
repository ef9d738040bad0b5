"""The calls that take an upstream's records from the images that they have to the wanted ones."""

from collections.abc import Iterator

from checkrein.errors import Refused
from checkrein.journal.records import Json
from checkrein.targets.upstream.forecast import cannot_write_back
from checkrein.targets.upstream.reading import Place, State, key_object, record_object
from checkrein.targets.upstream.recipe import Recipe


def calls_for(recipe: Recipe, now: State, wanted: State) -> list[tuple[str, Json]]:
    """All are worked out before any is made, so that a fault in the recipe leaves nothing half done."""
    calls = []
    for way, place, destination in _edits(recipe, now, wanted):
        if obstacle := cannot_write_back(recipe, place, way, wanted[place]):
            raise Refused("not_undoable", f"{obstacle} Nothing was touched.")
        scope = {
            "key": key_object(recipe, place),
            "now": record_object(recipe, place, now[place]),
            "wanted": record_object(recipe, place, wanted[place]),
            "to": destination and key_object(recipe, destination),
        }
        for step in getattr(recipe.kinds[place.kind], way):
            if step.when is None or step.when(**scope):
                calls.append((step.tool, step.arguments(**scope) if step.arguments else {}))
    return calls


def _edits(recipe: Recipe, now: State, wanted: State) -> Iterator[tuple[str, Place, Place | None]]:
    """Dependents are deleted first and created last."""
    order = list(recipe.kinds)
    places = sorted((place for place in wanted if now[place] != wanted[place]), key=lambda one: order.index(one.kind))
    missing = [place for place in places if now[place] is None]
    for place in reversed(places):
        if wanted[place] is None:
            twins = (other for other in missing if other.kind == place.kind and wanted[other] == now[place])
            destination = next(twins, None) if recipe.kinds[place.kind].move else None
            if destination:
                missing.remove(destination)
            yield "move" if destination else "delete", place, destination
    for place in places:
        if place in missing:
            yield "create", place, None
        elif now[place] is not None and wanted[place] is not None:
            yield "update", place, None
