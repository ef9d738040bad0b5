"""How strongly a finding's prose points at each line: by its code spans, identifiers, literals and plain words."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.anchoring.decision import describe
from checkrein.review.anchoring.scopes import DEFINITION, encloses
from checkrein.review.anchoring.word_index import WordIndex, squash, words_of
from checkrein.review.diff.file import Place

_LONGEST = 4000
_MOST_LINES_PER_WORD = 8
_MOST_TERMS = 24

_IN_CODE_SPAN = 1.0
_CODE_LIKE = 0.9
_PLAIN = 0.35
_LATER_MENTION = 0.6
_WHOLE_PHRASE = 3.0
_ANY_CODE = 1.0
_WORD_PART = 0.5
_FURTHER_WORD = 0.8
_IN_A_SENTENCE = 0.6

_BLOCK = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_PIECE = re.compile(
    r"""`([^`\n]{1,200})`|(?<!\w)"([^"\n]{1,80})"|(?<!\w)'([^'\n]{1,80})'(?!\w)"""
    r"|(\w+(?:\.\w+)*(?:\([^()\n]{0,60}\)|\[[^\]\n]{0,40}\])?)"
)
_LOOKS_LIKE_CODE = re.compile(r"[_(\[]|\w\w\.\w|[a-z][A-Z]|[A-Z]{2}[a-z]|^\d\d")
_COMMENT = re.compile(r"\s*(?:#|//|/?\*|--)")
_FIVE_WORDS = re.compile(r" [A-Za-z]+ [A-Za-z]+ [A-Za-z]+ [A-Za-z]+ [A-Za-z]")
_SPEAKS_OF_REMOVAL = re.compile(r"\b(?:remov|delet|drop|gone|no longer|any ?more|used to|previously|without the)", re.I)
_SPEAKS_OF_A_DEFINITION = re.compile(
    r"\b(?:signature|parameter|docstring|annotat|type hint|return type|(?:re|mis)?nam(?:ed|ing)|subclass|inherit)", re.I
)
_ADVISES = re.compile(r"\b(?:use|call|add|try|prefer|consider|using|calling|should be|switch to) (?:an? |the )?$", re.I)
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
    mentions: list[list[bytes]]
    """The words of each piece of code, in order, but for those that it advises."""
    speaks_of_removal: bool
    speaks_of_a_definition: bool


def words_worth_indexing(message: str, quote: str) -> list[bytes]:
    """All that `terms_of` or the search for a quote could ask for."""
    return words_of(f"{message[:_LONGEST]} {quote[:_LONGEST]}")


def terms_of(message: str, lost_quote: str = "") -> Terms:
    """A quote that isn't in the file may still be a paraphrase of a line, so it counts as a code span."""
    # A fenced block is usually the suggested fix, and not what is there now.
    prose = _BLOCK.sub(" ", message[:_LONGEST])
    pieces = [(row, True, 0) for row in lost_quote[:_LONGEST].split("\n") if row.strip()]
    pieces += [(match[match.lastindex or 0], match.lastindex != 4, match.start()) for match in _PIECE.finditer(prose)]
    words: dict[bytes, float] = {}
    phrases, code_words, mentions = [], [], []
    # The first code that is mentioned is usually the subject, and what follows is context or advice.
    emphasis = 1.0
    for piece, is_marked, start in pieces:
        if not is_marked and not _LOOKS_LIKE_CODE.search(piece):
            if len(piece) > 2 and piece.lower() not in _FILLER:
                words.setdefault(piece.encode(), _PLAIN)
            continue
        of_piece = words_of(piece)
        weight = emphasis * (_IN_CODE_SPAN if is_marked else _CODE_LIKE) / math.sqrt(len(of_piece) or 1)
        words |= {word: max(weight, words.get(word, 0)) for word in of_piece}
        code_words += of_piece
        if not _ADVISES.search(prose, max(start - 16, 0), start):
            mentions.append(of_piece)
        if not piece.isidentifier():
            phrases.append(squash(piece).removesuffix(")") if piece.endswith("()") else squash(piece))
        emphasis = _LATER_MENTION
    strongest = dict(sorted(words.items(), key=lambda item: -item[1])[:_MOST_TERMS])
    return Terms(
        strongest,
        phrases[:_MOST_TERMS],
        stems_of(prose),
        code_words[:_MOST_TERMS],
        mentions[:_MOST_TERMS],
        bool(_SPEAKS_OF_REMOVAL.search(prose)),
        bool(_SPEAKS_OF_A_DEFINITION.search(prose)),
    )


def is_sentence(line: str) -> bool:
    """A comment, documentation or a long message, with which any prose shares words by chance."""
    return bool(_COMMENT.match(line) or _FIVE_WORDS.search(line, 0, 200))


def stems_of(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(_stem, _WORD_PARTS.findall(text))))


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    word = word.lower()
    return "" if word in _FILLER else _ENDING.sub("", word)


class Pointer:
    """Scores are logarithms of how much likelier a line is for what the finding says."""

    def __init__(self, file: ChangedFile, index: WordIndex, terms: Terms, position: int) -> None:
        self._file = file
        self._position = position
        self._index = index
        self._terms = terms
        # A word says more the fewer lines have it.
        size = min(max(index.size, 100), 1000)
        self._found = [
            (word, weight * math.log(1 + size / len(places)))
            for word, weight in terms.words.items()
            if (places := index.with_word(word))
        ]

    def scores(self, suspects: Iterable[Place]) -> dict[Place, float]:
        """For the suspects, and for other lines that have code which the likeliest of them lacks."""
        texts = {place: self._text(place) for place in suspects}
        words = {place: words_of(text) for place, text in texts.items()}
        code = [(word, worth) for word, worth in self._found if word in self._terms.code_words]
        likeliest = max(words.values(), key=lambda of_line: sum(worth for word, worth in code if word in of_line))
        for word, _ in code:
            if word not in likeliest:
                for place in self._index.nearest(self._index.with_word(word), self._position, _MOST_LINES_PER_WORD):
                    texts[place] = self._text(place)
        # Parts of names, such as "port" in port_as_int, aren't indexed. Their rarity is judged among these lines.
        stems = {place: self._terms.stems & stems_of(text) for place, text in texts.items()}
        counts = Counter(stem for of_line in stems.values() for stem in of_line)
        worth = {stem: _WORD_PART * math.log(1 + len(texts) / count) for stem, count in counts.items()}
        return {place: self._on_line(text, [worth[stem] for stem in stems[place]]) for place, text in texts.items()}

    def lines_with_subject(self, places: Iterable[Place]) -> set[Place]:
        """The subject is the first code mentioned that any of these lines has. Later code is a consequence or a fix."""
        words = {place: set(words_of(self._text(place))) for place in places}
        for mention in self._terms.mentions:
            known = {word for word in mention if self._index.with_word(word)}
            if known and (lines := {place for place, of_line in words.items() if known <= of_line}):
                return lines
        return set()

    def code_on(self, places: Iterable[Place]) -> set[bytes]:
        """The code that the finding names and these lines have."""
        return {word for place in places for word in words_of(self._text(place)) if word in self._terms.code_words}

    def _on_line(self, text: str, of_stems: list[float]) -> float:
        words = words_of(text)
        worths = [worth for word, worth in self._found if word in words]
        if worths and self._terms.phrases:
            squashed = squash(text)
            worths.append(_WHOLE_PHRASE * any(phrase in squashed for phrase in self._terms.phrases))
        worths += of_stems
        if not worths:
            return 0
        # Words come in company, so each further one says less.
        score = sum(worth * _FURTHER_WORD**rank for rank, worth in enumerate(sorted(worths, reverse=True)))
        # A finding that names code nearly always names some from its own line.
        score += _ANY_CODE * any(word in words for word in self._terms.code_words)
        return score * _IN_A_SENTENCE if is_sentence(text) else score

    def explain(self, place: Place) -> str:
        words = words_of(self._text(place))
        shared = [f"`{word.decode(errors='replace')}`" for word, _ in self._found if word in words]
        return f"What it says ({', '.join(shared[:3]) or 'its wording'}) points to {describe(place)}"

    def _text(self, place: Place) -> str:
        """Without the name of a function that the finding lies in, which says where it is and not what it is about."""
        text = self._file.text(place)[:1000]
        definition = DEFINITION.match(text)
        if definition and not self._terms.speaks_of_a_definition and encloses(self._file, place, self._position):
            return text[definition.end() :]
        return text
