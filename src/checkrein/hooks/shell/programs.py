"""What `programs.toml` knows about common programs, and their arguments sorted into options and operands."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import translate
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

import msgspec

from checkrein.hooks.shell.command import Command, Word


class Wrapper(msgspec.Struct, forbid_unknown_fields=True):
    values: str = ""
    operands: int = 0
    folder: str = ""
    unless: str = ""
    script: bool = False
    elsewhere: bool = False


class Writer(msgspec.Struct, forbid_unknown_fields=True):
    command: str
    paths: Literal["all", "rest", "last", "folder", "none"] = "all"
    options: str = ""
    removes: bool = False


class Programs(msgspec.Struct, forbid_unknown_fields=True):
    shells: list[str]
    interpreters: dict[str, str]
    values: dict[str, str]
    wrappers: dict[str, Wrapper]
    writers: list[Writer]


@cache
def programs() -> Programs:
    return msgspec.convert(tomllib.loads(files(__package__).joinpath("programs.toml").read_text()), Programs)


@lru_cache(maxsize=64)
def plain_name(program: str) -> str:
    """`python3.12` is `python`, and npx's `vercel@latest` is `vercel`."""
    return re.sub(r"(?<=^python)[\d.]+$|(?<=.)@.*", "", program)


@dataclass(slots=True)
class Arguments:
    options: dict[str, Word | None] = field(default_factory=dict)
    operands: list[Word] = field(default_factory=list)

    def value(self, names: str) -> Word | None:
        return next(filter(None, map(self.options.get, names.split())), None)

    def has(self, names: str) -> bool:
        return not self.options.keys().isdisjoint(names.split())


def sort_arguments(words: Sequence[Word], values: str, *, options_first: bool = False) -> Arguments:
    """`values` are the options that take one. With `options_first`, all after the first operand are operands."""
    found, takes_value, rest = Arguments(), values.split(), iter(words)
    for word in rest:
        name, equals, _ = word.text.partition("=")
        if word.text == "--":
            found.operands += rest
        elif not name.startswith("-") or name == "-":
            found.operands += [word, *(rest if options_first else ())]
        elif name.startswith("--") or (len(name) > 2 and name in takes_value):
            given = word.after(len(name) + 1) if equals else None
            found.options[name] = given or (next(rest, None) if name in takes_value else None)
        else:
            found.options[name] = None  # Some programs' long options have one dash.
            for end, letter in enumerate(word.text[1:], 2):
                found.options[f"-{letter}"] = None
                if f"-{letter}" in takes_value:
                    found.options[f"-{letter}"] = word.after(end) if word.text[end:] else next(rest, None)
                    break
    return found


def arguments_of(command: Command) -> Arguments:
    return sort_arguments(command.words[1:], programs().values.get(plain_name(command.program), ""))


def matches(pattern: str, command: Command) -> bool:
    """The notation is explained at the top of `rules.toml`."""
    program, *terms = pattern.split()
    if not _is_one_of(plain_name(command.program), program):
        return False
    arguments = arguments_of(command)
    options = [*arguments.options, *(f"{name}={value.text}" for name, value in arguments.options.items() if value)]
    for term in terms:
        wanted = term.removeprefix("!")
        if wanted.startswith("-") and any(_is_one_of(option, wanted) for option in options) != (wanted == term):
            return False
    operands = [term for term in terms if not term.startswith(("-", "!"))]
    return _start_with([word.text for word in arguments.operands], operands)


def _start_with(operands: Sequence[str], terms: Sequence[str]) -> bool:
    places = {0}
    for term in terms:
        if term == "...":
            places = set(range(min(places, default=len(operands)), len(operands)))
        else:
            places = {at + 1 for at in places if at < len(operands) and _is_one_of(operands[at], term)}
    return bool(places)


def _is_one_of(text: str, globs: str) -> bool:
    return bool(_compiled(globs).match(text))


@cache
def _compiled(globs: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs.split("|"))))
