"""What a call will do to which records, and whether that could be taken back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from checkrein.journal.records import Json, Values
from checkrein.targets.upstream.expressions import RecipeFault
from checkrein.targets.upstream.reading import (
    Place,
    Reading,
    State,
    as_list,
    image_of,
    place_of,
    record_object,
)
from checkrein.targets.upstream.recipe import Recipe, Touch

MAX_RECORDS = 1000


@dataclass(frozen=True, slots=True)
class Aim:
    """One record that a call names."""

    touch: Touch
    item: Any
    place: Place
    destination: Place | None


def aims_of(recipe: Recipe, tool: str, arguments: Json) -> list[Aim]:
    aims: list[Aim] = []
    for touch in recipe.tools[tool].touches:
        items = as_list(touch.each(args=arguments), "each") if touch.each else [None]
        _check_count(len(aims) + len(items))
        for item in items:
            place = place_of(recipe, touch.kind, touch.key(args=arguments, item=item))
            destination = place_of(recipe, touch.kind, touch.to(args=arguments, item=item)) if touch.to else None
            aims.append(Aim(touch, item, place, destination))
    return aims


def places_of(aims: Sequence[Aim]) -> list[Place]:
    return list(dict.fromkeys(place for aim in aims for place in (aim.place, aim.destination) if place))


def cannot_write_back(recipe: Recipe, place: Place, way: str, wanted: Values | None) -> str | None:
    """A sentence, if the recipe can't reach the wanted image by this way: create, update, delete or move."""
    kind = recipe.kinds[place.kind]
    if not getattr(kind, way):
        if way == "delete":
            return f"The {place} is new, and the recipe has no way to delete it."
        return f"The recipe has no way to {way} {place}."
    if way in ("create", "update") and kind.cannot_restore:
        why = kind.cannot_restore(image=record_object(recipe, place, wanted))
        return f"The recipe can't write {place} back, because {why}." if why else None
    return None


class Forecast:
    def __init__(self, recipe: Recipe, reading: Reading, aims: Sequence[Aim], arguments: Json) -> None:
        self._recipe, self._arguments = recipe, arguments
        cascade = reading.dependents([aim.place for aim in aims if aim.touch.does == "delete"])
        _check_count(len(aims) + len(cascade))
        self.before = reading.state(places_of(aims) + cascade)
        self.refusal = next(iter(reading.out_of_reach.values()), None)
        """The server's answer about a record that is out of its reach."""
        self.after: State = dict(self.before)
        self.is_complete = True
        """False if `after` lacks something that the recipe doesn't foretell."""
        self.cannot_undo: str | None = None
        if self.refusal is None:
            for aim in aims:
                self._follow(aim)
            created = [place for place, image in self.before.items() if image is None and self.after[place] is not None]
            for place in reading.dependents(created):
                self._rule_out(f"Deleting what it creates would take {place} along, which exists already.")
            for place in cascade:
                self._delete(place)

    def _follow(self, aim: Aim) -> None:
        place, does, exists = aim.place, aim.touch.does, self.before[aim.place] is not None
        if does == "delete":
            self._delete(place)
        elif aim.destination:
            self._move(place, aim.destination)
        elif does == "write" or exists == (does == "update"):
            if does == "create" and self.after[place] is not None:
                self._rule_out(f"It creates {place} twice.")
            self._needs(place, "update" if exists else "delete")
            if aim.touch.after is None:
                self.is_complete = False
            else:
                before = record_object(self._recipe, place, self.after[place])
                after = aim.touch.after(args=self._arguments, item=aim.item, before=before)
                self.after[place] = image_of(self._recipe.kinds[place.kind], after)

    def _delete(self, place: Place) -> None:
        if self.before[place] is not None:
            self._needs(place, "create")
            self.after[place] = None

    def _move(self, source: Place, destination: Place) -> None:
        if self.after[source] is not None and source != destination:
            if self.after[destination] is not None:
                self._rule_out(f"It moves {source} onto {destination}, which exists.")
            self._needs(source, "move")
            self.after[destination], self.after[source] = self.after[source], None

    def _needs(self, place: Place, way: str) -> None:
        self._rule_out(cannot_write_back(self._recipe, place, way, self.before[place]))

    def _rule_out(self, reason: str | None) -> None:
        self.cannot_undo = self.cannot_undo or reason


def _check_count(count: int) -> None:
    if count > MAX_RECORDS:
        raise RecipeFault(f"it touches {count:,} records, and a recipe follows up to {MAX_RECORDS:,}")
