"""A user's `read` and `write`, in the terms of the journal: keys and images of JSON values."""

import inspect
import re
from collections.abc import Sequence
from types import NoneType
from typing import Any, get_args, get_type_hints

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from checkrein.errors import BadInput, CheckreinError, Unavailable
from checkrein.functions.calling import Function, run
from checkrein.functions.values import SECRET_TYPES, as_json, from_json
from checkrein.journal.records import Json, Key, Shape
from checkrein.text import flattened
from checkrein.validation import describe_problems


class Storage:
    """The parameters of `read` are a record's key, and the model that it returns has the record's fields."""

    def __init__(self, read: Function, write: Function, secret: Sequence[str], ignore: Sequence[str]) -> None:
        self._read, self._write = read, write
        types, key = get_type_hints(read, include_extras=True), tuple(inspect.signature(read).parameters)
        models = [one for one in get_args(types.get("return")) if one is not NoneType]
        if not (key and types.keys() >= set(key) and len(models) == 1 and _is_model(models[0])):
            raise BadInput("read must be annotated like this: def read(name: str) -> YourPydanticModel | None")
        self.model: type[BaseModel] = models[0]
        self._key_types = [TypeAdapter(types[name]) for name in key]
        fields = {name: field.annotation for name, field in self.model.model_fields.items() if name not in key}
        if unknown := {*secret, *ignore} - fields.keys():
            raise BadInput(f"{self.model.__name__} has no field named {min(unknown)}.")
        hidden = [name for name, kind in fields.items() if name in secret or _holds_a_secret(kind)]
        kind = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", self.model.__name__).lower()
        self.shape = Shape(kind, key, tuple(fields), ignored=tuple(ignore), secret=tuple(hidden))

    def key(self, values: Sequence[Any]) -> Key:
        """Checked by the annotations of `read`, so that the same record always has the same key."""
        return tuple(to_jsonable_python(self._typed(values)))

    def key_of(self, returned: Any) -> Key:
        """From what a function returned for a new record: its key, or the record with its key in it."""
        if isinstance(returned, BaseModel | dict):
            return self.key([dict(returned)[name] for name in self.shape.key])
        return self.key(returned if isinstance(returned, tuple) else [returned])

    def read(self, key: Key) -> Json | None:
        typed = self._typed(key)
        try:
            return self.fields_of(run(self._read, *typed))
        except CheckreinError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {flattened(str(error), 300)}"
            raise Unavailable(f"{self.name_of(key).capitalize()} can't be read. {cause}.") from error

    def write(self, key: Key | None, fields: Json | None) -> Key:
        """Returns the key at which the record now is. With no key, the service makes one up."""
        record = None if fields is None else self.record(key, fields)
        returned = run(self._write, *(self._typed(key) if key else [None] * len(self.shape.key)), record)
        return key if key and (returned is None or record is None) else self.key_of(returned)

    def record(self, key: Key | None, fields: Json) -> BaseModel:
        named = zip(self.shape.key, key or (), strict=False)
        in_model = {name: value for name, value in named if name in self.model.model_fields}
        return self.model.model_validate(from_json(fields) | in_model, strict=False, by_name=True)

    def fields_of(self, record: Any) -> Json | None:
        if record is None:
            return None
        # A copy made with `model_copy` hasn't been checked, so an instance is checked again too.
        checked = self.model.model_validate(dict(record), strict=False, by_name=True)
        dumped = checked.model_dump(include=set(self.shape.fields), by_alias=False)
        # A field with `exclude=True` isn't dumped, but an undo has to bring it back too.
        return {name: as_json(dumped.get(name, getattr(checked, name))) for name in self.shape.fields}

    def name_of(self, key: Key) -> str:
        return f"{self.shape.kind.replace('_', ' ')} {'/'.join(map(str, key))}"

    def _typed(self, key: Sequence[Any]) -> list[Any]:
        try:
            return [kind.validate_python(value) for kind, value in zip(self._key_types, key, strict=True)]
        except ValidationError as error:
            raise BadInput(f"{' and '.join(self.shape.key)}: {describe_problems(error.errors())}") from None


def _holds_a_secret(kind: Any, within: tuple[Any, ...] = ()) -> bool:
    inside = [field.annotation for field in kind.model_fields.values()] if _is_model(kind) else get_args(kind)
    return kind in SECRET_TYPES or any(_holds_a_secret(one, (*within, kind)) for one in inside if one not in within)


def _is_model(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, BaseModel)
