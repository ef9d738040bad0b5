"""What a call will do to which records, and whether that could be taken back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from checkrein.changes.target import Call
from checkrein.journal.records import Json, Values
from checkrein.targets.upstream.recipes.expressions import OutOfReach, RecipeFault
from checkrein.targets.upstream.recipes.format import Recipe, Touch
from checkrein.targets.upstream.recipes.reading import (
    ReadResult,
    RecordId,
    RecordReader,
    State,
    as_list,
    image_of,
    record_id_of,
    record_object,
)

MAX_RECORDS = 1000
UNKNOWN = "(known only after the call)"


@dataclass(frozen=True, slots=True)
class TouchedRecord:
    """One record that a call names."""

    touch: Touch
    item: Any
    record_id: RecordId
    destination: RecordId | None
    index: int = 0

    def as_answered(self, recipe: Recipe, arguments: Json, answer: ReadResult) -> RecordId:
        """The id that the server has made up."""
        key = self.touch.key(args=arguments, item=self.item, index=self.index, answer=answer)
        return record_id_of(recipe, self.touch.kind, key)


def touched_records(recipe: Recipe, reader: RecordReader, tool: str, arguments: Json) -> list[TouchedRecord]:
    touched: list[TouchedRecord] = []
    for touch in recipe.tools[tool].touches:
        items = as_list(touch.each(args=arguments), "each") if touch.each else [None]
        _check_count(len(touched) + len(items))
        for index, item in enumerate(items):
            scope = {"args": arguments, "item": item, "index": index}
            if touch.makes_up_key:
                stand_in = dict.fromkeys(recipe.kinds[touch.kind].key, f"(new {len(touched) + 1})")
                record_id = record_id_of(recipe, touch.kind, stand_in | touch.key.known_fields(**scope))
                touched.append(TouchedRecord(touch, item, record_id, None, index))
                continue
            record_id = record_id_of(recipe, touch.kind, touch.key(**scope))
            destination = record_id_of(recipe, touch.kind, touch.to(args=arguments, item=item)) if touch.to else None
            touched.append(
                TouchedRecord(touch, item, reader.resolved(record_id), destination and reader.resolved(destination))
            )
    return touched


def ids_of(touched: Sequence[TouchedRecord]) -> list[RecordId]:
    """Those that are known before the call."""
    named = (one for it in touched if not it.touch.makes_up_key for one in (it.record_id, it.destination))
    return list(dict.fromkeys(filter(None, named)))


def cannot_write_back(recipe: Recipe, record_id: RecordId, way: str, wanted: Values | None) -> str | None:
    """A sentence, if the recipe can't reach the wanted image by this way: create, update, delete or move."""
    kind = recipe.kinds[record_id.kind]
    if not getattr(kind, way):
        if way == "delete":
            return f"The {record_id} is new, and the recipe has no way to delete it."
        return f"The recipe has no way to {way} {record_id}."
    if way in ("create", "update") and kind.cannot_restore:
        why = kind.cannot_restore(image=record_object(recipe, record_id, wanted))
        return f"The recipe can't write {record_id} back, because {why}." if why else None
    return None


class Forecast:
    def __init__(self, recipe: Recipe, reader: RecordReader, touched: Sequence[TouchedRecord], call: Call) -> None:
        """`call` has the tool's name at the server."""
        self._recipe, self._reader, self._call = recipe, reader, call
        cascade = reader.dependents([record.record_id for record in touched if record.touch.does == "delete"])
        _check_count(len(touched) + len(cascade))
        self.made_up = {record.record_id: record for record in touched if record.touch.makes_up_key}
        """By the id that stands in for each until the server has answered."""
        self.before = reader.state(ids_of(touched) + cascade) | dict.fromkeys(self.made_up)
        self.refusal = next(iter(reader.out_of_reach.values()), None)
        """The server's answer to a read that shows that it would refuse the write."""
        self.after: State = dict(self.before)
        self.unknown: set[RecordId] = set()
        """The records whose new values the recipe can't foretell. Each of their fields is `UNKNOWN` in `after`."""
        self.cannot_undo: str | None = None
        try:
            if self.refusal is None:
                self._follow_all(touched, cascade)
        except OutOfReach as refusal:
            self.refusal, self.after, self.unknown = refusal.args[0], dict(self.before), set()

    def _follow_all(self, touched: Sequence[TouchedRecord], cascade: Sequence[RecordId]) -> None:
        for record in touched:
            self._follow(record)
        created = [one for one, image in self.before.items() if image is None and self.after[one] is not None]
        for record_id in self._reader.dependents([one for one in created if one not in self.made_up]):
            self._rule_out(f"Deleting what it creates would take {record_id} along, which exists already.")
        for record_id in cascade:
            self._delete(record_id)

    def _follow(self, record: TouchedRecord) -> None:
        record_id, does, exists = record.record_id, record.touch.does, self.before[record.record_id] is not None
        if does == "delete":
            self._delete(record_id)
        elif record.destination:
            self._move(record_id, record.destination)
        elif does == "write" or exists == (does == "update"):
            if does == "create" and self.after[record_id] is not None:
                self._rule_out(f"It creates {record_id} twice.")
            self._needs(record_id, "update" if exists else "delete")
            if (image := self._foretold(record)) is None:
                self.unknown.add(record_id)
                image = [UNKNOWN] * len(self._recipe.kinds[record_id.kind].fields)
            self.after[record_id] = image

    def _foretold(self, record: TouchedRecord) -> Values | None:
        record_id, after = record.record_id, record.touch.after
        if after is None or record_id in self.unknown:
            return None
        scope = {"args": self._call.arguments, "item": record.item}
        if "dry_run" in after.uses:
            if (answer := self._reader.dry_run(self._call.tool, self._call.arguments)) is None:
                return None
            scope["dry_run"] = answer
        before = record_object(self._recipe, record_id, self.after[record_id])
        return image_of(self._recipe.kinds[record_id.kind], after(**scope, before=before))

    def _delete(self, record_id: RecordId) -> None:
        if self.before[record_id] is not None:
            self._needs(record_id, "create")
            self.after[record_id] = None

    def _move(self, source: RecordId, destination: RecordId) -> None:
        if self.after[source] is not None and source != destination:
            if self.after[destination] is not None:
                self._rule_out(f"It moves {source} onto {destination}, which exists.")
            self._needs(source, "move")
            self.after[destination], self.after[source] = self.after[source], None

    def _needs(self, record_id: RecordId, way: str) -> None:
        self._rule_out(cannot_write_back(self._recipe, record_id, way, self.before[record_id]))

    def _rule_out(self, reason: str | None) -> None:
        self.cannot_undo = self.cannot_undo or reason


def _check_count(count: int) -> None:
    if count > MAX_RECORDS:
        raise RecipeFault(f"it touches {count:,} records, and a recipe follows up to {MAX_RECORDS:,}")
