"""Where in a file the words that its findings use occur. One pass over the file serves all its findings."""

import string
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.diff.file import Place

_SEPARATORS = string.punctuation.replace("_", "").encode()
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))


def words_of(text: str) -> list[bytes]:
    # As bytes, because translating and splitting those is several times faster than a regular expression.
    return text.encode(errors="replace").translate(_TO_SPACES).split()


def squash(text: str) -> str:
    return "".join(text.split())


class WordIndex:
    def __init__(self, file: ChangedFile, words: Iterable[bytes], whole_lines: Iterable[str]) -> None:
        self._file = file
        self._of_word: dict[bytes, array[int]] = defaultdict(lambda: array("i"))
        self._of_line: dict[str, array[int]] = defaultdict(lambda: array("i"))
        wanted_words, wanted_lines = set(words), set(whole_lines)
        removed = zip((-line for line in reversed(file.diff.removed)), reversed(file.removed_texts), strict=True)
        self.size = 0
        for place, text in chain(removed, enumerate(file.new_texts, 1)):
            if text:
                self.size += 1
                for word in wanted_words.intersection(words_of(text)):
                    self._of_word[word].append(place)
                if wanted_lines and (squashed := squash(text)) in wanted_lines:
                    self._of_line[squashed].append(place)

    def with_word(self, word: bytes) -> Sequence[Place]:
        """Sorted."""
        return self._of_word.get(word, ())

    def with_text(self, squashed: str) -> Sequence[Place]:
        return self._of_line.get(squashed, ())

    def nearest(self, places: Sequence[Place], position: int, most: int) -> Sequence[Place]:
        """All of `places` if they are few, and else those around a line of the new file, on both sides."""
        if len(places) <= most:
            return places
        diff = self._file.diff
        before = max(bisect_left(diff.gaps, position) - 1, 0)
        found: dict[Place, None] = {}
        for centre in (position, *(-line for line in diff.removed[before : before + 1])):
            index = bisect_left(places, centre)
            found |= dict.fromkeys(places[max(index - most // 4, 0) : index + most // 4])
        return list(found)
