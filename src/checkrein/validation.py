"""Strict models for what comes from outside, and their errors as sentences that name the field."""

import io
import re
import tomllib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from checkrein.errors import BadInput

Model = TypeVar("Model", bound=BaseModel)

MAX_FILE_LENGTH = 1_000_000

ONE_OR_MORE = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
"""Lets a list of one string be written as that string."""

_MOST_PROBLEMS = 5
# tomllib takes quadratic time and memory in the parts of a dotted key.
_ENDLESS_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){50}""")


class StrictModel(BaseModel):
    """Converts no types and accepts no unknown field."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def parse(model: type[Model], value: object, folder: Path | None = None) -> Model:
    """`folder` is where the value's relative paths start."""
    try:
        return model.model_validate(value, context=folder and {"folder": folder})
    except ValidationError as error:
        raise BadInput(describe_problems(error.errors(include_url=False, include_input=False))) from None


def read_text(path: Path, max_length: int = MAX_FILE_LENGTH) -> str:
    """A file that a person wrote. The errors are clauses, to follow its name."""
    try:
        with path.open("rb") as file:
            return text_in(file, max_length)
    except OSError as error:
        raise BadInput(f"it can't be read: {error.strerror}.") from None


def text_in(file: BinaryIO, max_length: int = MAX_FILE_LENGTH) -> str:
    try:
        text = io.TextIOWrapper(file, encoding="utf-8-sig").read(max_length + 1)
    except UnicodeDecodeError:
        raise BadInput("it isn't UTF-8 text. Save it with that encoding.") from None
    if len(text) > max_length:
        raise BadInput(f"it is longer than {max_length:,} characters.")
    return text


def read_toml(
    model: type[Model] | Callable[[dict[str, Any]], type[Model]],
    path: Path,
    title: str,
    read: Callable[[Path], str] = read_text,
) -> Model:
    """`model` may be a function that picks the model from what the file holds."""
    try:
        if _ENDLESS_KEY.search(text := read(path)):
            raise BadInput("it has a dotted name of more than 50 parts.")
        document = tomllib.loads(text)
        return parse(model if isinstance(model, type) else model(document), document, path.absolute().parent)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        problem = f"it isn't valid TOML: {error}."
    except BadInput as error:
        problem = error.message
    raise BadInput(f"{title} {path}: {problem}")


def describe_problems(problems: Sequence[ErrorDetails]) -> str:
    described = [_describe(problem) for problem in problems[:_MOST_PROBLEMS]]
    if len(problems) > _MOST_PROBLEMS:
        described.append(f"and {len(problems) - _MOST_PROBLEMS} more")
    return "; ".join(described) + "."


def _describe(problem: ErrorDetails) -> str:
    field = ".".join(str(part)[:80] for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"{field} isn't a known field"
    if problem["type"] == "missing":
        return f"{field} is required"
    if problem["type"] == "model_type":
        return f"{field or 'the input'} must be an object of named fields"
    reason = problem["msg"].removeprefix("Value error, ").removesuffix(".")
    return f"{field}: {reason}" if field else reason
