"""Calls a user's function, sync or async, with arguments that its annotations have checked."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable
from functools import cache
from types import NoneType
from typing import Any, get_args, get_type_hints

from pydantic import ValidationError, create_model
from pydantic_core import to_json

from checkrein.changes.arguments import input_schema
from checkrein.changes.gate.request import GATE_ARGUMENTS
from checkrein.changes.target import Tool
from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.validation import StrictModel, describe_problems

Function = Callable[..., Any]


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for the whole process, since an async client works only on the loop that first used it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="checkrein-functions", daemon=True).start()
    return loop


_STARTING = threading.Lock()


def run(function: Function, /, *arguments: Any, **keywords: Any) -> Any:
    result = function(*arguments, **keywords)
    if not inspect.isawaitable(result):
        return result
    with _STARTING:
        loop = _loop()
    return asyncio.run_coroutine_threadsafe(_awaited(result), loop).result()


async def _awaited(result: Awaitable[Any]) -> Any:
    return await result


class TypedFunction:
    """A function as a tool. Its name, its docstring and its annotations are all that an agent is told."""

    def __init__(self, function: Function) -> None:
        self.function, self.name = function, function.__name__
        types = get_type_hints(function, include_extras=True)
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            if name not in types or parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise BadInput(f"The parameter {name} of {self.name} must be a named one, with a type annotation.")
            fields[name] = (types[name], ... if parameter.default is parameter.empty else parameter.default)
        returned = types.get("return", Any)
        self.returns_optional = NoneType in get_args(returned)
        self.may_return_none = returned in (Any, NoneType) or self.returns_optional
        self.parameters = tuple(fields)
        self._model = create_model(self.name, __base__=StrictModel, **fields)

    def tool(self, kind: str | None = None, key_fields: tuple[str, ...] | None = None) -> Tool:
        if kind and (taken := GATE_ARGUMENTS.keys() & self.parameters):
            raise BadInput(f"Checkrein adds {min(taken)} to every write, so {self.name} can't have that parameter.")
        description = inspect.getdoc(self.function) or ""
        return Tool(self.name, description, input_schema(self._model), kind, key_fields=key_fields)

    def checked(self, arguments: Json) -> dict[str, Any]:
        try:
            # As JSON, so that text may stand for a date or an enum, and for nothing else.
            return dict(self._model.model_validate_json(to_json(arguments)))
        except ValidationError as error:
            raise BadInput(describe_problems(error.errors(include_url=False, include_input=False))) from None
