"""Reads records' images from an upstream, as its recipe says."""

import base64
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import msgspec

from checkrein.journal.records import Json, Key, Values
from checkrein.targets.upstream.connections.tool_caller import ToolCaller, as_tool_error, text_of
from checkrein.targets.upstream.recipes.coverage import Coverage
from checkrein.targets.upstream.recipes.expressions import Absent, OutOfReach, RecipeFault
from checkrein.targets.upstream.recipes.format import Read, Recipe, RecordKind


class RecordId(NamedTuple):
    kind: str
    key: Key

    def __str__(self) -> str:
        return f"{self.kind} {' '.join(map(str, self.key))}"


State = dict[RecordId, Values | None]


def record_id_of(recipe: Recipe, kind: str, record: Any) -> RecordId:
    names = recipe.kinds[kind].key
    if not isinstance(record, dict) or any(isinstance(record.get(name, []), list | dict) for name in names):
        raise RecipeFault(f"the key of a {kind} must be a table with a single value for {', '.join(names)}")
    return RecordId(kind, tuple(record[name] for name in names))


def key_object(recipe: Recipe, record_id: RecordId) -> Json:
    return dict(zip(recipe.kinds[record_id.kind].key, record_id.key, strict=True))


def record_object(recipe: Recipe, record_id: RecordId, image: Values | None) -> Json | None:
    fields = recipe.kinds[record_id.kind].fields
    return None if image is None else key_object(recipe, record_id) | dict(zip(fields, image, strict=True))


def image_of(kind: RecordKind, record: Any) -> Values | None:
    if record is not None and not isinstance(record, dict):
        raise RecipeFault(f"an image must be a table or none, not {type(record).__name__}")
    return None if record is None else [record.get(field) for field in kind.fields]


def _whole_image(kind: RecordKind, record: Any) -> Values | None:
    """A field that went unread would look unchanged for ever, and be lost."""
    if isinstance(record, dict) and (missing := [field for field in kind.fields if field not in record]):
        raise RecipeFault(f"the image has no {missing[0]}, only {', '.join(record) or 'nothing'}")
    return image_of(kind, record)


class ReadResult:
    """What an expression sees of a read."""

    def __init__(self, tool: str, result: Json) -> None:
        self._tool, self._result = tool, result
        self.error = (text_of(result) or "an error") if result.get("isError") else None

    @cached_property
    def text(self) -> str:
        return text_of(self._success())

    @cached_property
    def data(self) -> Any:
        structured = self._success().get("structuredContent")
        return msgspec.json.decode(self.text) if structured is None else structured

    @cached_property
    def bytes(self) -> bytes:
        [block] = self._success()["content"]
        return base64.b64decode(block["data"] if "data" in block else block["resource"]["blob"])

    def _success(self) -> Json:
        if self.error:
            raise RecipeFault(f"{self._tool} answered: {self.error}")
        return self._result


class _Reads(Mapping[str, ReadResult]):
    def __init__(self, reads: Mapping[str, Read], make: Callable[[Read], ReadResult]) -> None:
        self._reads, self._make = reads, make
        self._made: dict[str, ReadResult] = {}
        """An expression names a read many times, and each would evaluate its arguments again."""

    def __getitem__(self, name: str) -> ReadResult:
        if name not in self._made:
            self._made[name] = self._make(self._reads[name])
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._reads)

    def __len__(self) -> int:
        return len(self._reads)


