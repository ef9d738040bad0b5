"""What a finding's prose offers as evidence: the code that it names, its plain words, and its view of the change."""

import math
import re
from functools import cached_property, lru_cache
from typing import NamedTuple

from checkrein.review.anchoring.prose.constructs import constructs_in
from checkrein.review.anchoring.prose.stems import abbreviations_of, stems_of
from checkrein.review.anchoring.word_index import squash, words_of

_LONGEST = 4000
_MOST_MENTIONS = 16
_LATER_MENTION = 0.6

_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_PIECE = re.compile(
    r"""`([^`\n]{1,200})`|(?<!\w)"([^"\n]{1,80})"|(?<!\w)'([^'\n]{1,80})'(?!\w)"""
    r"|(\w+(?:\.\w+)*(?:\([^()\n]{0,60}\)|\[[^\]\n]{0,40}\])?)"
)
_looks_like_code = lru_cache(20_000)(re.compile(r"[_(\[]|\w\w\.\w|[a-z][A-Z]|[A-Z]{2}[a-z]|^\d\d").search)
_NAME = re.compile(r"[\w.:#$]+(?:\(\))?")
_END_OF_OPENING = re.compile(r"[.;] |, (?:so|which|and|but|since) | because ")
_ADVISES = re.compile(r"\b(?:use|call|add|try|prefer|consider|using|should be|switch to) (?:an? |the )?$", re.I)
_LOCATES = re.compile(r"\b(?:in|inside|within) (?:the )?(?:function |method |class )?$", re.I)
_SPEAKS_OF_REMOVAL = re.compile(r"\b(?:remov|delet|drop|gone|no longer|any ?more|used to|previously|without the)")
_SPEAKS_OF_A_CHANGE = re.compile(r"\b(?:now|new|newly|no longer|previous\w*|used to|added|removed|dropped|renamed)\b")
_SPEAKS_OF_A_DECLARATION = re.compile(
    r"\b(?:signature|parameter|docstring|annotat|type hint|return type"
    r"|(?:re|mis)?nam(?:ed|ing)|rename|subclass|inherit)"
)
_THE_CHANGE = r"(?:this|the) (?:change|pr|pull request|diff|patch|commit)"
_CALLS_IT_OLD = re.compile(
    r"(?:^\W*|\(|\b(?:is|was|are|were) )pre-?existing(?! ?\w)|\b(?:is|was) pre-?existing (?:and|but|code)\b"
    r"|(?<!not a )\b(?:pre-?existing|long-?standing) (?:issue|bug|problem|defect|flaw|weakness)"
    rf"|(?:not|n't) (?:introduced|caused) (?:by|in) {_THE_CHANGE}"
    rf"|\b(?:pre-?dates|unrelated to|already (?:there|present) before) {_THE_CHANGE}"
    rf"|{_THE_CHANGE} (?:does|did)(?: not|n't) (?:introduce (?:it|this)|touch (?:this|these) (?:code|lines?))\b"
    rf"|\b(?:this|it) (?:code |line )?(?:is|was) (?:old code|(?:untouched|unchanged) (?:by|in) {_THE_CHANGE})"
)
_BLAMES_THE_CHANGE = re.compile(r"\b(?:now|newly|worse|amplif\w+|expose[sd]|reachable)\b")


class Mention(NamedTuple):
    """One piece of code in the prose."""

    words: list[bytes]
    name: bytes | None
    """Set if it may be the name of a function or a class."""
    phrase: str | None
    """Without whitespace, if it is more than a name."""
    weight: float
    """Of each of its words. The first mention is usually the subject, and later ones are consequences."""
    is_advice: bool
    """As in "use `x`", which is what the line lacks."""
    is_location: bool
    """As in "in `refund()`"."""
    is_in_opening: bool


class Terms:
    def __init__(self, message: str, lost_quote: str = "") -> None:
        """A quote that isn't in the file may still be a paraphrase of a line, so it counts as a code span."""
        # A fenced block is usually the suggested fix, and not what is there now.
        prose = _BLOCK.sub(" ", message[:_LONGEST])
        # The first clause mostly describes the line. The rest tells what follows from it.
        opening = _END_OF_OPENING.split(prose, 1)[0]
        self.mentions = _mentions(prose, len(opening), lost_quote[:_LONGEST])
        self.stems, self.opening_stems = stems_of(prose), stems_of(opening)
        self.abbreviations = abbreviations_of(prose) - self.stems
        self.constructs, self.opening_constructs = constructs_in(prose), constructs_in(opening)
        self._lowered = prose.lower()

    @cached_property
    def speaks_of_removal(self) -> bool:
        return bool(_SPEAKS_OF_REMOVAL.search(self._lowered))

    @cached_property
    def speaks_of_a_change(self) -> bool:
        return bool(_SPEAKS_OF_A_CHANGE.search(self._lowered))

    @cached_property
    def speaks_of_a_declaration(self) -> bool:
        return bool(_SPEAKS_OF_A_DECLARATION.search(self._lowered))

    @cached_property
    def calls_it_old(self) -> bool:
        """It says itself that the change didn't bring the fault in."""
        return bool(_CALLS_IT_OLD.search(self._lowered)) and not _BLAMES_THE_CHANGE.search(self._lowered)


def words_worth_indexing(message: str, quote: str) -> list[bytes]:
    """All that its terms or the search for a quote could ask for."""
    return words_of(f"{message[:_LONGEST]} {quote[:_LONGEST]}")


def _mentions(prose: str, opening: int, lost_quote: str) -> list[Mention]:
    pieces = [(row, 0) for row in lost_quote.split("\n") if row.strip()]
    pieces += [
        (match[match.lastindex or 0], match.start())
        for match in _PIECE.finditer(prose)
        if match[4] is None or _looks_like_code(match[4])
    ]
    mentions: list[Mention] = []
    has_subject = False
    for piece, start in pieces[:_MOST_MENTIONS]:
        words, before = words_of(piece), prose[max(start - 24, 0) : start]
        phrase = None if piece.isidentifier() else squash(piece).removesuffix(")" * piece.endswith("()"))
        weight = (_LATER_MENTION if has_subject else 1) / math.sqrt(len(words) or 1)
        is_advice, is_location = bool(_ADVISES.search(before)), bool(_LOCATES.search(before))
        name = words[-1] if words and _NAME.fullmatch(piece) else None
        mentions.append(Mention(words, name, phrase, weight, is_advice, is_location, start < opening))
        has_subject |= not (is_advice or is_location)
    return mentions
