"""The target whose tools are a user's typed functions."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Self, TypeVar

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from checkrein.changes.compare import differing_fields
from checkrein.changes.target import Call, Images, Keys, Outcome, Plan, Scope, Status, Target, Tool
from checkrein.errors import BadInput, CheckreinError, ResultUnknown, Unavailable
from checkrein.functions.calling import Function, TypedFunction, run
from checkrein.functions.restoring import Restoring
from checkrein.functions.secret_arguments import secrets_given
from checkrein.functions.storage import Storage
from checkrein.journal.records import Json, Key, Records, Shape
from checkrein.redaction import KnownSecrets
from checkrein.store.engine import Store
from checkrein.store.exclusive import confirm_locks
from checkrein.text import flattened
from checkrein.validation import describe_problems

Decorated = TypeVar("Decorated", bound=Function)


class FunctionTarget(Target):
    """One kind of record, given by `read(key)` and `write(key, record)`. Any of the functions may be async.

    `read` returns a pydantic model, or None if nothing is there. `write` stores a record, or deletes it if given None.
    Where the service makes up ids, `write` gets None as the key of a new record, and returns the id that it was given.
    """

    honours_rehearsal = True
    _restoring: Restoring

    def __init__(
        self, name: str, read: Function, write: Function, *, secret: Sequence[str] = (), ignore: Sequence[str] = ()
    ) -> None:
        """The fields in `secret` are encrypted and never shown. Those in `ignore` never count as someone's edit."""
        self.name, self._storage = name, Storage(read, write, secret, ignore)
        self._functions: dict[str, tuple[Tool, TypedFunction, bool]] = {}

    def tool(self, function: Decorated) -> Decorated:
        """Offers a function that only reads."""
        return self._add(function, writes=False, acts=False)

    def change(self, function: Decorated) -> Decorated:
        """Offers a function that returns the record as it should be, or None to delete it. Checkrein writes it."""
        return self._add(function, writes=True, acts=False)

    def action(self, function: Decorated) -> Decorated:
        """Offers a function that changes one record by itself. It has an undo, but no preview."""
        return self._add(function, writes=True, acts=True)

    def _add(self, function: Decorated, *, writes: bool, acts: bool) -> Decorated:
        typed, shape = TypedFunction(function), self._storage.shape
        if writes and 0 < len(set(shape.key) & set(typed.parameters)) < len(shape.key):
            raise BadInput(f"{typed.name} must take all of {', '.join(shape.key)}, or none if it creates a record.")
        self._functions[typed.name] = typed.tool(shape.kind, shape.key) if writes else typed.tool(), typed, acts
        return function

    def with_store(self, store: Store) -> Self:
        bound = copy.copy(self)
        bound._restoring = Restoring(self.name, self._storage, store)
        return bound

    def tools(self) -> Sequence[Tool]:
        return [tool for tool, _, _ in self._functions.values()]

    def query(self, call: Call, scope: Scope) -> Json:
        _, typed, _ = self._functions[call.tool]
        answer = to_jsonable_python(_changing_nothing(lambda: run(typed.function, **typed.checked(call.arguments))))
        return answer if isinstance(answer, dict) else {"result": answer}

    @contextmanager
    def plan(self, call: Call, scope: Scope) -> Iterator[Plan]:
        storage, shape, (_, typed, acts) = self._storage, self._storage.shape, self._functions[call.tool]
        arguments = typed.checked(call.arguments)
        key = storage.key([arguments[name] for name in shape.key]) if shape.key[0] in arguments else None
        with self._restoring.locked():
            before = storage.read(key) if key else None
            if acts:
                summary = f"Ran {call.tool}" + (f" on {storage.name_of(key)}" if key else "")
                action = partial(self._run_action, typed, arguments, key, before)
                yield Plan(
                    call, summary, act=partial(self._act, key, before, action, may_decline=typed.returns_optional)
                )
                return
            after = _changing_nothing(lambda: storage.fields_of(run(typed.function, **arguments)))
            if after is None and not typed.may_return_none:
                raise Unavailable(
                    f"{call.tool} returned None, which would delete the record, but its annotation promises a record."
                )
            preview = self._records(key or (None,) * len(shape.key), before, after)
            yield Plan(
                call,
                self._describe(key, before, after)[1],
                preview,
                exact=True,
                act=lambda: self._act(key, before, lambda: storage.write(key, after) if preview else key, is_ours=True),
            )

    def _run_action(self, action: TypedFunction, arguments: Json, key: Key | None, before: Json | None) -> Any:
        """A refusal is journaled as "nothing was changed", so the record is looked at before that is believed."""
        try:
            return run(action.function, **arguments)
        except CheckreinError as error:
            after = before
            with suppress(CheckreinError):
                after = self._storage.read(key) if key else None
            if key and self._records(key, before, after):
                name = self._storage.name_of(key)
                raise ResultUnknown(f"{action.name} failed, but {name} has changed. {error.message}") from error
            raise

    def _act(
        self,
        key: Key | None,
        before: Json | None,
        write: Callable[[], Any],
        *,
        is_ours: bool = False,
        may_decline: bool = False,
    ) -> Outcome:
        """The journal gets what the service holds afterwards, which may be a tidied form of what it was sent."""
        storage = self._storage
        confirm_locks()
        returned = write()
        if key is None and returned is None and (is_ours or may_decline):
            return Outcome("unchanged", "Changed nothing")
        try:
            key = key if key and not is_ours else storage.key_of(returned)
            after = storage.read(key)
            if before is not None or after is not None:
                self._restoring.new_keys.forget(key)
        except CheckreinError as error:
            raise ResultUnknown(f"It was written, and can't be read back. {error.message}") from error
        shown = after and {name: value for name, value in after.items() if name not in storage.shape.secret}
        answer = {"record": None if shown is None else storage.shape.key_object(key) | shown}
        answer |= {} if is_ours or returned is None else {"result": to_jsonable_python(returned, fallback=str)}
        return Outcome(*self._describe(key, before, after), self._records(key, before, after), answer)

    def _records(self, key: Key, before: Json | None, after: Json | None) -> Records:
        shape = self._storage.shape
        row = (key, shape.values(before), shape.values(after))
        return {shape: [row]} if (before is None) != (after is None) or differing_fields(shape, *row[1:]) else {}

    def _describe(self, key: Key | None, before: Json | None, after: Json | None) -> tuple[Status, str]:
        shape = self._storage.shape
        name = self._storage.name_of(key) if key else f"a new {shape.kind.replace('_', ' ')}"
        if not self._records((), before, after):
            return "unchanged", f"Left {name} as it was"
        if before is None or after is None:
            return ("created", f"Created {name}") if before is None else ("deleted", f"Deleted {name}")
        changed = differing_fields(shape, shape.values(before), shape.values(after))
        return "updated", f"Changed {', '.join(changed)} of {name}"

    def read(self, keys: Keys, scope: Scope) -> Images:
        # A held call's new record has no key yet.
        found = self._restoring.read({shape: [key for key in keys[shape] if None not in key] for shape in keys})
        return {shape: dict.fromkeys(keys[shape]) | found[shape] for shape in keys}

    def restore(self, expected: Images, wanted: Images, scope: Scope) -> Records:
        return self._restoring.restore(expected, wanted, scope)

    def redactor(self, call: Call, preview: Records | None) -> Callable[[str], str] | None:
        schema = self._functions[call.tool][0].input_schema
        known = KnownSecrets(secrets_given(call.arguments, schema, self._storage.shape.secret))
        return known.hide if known else None

    def may_overlap(self, shape: Shape, key: Key, other: Key) -> bool:
        return self._restoring.new_keys.present(key) == self._restoring.new_keys.present(other)


def _changing_nothing(work: Callable[[], Any]) -> Any:
    """Whatever goes wrong in a function that doesn't write, it is known that nothing was changed."""
    try:
        return work()
    except CheckreinError:
        raise
    except ValidationError as error:
        raise BadInput(describe_problems(error.errors(include_url=False, include_input=False))) from None
    except Exception as error:
        raise Unavailable(f"The tool failed with {type(error).__name__}: {flattened(str(error), 300)}.") from error
