"""Who reviews, and within what limits."""

import shlex
from pathlib import PurePath
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from checkrein.validation import ONE_OR_MORE, StrictModel

Anchoring = Literal["content", "snap", "off"]
Level = Literal["error", "warning", "note"]
Patterns = Annotated[list[str], ONE_OR_MORE]
"""Of paths, as in .gitignore."""

DEFAULT_MAX_TOKENS = 2_000_000


class ModelConfig(StrictModel):
    model: str | None = Field(default=None, min_length=1)
    base_url: str | None = Field(default=None, pattern="^https?://.")
    timeout_seconds: float = Field(default=600, gt=0, le=86_400)
    max_output_tokens: int = Field(default=8192, ge=1)
    """For one request, thinking included."""
    max_tool_calls: int = Field(default=20, ge=0, le=1000)
    """For one question."""
    input_price: float | None = Field(default=None, ge=0)
    """In US dollars for a million tokens, as `output_price` is."""
    output_price: float | None = Field(default=None, ge=0)

    @model_validator(mode="after")
    def _has_both_prices(self) -> Self:
        if (self.input_price is None) != (self.output_price is None):
            raise ValueError("give both input_price and output_price, or neither")
        return self


class ModelOrCommand(ModelConfig):
    name: str | None = Field(default=None, pattern=r"^[\w.:-]{1,60}$")
    command: Annotated[str, Field(pattern=r"\S")] | Annotated[list[str], Field(min_length=1)] | None = None
    """A line for the shell, or a program and its arguments."""
    prompt: str | None = None
    """A path, from the folder of the file that names it."""
    part_characters: int = Field(default=60_000, ge=1000)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.command is None) == (self.model is None):
            raise ValueError("give either command or model")
        return self

    @property
    def title(self) -> str:
        if self.name or self.model:
            return str(self.name or self.model)
        # Not a leading assignment, whose value may be a secret.
        return next((PurePath(word).name for word in self._folder_and_words()[1] if "=" not in word), "") or "command"

    @property
    def folder(self) -> str:
        """Where a command such as `cd web && tsc` runs its program."""
        return self._folder_and_words()[0]

    def _folder_and_words(self) -> tuple[str, list[str]]:
        if not isinstance(self.command, str):
            return "", self.command or []
        lexer = shlex.shlex(self.command.lstrip("( "), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            words = list(lexer)
        except ValueError:
            return "", []
        match words:
            case ["cd", folder, "&&" | ";", *rest]:
                return folder, rest
        return "", words


class Reviewer(ModelOrCommand):
    linter: bool = False
    paths: Patterns = Field(default_factory=list)
    """The files that it reviews. Without any, all."""
    pattern: str | None = None
    """A regular expression for a linter's lines."""
    exit_statuses: list[Annotated[int, Field(ge=1, le=255)]] = Field(default_factory=list)
    """More statuses by which a linter says that it found something."""
    lint_base: bool = True
    skip_validation: bool = False

    @model_validator(mode="after")
    def _has_only_its_kinds_settings(self) -> Self:
        if self.linter and self.command is None:
            raise ValueError("only a command can be a linter")
        if (self.pattern is not None or self.exit_statuses) and not self.linter:
            raise ValueError("only a linter can have pattern or exit_statuses")
        return self


class ValidatorConfig(ModelOrCommand):
    max_findings: int = Field(default=100, ge=1)


class ReviewConfig(StrictModel):
    reviewers: list[Reviewer] = Field(default_factory=list, max_length=32)
    validator: ValidatorConfig | None = None
    exclude: Patterns = Field(default_factory=list)
    """It is only checked here. The patterns that count are the base's, which `Exclusions` reads."""
    anchoring: Anchoring = "content"
    block_on: Level = "error"
    max_cost: float | None = Field(default=None, ge=0)
    max_tokens: int = Field(default=DEFAULT_MAX_TOKENS, ge=0)
    parallel: int = Field(default=4, ge=1, le=64)
