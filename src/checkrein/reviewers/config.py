"""Who reviews, and within what limits."""

import shlex
from pathlib import PurePath
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from checkrein.validation import StrictModel

Anchoring = Literal["content", "snap", "off"]
Level = Literal["error", "warning", "note"]

DEFAULT_MAX_TOKENS = 2_000_000


class ModelConfig(StrictModel):
    model: str | None = Field(default=None, min_length=1)
    base_url: str | None = Field(default=None, pattern="^https?://.")
    timeout_seconds: float = Field(default=600, gt=0, le=86_400)
    max_output_tokens: int = Field(default=8192, ge=1)
    input_price: float | None = Field(default=None, ge=0)
    """In US dollars for a million tokens, as `output_price` is."""
    output_price: float | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _has_both_prices(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both input_price and output_price, or neither")
        return self


class Reviewer(ModelConfig):
    name: str | None = Field(default=None, pattern=r"^[\w.:-]{1,60}$")
    command: Annotated[str, Field(pattern=r"\S")] | Annotated[list[str], Field(min_length=1)] | None = None
    """A line for the shell, or a program and its arguments."""
    linter: bool = False
    prompt: str | None = None
    """A path, from the folder of the file that names it."""
    part_characters: int = Field(default=60_000, ge=1000)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.command is None) == (self.model is None):
            raise ValueError("give either command or model")
        if self.linter and self.command is None:
            raise ValueError("only a command can be a linter")
        return self

    @property
    def title(self) -> str:
        if self.name or self.model:
            return str(self.name or self.model)
        try:
            words = shlex.split(self.command) if isinstance(self.command, str) else self.command or []
        except ValueError:
            words = []
        # Not a leading assignment, whose value may be a secret.
        return next((PurePath(word).name for word in words if "=" not in word), "") or "command"


class ReviewConfig(StrictModel):
    reviewers: list[Reviewer] = Field(default_factory=list, max_length=32)
    anchoring: Anchoring = "content"
    block_on: Level = "error"
    max_cost: float | None = Field(default=None, ge=0)
    max_tokens: int = Field(default=DEFAULT_MAX_TOKENS, ge=0)
    parallel: int = Field(default=4, ge=1, le=64)
