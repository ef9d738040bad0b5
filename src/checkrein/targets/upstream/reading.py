"""Reads records' images from an upstream, as its recipe says."""

import base64
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import msgspec

from checkrein.journal.records import Json, Key, Values
from checkrein.targets.upstream.expressions import Absent, OutOfReach, RecipeFault
from checkrein.targets.upstream.line import Line, text_of
from checkrein.targets.upstream.recipe import Kind, Read, Recipe


class Place(NamedTuple):
    kind: str
    key: Key

    def __str__(self) -> str:
        return f"{self.kind} {' '.join(map(str, self.key))}"


State = dict[Place, Values | None]


def place_of(recipe: Recipe, kind: str, record: Any) -> Place:
    names = recipe.kinds[kind].key
    if not isinstance(record, dict) or any(isinstance(record.get(name, []), list | dict) for name in names):
        raise RecipeFault(f"the key of a {kind} must be a table with a single value for {', '.join(names)}")
    return Place(kind, tuple(record[name] for name in names))


def key_object(recipe: Recipe, place: Place) -> Json:
    return dict(zip(recipe.kinds[place.kind].key, place.key, strict=True))


def record_object(recipe: Recipe, place: Place, image: Values | None) -> Json | None:
    fields = recipe.kinds[place.kind].fields
    return None if image is None else key_object(recipe, place) | dict(zip(fields, image, strict=True))


def image_of(kind: Kind, record: Any) -> Values | None:
    if record is not None and not isinstance(record, dict):
        raise RecipeFault(f"an image must be a table or none, not {type(record).__name__}")
    return None if record is None else [record.get(field) for field in kind.fields]


def _whole_image(kind: Kind, record: Any) -> Values | None:
    """A field that went unread would look unchanged for ever, and be lost."""
    if isinstance(record, dict) and (missing := [field for field in kind.fields if field not in record]):
        raise RecipeFault(f"the image has no {missing[0]}, only {', '.join(record) or 'nothing'}")
    return image_of(kind, record)


class Answer:
    """What an expression sees of a read."""

    def __init__(self, result: Json) -> None:
        self._result = result

    @cached_property
    def text(self) -> str:
        return text_of(self._result)

    @cached_property
    def data(self) -> Any:
        structured = self._result.get("structuredContent")
        return msgspec.json.decode(self.text) if structured is None else structured

    @cached_property
    def bytes(self) -> bytes:
        [block] = self._result["content"]
        return base64.b64decode(block["data"] if "data" in block else block["resource"]["blob"])


class _Reads(Mapping[str, Answer]):
    def __init__(self, reads: Mapping[str, Read], make: Callable[[Read], Answer]) -> None:
        self._reads, self._make = reads, make

    def __getitem__(self, name: str) -> Answer:
        return self._make(self._reads[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._reads)

    def __len__(self) -> int:
        return len(self._reads)


class Reading:
    """One look at the upstream: the same read is made only once. Its methods raise `RecipeFault` or `Unavailable`."""

    def __init__(self, recipe: Recipe, line: Line) -> None:
        self._recipe, self._line = recipe, line
        self._answers: dict[bytes, tuple[Json, Answer]] = {}
        self.out_of_reach: dict[Place, Json] = {}
        """With the server's answer."""

    def state(self, places: Iterable[Place]) -> State:
        state: State = dict.fromkeys(places)
        for name, group, scope in self._groups(list(state)):
            kind = self._recipe.kinds[name]
            try:
                if kind.image:
                    state[group[0]] = _whole_image(kind, kind.image(**scope))
                elif kind.images:
                    state |= self._among(name, kind.images(**scope), set(group))
            except Absent:
                pass
            except OutOfReach as refusal:
                self.out_of_reach |= dict.fromkeys(group, refusal.args[0])
        return state

    def dependents(self, places: Sequence[Place]) -> list[Place]:
        found = []
        for name, _, scope in self._groups(places):
            for other, keys in self._recipe.kinds[name].dependents.items():
                try:
                    found += [place_of(self._recipe, other, key) for key in as_list(keys(**scope), "dependents")]
                except (Absent, OutOfReach):
                    continue
        return list(dict.fromkeys(found))

    def _groups(self, places: Sequence[Place]) -> Iterator[tuple[str, list[Place], Json]]:
        """The places that are read together, with the names that their expressions see."""
        for name, kind in self._recipe.kinds.items():
            of_kind = [place for place in places if place.kind == name]
            for group in [[place] for place in of_kind] if kind.image else filter(None, [of_kind]):
                keys = [key_object(self._recipe, place) for place in group]
                scope = {"keys": keys, "key": keys[0]} if kind.image else {"keys": keys}
                yield name, group, scope | {"read": _Reads(kind.read, partial(self._answer, scope=scope))}

    def _among(self, name: str, records: Any, wanted: set[Place]) -> State:
        found: State = {}
        for record in as_list(records, "images"):
            if (place := place_of(self._recipe, name, record)) in found:
                raise RecipeFault(f"the server holds {place} twice")
            if place in wanted:
                found[place] = _whole_image(self._recipe.kinds[name], record)
        return found

    def _answer(self, read: Read, scope: Json) -> Answer:
        arguments = read.arguments(**scope) if read.arguments else {}
        call = msgspec.json.encode([read.tool, arguments])
        if call not in self._answers:
            result = self._line.read(read.tool, arguments)
            self._answers[call] = result, Answer(result)
        result, answer = self._answers[call]
        if not result.get("isError"):
            return answer
        if read.absent and read.absent.search(answer.text):
            raise Absent
        if read.out_of_reach and read.out_of_reach.search(answer.text):
            raise OutOfReach(result)
        raise RecipeFault(f"{read.tool} answered: {answer.text}")


def as_list(value: Any, field: str) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        raise RecipeFault(f"{field} must give a list, not {type(value).__name__}")
    return value
