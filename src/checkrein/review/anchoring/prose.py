"""How strongly a finding's prose points at each line: by its code spans, identifiers, literals and plain words."""

import math
import re
from bisect import bisect_left
from functools import lru_cache
from typing import NamedTuple

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.anchoring.word_index import WordIndex, squash, words_of
from checkrein.review.diff.file import Place

_LONGEST = 4000
_MOST_TERMS = 24

_IN_CODE_SPAN = 1.0
_CODE_LIKE = 0.9
_PLAIN = 0.35
_LATER_MENTION = 0.6
_WHOLE_PHRASE = 2.0
_WORD_PART = 0.6
_NEARBY = 0.25
_NEARBY_LINES = 6

_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_PIECE = re.compile(
    r"""`([^`\n]{1,200})`|(?<!\w)"([^"\n]{1,80})"|(?<!\w)'([^'\n]{1,80})'(?!\w)"""
    r"|(\w+(?:\.\w+)*(?:\([^()\n]{0,60}\)|\[[^\]\n]{0,40}\])?)"
)
_LOOKS_LIKE_CODE = re.compile(r"[_(\[]|\w\w\.\w|[a-z][A-Z]|[A-Z]{2}[a-z]|^\d\d")
_WORD_PARTS = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
_ENDING = re.compile(r"(?<=\w{3})(?:ation|ing|ed|es|er|e|s)$")
_FILLER = frozenset(
    """a about add after all also an and any are as at be because been before being both but by call called can
    cannot case change check code consider could do does each even every for from function get has have here how if
    in instead into is it its just later like line make may more most must never no not now of on once one only or
    other our out over please same should so some still such than that the their them then there these they this
    those through to too two up use used user uses value via was we what when where whether which while who will
    with without would you""".split()  # noqa: SIM905
)


class Terms(NamedTuple):
    words: dict[bytes, float]
    phrases: list[str]
    """Pieces of code that are more than one word, without whitespace."""
    stems: frozenset[str]
    code_words: list[bytes]


def terms_of(message: str, lost_quote: str = "") -> Terms:
    """A quote that isn't in the file may still be a paraphrase of a line, so it counts as a code span."""
    # A fenced block is usually the suggested fix, and not what is there now.
    prose = _BLOCK.sub(" ", message[:_LONGEST])
    pieces = [(row, True) for row in lost_quote[:_LONGEST].split("\n") if row.strip()]
    pieces += [(match[match.lastindex or 0], match.lastindex != 4) for match in _PIECE.finditer(prose)]
    words: dict[bytes, float] = {}
    phrases, code_words = [], []
    # The first code that is mentioned is usually the subject, and what follows is context or advice.
    emphasis = 1.0
    for piece, is_marked in pieces:
        if not is_marked and not _LOOKS_LIKE_CODE.search(piece):
            if len(piece) > 2 and piece.lower() not in _FILLER:
                words.setdefault(piece.encode(), _PLAIN)
            continue
        of_piece = words_of(piece)
        weight = emphasis * (_IN_CODE_SPAN if is_marked else _CODE_LIKE) / math.sqrt(len(of_piece) or 1)
        words |= {word: max(weight, words.get(word, 0)) for word in of_piece}
        code_words += of_piece
        if not piece.isidentifier():
            phrases.append(squash(piece).removesuffix(")") if piece.endswith("()") else squash(piece))
        emphasis = _LATER_MENTION
    strongest = dict(sorted(words.items(), key=lambda item: -item[1])[:_MOST_TERMS])
    return Terms(strongest, phrases[:_MOST_TERMS], _stems(prose), code_words[:_MOST_TERMS])


def _stems(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(_stem, _WORD_PARTS.findall(text))))


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    word = word.lower()
    return "" if word in _FILLER else _ENDING.sub("", word)


class Pointer:
    """Scores are logarithms of how much likelier a line is for what the finding says."""

    def __init__(self, file: ChangedFile, index: WordIndex, terms: Terms) -> None:
        self._file = file
        self._terms = terms
        # A word says more the fewer lines have it.
        size = min(max(index.size, 100), 1000)
        self._found = [
            (word, places, weight * math.log(1 + size / len(places)))
            for word, weight in terms.words.items()
            if (places := index.with_word(word))
        ]

    def on_line(self, place: Place) -> float:
        text = self._file.text(place)[:1000]
        words = words_of(text)
        score = sum(worth for word, _, worth in self._found if word in words)
        if score and self._terms.phrases:
            squashed = squash(text)
            score += _WHOLE_PHRASE * any(phrase in squashed for phrase in self._terms.phrases)
        return score + _WORD_PART * len(self._terms.stems & _stems(text))

    def around(self, place: Place) -> float:
        """For words that aren't on the line but are close to it."""
        score = 0.0
        for _, places, worth in self._found:
            index = bisect_left(places, place)
            distance = min(abs(other - place) for other in places[max(index - 1, 0) : index + 1])
            if 0 < distance <= _NEARBY_LINES:
                score += _NEARBY * worth
        return score

    def shared_words(self, place: Place) -> list[str]:
        words = words_of(self._file.text(place)[:1000])
        return [word.decode(errors="replace") for word, _, _ in self._found if word in words][:3]