class RecordReader:
    """One look at the upstream: the same read is made only once. Its methods raise `RecipeFault` or `Unavailable`."""

    def __init__(self, recipe: Recipe, caller: ToolCaller, coverage: Coverage, *, is_local: bool) -> None:
        self._recipe, self._caller, self._coverage, self._is_local = recipe, caller, coverage, is_local
        self._answers: dict[bytes, tuple[Json, ReadResult]] = {}
        self.out_of_reach: dict[RecordId, Json] = {}
        """With the server's answer."""

    def resolved(self, record_id: RecordId) -> RecordId:
        """The one id of a record that can be named in several ways."""
        [(name, _, scope)] = self._groups([record_id])
        kind, key = self._recipe.kinds[name], key_object(self._recipe, record_id)
        if kind.resolve:
            try:
                key = key_object(self._recipe, record_id_of(self._recipe, name, kind.resolve(**scope)))
            except (Absent, OutOfReach):
                return record_id
        if kind.file_path and self._is_local:
            path = key[kind.file_path]
            if not (isinstance(path, str) and path.startswith("/") and "\0" not in path):
                raise RecipeFault(f"it can't tell where {record_id} is")
            key[kind.file_path] = os.path.realpath(path)
        return record_id_of(self._recipe, name, key)

    def dry_run(self, tool: str, arguments: Json) -> ReadResult | None:
        """None if the server has no dry run. Raises `OutOfReach` if it fails, as the call itself would."""
        described = self._recipe.tools[tool]
        arguments = arguments | described.dry_run
        if not (self._coverage.has_dry_run(tool) and described.read_when and described.read_when(args=arguments)):
            return None
        result, answer = self._call(tool, arguments)
        if answer.error:
            raise OutOfReach(result)
        return answer

    def state(self, ids: Iterable[RecordId]) -> State:
        state: State = dict.fromkeys(ids)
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

    def dependents(self, ids: Sequence[RecordId]) -> list[RecordId]:
        found = []
        for name, _, scope in self._groups(ids):
            for other, keys in self._recipe.kinds[name].dependents.items():
                try:
                    found += [record_id_of(self._recipe, other, key) for key in as_list(keys(**scope), "dependents")]
                except (Absent, OutOfReach):
                    continue
        return list(dict.fromkeys(found))

    def _groups(self, ids: Sequence[RecordId]) -> Iterator[tuple[str, list[RecordId], Json]]:
        """The ids that are read together, with the names that their expressions see."""
        for name, kind in self._recipe.kinds.items():
            of_kind = [record_id for record_id in ids if record_id.kind == name]
            for group in [[record_id] for record_id in of_kind] if kind.image else filter(None, [of_kind]):
                keys = [key_object(self._recipe, record_id) for record_id in group]
                scope = {"keys": keys, "key": keys[0]} if kind.image else {"keys": keys}
                yield name, group, scope | {"read": _Reads(kind.read, partial(self._answer, scope=scope))}

    def _among(self, name: str, records: Any, wanted: set[RecordId]) -> State:
        found: State = {}
        for record in as_list(records, "images"):
            if (record_id := record_id_of(self._recipe, name, record)) in found:
                raise RecipeFault(f"the server holds {record_id} twice")
            if record_id in wanted:
                found[record_id] = _whole_image(self._recipe.kinds[name], record)
        return found

    def _answer(self, read: Read, scope: Json) -> ReadResult:
        if read.optional and (mismatch := self._coverage.mismatch([read.tool])):
            return ReadResult(read.tool, as_tool_error(mismatch))
        result, answer = self._call(read.tool, read.arguments(**scope) if read.arguments else {})
        if answer.error and read.absent and read.absent.search(answer.error):
            raise Absent
        if answer.error and read.out_of_reach and read.out_of_reach.search(answer.error):
            raise OutOfReach(result)
        if answer.error and not read.optional:
            raise RecipeFault(f"{read.tool} answered: {answer.error}")
        return answer

    def _call(self, tool: str, arguments: Json) -> tuple[Json, ReadResult]:
        call = msgspec.json.encode([tool, arguments])
        if call not in self._answers:
            result = self._caller.read(tool, arguments)
            self._answers[call] = result, ReadResult(tool, result)
        return self._answers[call]


def as_list(value: Any, field: str) -> Sequence[Any]:
    if not isinstance(value, list | tuple):
        raise RecipeFault(f"{field} must give a list, not {type(value).__name__}")
    return value
