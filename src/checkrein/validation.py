"""Strict models for what comes from outside, and their errors as sentences that name the field."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from checkrein.errors import BadInput

Model = TypeVar("Model", bound=BaseModel)

_MOST_PROBLEMS = 5


class StrictModel(BaseModel):
    """Converts no types and accepts no unknown field."""

    model_config = ConfigDict(strict=True, extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


def parse(model: type[Model], value: object) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        raise BadInput(describe_problems(error.errors(include_url=False, include_input=False))) from None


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
