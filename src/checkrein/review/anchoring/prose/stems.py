"""Reduces prose and code to the same stems, so that "unpiping the request" meets `req.unpipe()`."""

import re
from functools import lru_cache

_WORD_PARTS = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])|\d+")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ions?|ing|ied|ies|ed|es|ers?|ors?|ly|e|y|(?<!s)s)$")
_LONGEST_STEM = 6
_FILLER = frozenset(
    """a about add after all also an and any are as at be because been before being both but by call called can
    cannot case change check code consider could do does each even every for from function get has have here how if
    in instead into is it its just later like line make may more most must never no not now of on once one only or
    other our out over please same should so some still such than that the their them then there these they this
    those through to too two up use used user uses value via was we what when where whether which while who will
    with without would you""".split()  # noqa: SIM905
)


def stems_of(text: str) -> frozenset[str]:
    """Of its words, and of the parts of names such as `port_as_int` and `maxAge`."""
    return frozenset(filter(None, map(_stem, _WORD_PARTS.findall(text))))


def abbreviations_of(text: str) -> frozenset[str]:
    """How code may shorten its words: `env`, `len`, `auth`."""
    return frozenset().union(*map(_abbreviations, _WORD_PARTS.findall(text)))


@lru_cache(maxsize=20_000)
def _abbreviations(word: str) -> list[str]:
    return [word[:length].lower() for length in (3, 4, 5) if len(word) > length + 1 and _stem(word)]


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    word = word.lower()
    if word in _FILLER:
        return ""
    stem = _ENDING.sub("", word)
    is_doubled = len(stem) > 3 and stem[-1] == stem[-2] and stem.isalpha()  # As in "skipped".
    return (stem[:-1] if is_doubled else stem)[:_LONGEST_STEM]
