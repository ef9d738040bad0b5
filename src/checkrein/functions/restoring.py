"""Undo for a target made of functions."""

from contextlib import AbstractContextManager

from pydantic import ValidationError

from checkrein.changes.compare import (
    KEPT,
    ChangedSince,
    Conflict,
    describe_conflict,
    differing_fields,
    require_unchanged,
)
from checkrein.changes.target import Images, Keys, Scope
from checkrein.errors import CheckreinError, Refused, ResultUnknown
from checkrein.functions.new_keys import NewKeys
from checkrein.functions.storage import Storage
from checkrein.functions.values import as_json
from checkrein.journal.records import Json, Key, Records, Shape, Values
from checkrein.store.engine import Store
from checkrein.store.exclusive import confirm_locks
from checkrein.validation import describe_problems

LOCK_SECONDS = 30


class Restoring:
    def __init__(self, name: str, storage: Storage, store: Store) -> None:
        self._name, self._storage, self._store = name, storage, store
        self.new_keys = NewKeys(store, name)

    def locked(self) -> AbstractContextManager[None]:
        """One lock for the whole target, because a user's function may look at any of its records."""
        return self._store.exclusive([f"target {self._name}"], LOCK_SECONDS)

    def read(self, keys: Keys) -> Images:
        return {shape: {key: _image(shape, self._fields(key)) for key in keys[shape]} for shape in keys}

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        if any(None in key for shape in expected for key in expected[shape]):
            raise Refused("not_undoable", "Its caller made the record, so Checkrein never learned the record's id.")
        with self.locked():
            now = {key: self._fields(key) for shape in expected for key in expected[shape]}
            current = {shape: {key: _image(shape, now[key]) for key in expected[shape]} for shape in expected}
            require_unchanged(expected, current, lambda one: describe_conflict(one, self._storage.name_of(one.key)))
            writes = [
                (shape, key, self._to_write(shape, key, now[key], image))
                for shape in wanted
                for key, image in wanted[shape].items()
            ]
            records: Records = {}
            for shape, key, fields in () if scope.rehearsal else writes:
                try:
                    written = self._write(shape, key, now[key], fields, scope)
                except CheckreinError as error:
                    if not records:
                        raise
                    raise ResultUnknown(f"Only some of the records were restored. {error.message}") from error
                records.setdefault(shape, []).append((key, current[shape][key], written))
        return records

    def _fields(self, key: Key) -> Json | None:
        return self._storage.read(self.new_keys.present(key))

    def _to_write(self, shape: Shape, key: Key, now: Json | None, wanted: Values | None) -> Json | None:
        """The model may have gained or lost fields since the change, and ignored ones keep their present values."""
        storage, name = self._storage, self._storage.name_of(key)
        if wanted is None:
            added = (one for one in storage.shape.fields if one not in (*shape.fields, *storage.shape.ignored))
            for field in added if now else ():
                about = storage.model.model_fields[field]
                default = None if about.is_required() else about.get_default(call_default_factory=True)
                if now and now[field] != as_json(default):
                    conflict = Conflict(shape, key, None, None, f"someone set {field} of {name}")
                    raise ChangedSince(f"Since then, {conflict.why}. {KEPT}", conflicts=[conflict])
            return None
        kept = {
            field: value for field, value in zip(shape.fields, wanted, strict=True) if field in storage.shape.fields
        }
        fields = (now or {}) | kept | {field: now[field] for field in shape.ignored if now and field in now}
        try:
            storage.record(key, fields)
        except ValidationError as error:
            problems = describe_problems(error.errors())
            raise Refused("not_undoable", f"What {name} was no longer fits its model: {problems}") from None
        return fields

    def _write(self, shape: Shape, key: Key, now: Json | None, fields: Json | None, scope: Scope) -> Values | None:
        storage, present = self._storage, self.new_keys.present(key)
        if fields == now:
            return _image(shape, now)
        confirm_locks()
        made = storage.write(present, fields)
        try:
            if made != present:
                self.new_keys.note(present, made)
                scope.leftovers.append(f"What was {storage.name_of(present)} is now {storage.name_of(made)}.")
            written = _image(shape, storage.read(made))
        except CheckreinError as error:
            raise ResultUnknown(f"It was written, and can't be read back. {error.message}") from error
        if differing := differing_fields(shape, _image(shape, fields), written):
            scope.leftovers.append(
                f"The service didn't keep {', '.join(differing)} of {storage.name_of(made)} as given."
            )
        return written


def _image(shape: Shape, fields: Json | None) -> Values | None:
    return None if fields is None else [fields.get(name) for name in shape.fields]
