"""Prose describes a construct without naming it: "swallowed" is said of an `except`, and "the loop" of a `while`."""

import re
from functools import lru_cache


class Construct:
    def __init__(self, said_as: str, written_as: str, rarity: float) -> None:
        self.said_as = said_as
        """The beginnings of words."""
        self.written_as = written_as
        """Compiled when a finding first describes it, since start-up time counts."""
        self.rarity = rarity
        """The logarithm of how many lines of ordinary code there are for each one that has it."""


COMMENT = Construct(r"comment|docstring|docs?\b|typo|todo|misspel|wording|note\b", r'^\s*(?:#|//|/?\*|--|""")', 2)
_CONSTRUCTS = (
    COMMENT,
    Construct("catch|caught|swallow", r"\b(?:except|catch|rescue|recover|suppress)\b", 4),
    Construct("rais|throw|reject", r"\b(?:raise|throw|panic|assert)\b", 3.5),
    Construct("loop|iterat", r"\b(?:for|while|for[eE]ach|each|loop)\b", 3.5),
    Construct(r"import(?!an)|requiring", r"\b(?:import|require|include)\b", 3.5),
    Construct("compar|equal", r"[=!]=|\s[<>]=?\s|\sis\s", 2.5),
    Construct(
        r"condition|check|guard|test(?:s|ed|ing)?\b|branch|truth|fals[ey]",
        r"\b(?:if|elif|unless|guard|when)\b|\s\?\s",
        2,
    ),
    Construct(r"default|fall(?:s|ing|back)?\b", r"\?\?|\|\||\?:|\sor\s|\belse\b", 3),
    Construct(r"log(?:s|g\w+)?\b|warn|print", r"(?i)\b(?:log|warn|print|echo|console|debug|puts)", 3.5),
    Construct("regex|pattern|regular", r"\bre\.|[Rr]eg[Ee]x|/\^|\$/", 4),
    Construct(
        r"assign|overwrit|set(?:s|ting)?\b|reset|rebind|stor(?:e|ing)|variable|local\b", r"^[^(]*\s[+|:]?=\s", 1.5
    ),
    Construct(r"null|nil\b|none\b|undefined", r"\b(?:None|null|nil|NULL|nullptr|undefined)\b", 3),
    Construct("message|wording|string", r"""["'`][^"'`\s]+ [^"'`\s]+ """, 3),
    Construct("empty", r"\"\"|''|\[\]|\{\}|\b(?:len|length|size)\b", 3),
    Construct("index|subscript|slic", r"\w\[", 2.5),
)
_SAID = re.compile("|".join(f"({construct.said_as})" for construct in _CONSTRUCTS))


def constructs_in(prose: str) -> set[Construct]:
    return set(filter(None, map(_described_by, prose.lower().split())))


@lru_cache(maxsize=20_000)
def _described_by(word: str) -> Construct | None:
    match = _SAID.match(word.lstrip("`("))
    return _CONSTRUCTS[(match.lastindex or 1) - 1] if match else None
