"""A file's lines as prose is compared with them. Each is taken apart once, however many findings ask."""

import math
import re
from functools import lru_cache, partial
from typing import Literal, NamedTuple

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.anchoring.prose.scopes import declaration_at
from checkrein.review.anchoring.prose.stems import stems_of
from checkrein.review.anchoring.word_index import WordIndex, words_of
from checkrein.review.diff.file import Place, index_of

_LONGEST = 1000
_LONG_LINE = 120
_MOST_KEPT = 2000
_SECTION = 1000
"""A word's rarity is judged among this many lines around it."""

_COMMENT = re.compile(r'\s*+(?:#(?!include|import|define|if)|//|/?\*|--|""")')
_DOCUMENTATION = re.compile(r"\s*+(?!(?:el)?if |for |while |return |assert |echo )(?:[\w`'.,:-]++ ){4}[^=]*[^:{;(\\]$")
_PUNCTUATING = frozenset([b"else", b"end", b"fi", b"done", b"esac", b"try", b"finally", b"do", b"begin"])

LineKind = Literal["code", "sentence", "punctuation", "unknown"]
"""A sentence is a comment or documentation, with which any prose shares words by chance."""


class SourceLine(NamedTuple):
    text: str
    words: frozenset[bytes]
    stems: frozenset[str]
    kind: LineKind


class SourceLines:
    def __init__(self, file: ChangedFile, index: WordIndex) -> None:
        self.file, self.index = file, index
        self.at = lru_cache(_MOST_KEPT)(partial(_read, file))
        self.declaration_at = lru_cache(_MOST_KEPT)(partial(declaration_at, file))
        self._section = lru_cache(2)(partial(_section, file))
        self._stem_rarities: dict[tuple[str, int], float] = {}
        self._size = min(max(index.size, 100), _SECTION)

    def rarity_of_word(self, word: bytes) -> float:
        """A word says more the fewer lines have it."""
        return math.log(1 + self._size / max(len(self.index.with_word(word)), 1))

    def rarity_of_stem(self, stem: str, near: int) -> float:
        """Stems aren't indexed, so this counts their letters in the text."""
        key = stem, min(near, self.index.size) // _SECTION
        if key not in self._stem_rarities:
            self._stem_rarities[key] = math.log(1 + self._size / max(self._section(key[1]).count(stem), 1))
        return self._stem_rarities[key]


def _read(file: ChangedFile, place: Place) -> SourceLine:
    text = file.text(place)[:_LONGEST]
    words = frozenset(words_of(text))
    is_sentence = _COMMENT.match(text) or _DOCUMENTATION.match(text)
    kind: LineKind = "punctuation" if words <= _PUNCTUATING else "sentence" if is_sentence else "code"
    if not text and place > 0 and index_of(file.known_lines, place) is None and place <= (file.line_count or place):
        kind = "unknown"
    return SourceLine(text, words, stems_of(text), kind)


def _section(file: ChangedFile, number: int) -> str:
    start = max(min(number * _SECTION, len(file.new_texts) - _SECTION), 0)
    return "\n".join(file.new_texts[start : start + _SECTION])[: _SECTION * _LONG_LINE].lower()
