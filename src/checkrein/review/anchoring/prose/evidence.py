"""How strongly a finding's prose points at each line.

A score is the logarithm of how much likelier the line is for what the finding says. The weights are round numbers
near those that a logistic regression gave on labelled findings. `python -m benchmarks anchoring` measures them.
"""

import re
from collections.abc import Iterable
from operator import mul

from checkrein.review.anchoring.decision import describe
from checkrein.review.anchoring.prose.constructs import COMMENT
from checkrein.review.anchoring.prose.lines import SourceLine, SourceLines
from checkrein.review.anchoring.prose.scopes import Declaration
from checkrein.review.anchoring.prose.stems import stems_of
from checkrein.review.anchoring.prose.terms import Mention, Terms
from checkrein.review.anchoring.word_index import squash
from checkrein.review.diff.file import Place

# These are multiplied by how rare the word or the construct is.
_CODE_WORD = 0.35
_OPENING_STEM = 0.35
_LATER_STEM = 0.2
_ABBREVIATION = 0.15
_OPENING_CONSTRUCT = 0.45
_LATER_CONSTRUCT = 0.2

_ANY_CODE = 0.7
_WHOLE_PHRASE = 1.2
_SUBJECT = 1.3
_ANY_OPENING_STEM = 0.8
_COVERAGE = 2.0
"""For a line of which the prose mentions every word."""
_IN_NAMED_SCOPE = 2.0
_IN_A_SENTENCE = 0.6

_FURTHER_WORD = [0.8**rank for rank in range(12)]
"""Words come in company, so each further one says less."""
_MOST_LINES_PER_WORD = 8


class Evidence:
    def __init__(self, lines: SourceLines, terms: Terms, position: int) -> None:
        self._lines, self.terms, self._position = lines, terms, position
        self._scopes: dict[Place, Declaration] = {}
        """The functions and classes that the finding names."""
        mentions, self._stems = [], terms.stems
        for mention in terms.mentions:
            if mention.name and self._only_locates(mention.name, mention):
                self._stems -= stems_of(mention.name.decode(errors="replace"))
            else:
                mentions.append(mention)
        self._code = {
            word: _CODE_WORD * mention.weight * lines.rarity_of_word(word)
            for mention in sorted(mentions, key=lambda mention: mention.weight)
            for word in mention.words
            if lines.index.with_word(word)
        }
        self._phrases = [mention.phrase for mention in mentions if mention.phrase]
        self._mentions = [
            (known, mention)
            for mention in mentions
            if not mention.is_advice and (known := self._code.keys() & mention.words)
        ]
        self._subject = next((known for known, mention in self._mentions[:1] if mention.is_in_opening), None)
        self._wanted_stems = self._stems | terms.abbreviations
        opening = terms.opening_constructs
        self._constructs = [
            (re.compile(one.written_as), one.rarity * (_OPENING_CONSTRUCT if one in opening else _LATER_CONSTRUCT))
            for one in terms.constructs
        ]

    def scores(self, suspects: Iterable[Place]) -> dict[Place, float]:
        """For the suspects, and for other lines that have code which the best of them lacks."""
        lines, scores = self._lines, {place: self._score(place) for place in suspects}
        for word in self._code.keys() - self.code_on([max(scores, key=scores.__getitem__)]):
            nearest = lines.index.nearest(lines.index.with_word(word), self._position, _MOST_LINES_PER_WORD)
            scores |= {place: self._score(place) for place in nearest if place not in scores}
        return scores

    def code_on(self, places: Iterable[Place]) -> set[bytes]:
        """The code that the finding names and these lines have."""
        return {word for place in places for word in self._code.keys() & self._line_at(place).words}

    def is_wholly_on(self, places: Iterable[Place]) -> bool:
        """Whether they have all the code that it names, and that is more than one word."""
        return len(self._code) > 1 and len(self.code_on(places)) == len(self._code)

    def stems_on(self, places: Iterable[Place]) -> set[str]:
        return {stem for place in places for stem in self._stems & self._line_at(place).stems}

    def lines_with_subject(self, places: Iterable[Place]) -> set[Place]:
        """The subject is the first code mentioned that any of these lines has. Later code is a consequence or a fix."""
        words = {place: self._line_at(place).words for place in places}
        having = ({place for place, of_line in words.items() if known <= of_line} for known, _ in self._mentions)
        return next(filter(None, having), set())

    def explain(self, place: Place) -> str:
        shared = [f"`{word.decode(errors='replace')}`" for word in self._code if word in self._line_at(place).words]
        return f"What it says ({', '.join(sorted(shared)[:3]) or 'its wording'}) points to {describe(place)}"

    def _score(self, place: Place) -> float:
        text, words, stems, kind = self._line_at(place)
        score = 0 if words.isdisjoint(self._code) else self._for_code(text, words)
        if shared := stems & self._wanted_stems:
            score += _together(list(map(self._worth_of, shared))) + _COVERAGE * len(shared) / (1 + len(stems))
            score += _ANY_OPENING_STEM * (not shared.isdisjoint(self.terms.opening_stems))
        if kind == "sentence" and COMMENT not in self.terms.constructs:
            score *= _IN_A_SENTENCE
        elif self._constructs and kind != "punctuation":
            score += _together([worth for pattern, worth in self._constructs if pattern.search(text)])
        if self._scopes:
            score += _IN_NAMED_SCOPE * any(place == at or place in scope.body for at, scope in self._scopes.items())
        return score

    def _for_code(self, text: str, words: frozenset[bytes]) -> float:
        squashed = squash(text) if self._phrases else ""
        return (
            _ANY_CODE
            + _together([self._code[word] for word in self._code.keys() & words])
            + _WHOLE_PHRASE * any(phrase in squashed for phrase in self._phrases)
            + _SUBJECT * (self._subject is not None and self._subject <= words)
        )

    def _worth_of(self, stem: str) -> float:
        terms = self.terms
        weight = _OPENING_STEM if stem in terms.opening_stems else _LATER_STEM if stem in terms.stems else _ABBREVIATION
        return weight * self._lines.rarity_of_stem(stem, self._position)

    def _only_locates(self, name: bytes, mention: Mention) -> bool:
        """The name of the function that a finding lies in says where it is, and not what it is about."""
        if self.terms.speaks_of_a_declaration:
            return False
        lines = self._lines
        places = lines.index.nearest(lines.index.with_word(name), self._position, _MOST_LINES_PER_WORD)
        found = {at: scope for at in places if (scope := lines.declaration_at(at)) and name in scope.names}
        if self._position in found and not mention.is_location:
            return False
        self._scopes |= found
        return any(mention.is_location or self._position in scope.body for scope in found.values())

    def _line_at(self, place: Place) -> SourceLine:
        """A declaration has no more claim on its name than the lines of its body have."""
        line = self._lines.at(place)
        if place not in self._scopes:
            return line
        words = line.words - self._scopes[place].names
        return line._replace(words=words, stems=stems_of(b" ".join(words).decode(errors="replace")))


def _together(worths: list[float]) -> float:
    total: float = sum(map(mul, sorted(worths, reverse=True), _FURTHER_WORD))
    return total
