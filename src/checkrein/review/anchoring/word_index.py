"""Where in a file the words that its findings use occur. One pass over the file serves all its findings."""

import string
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import neg

from checkrein.review.anchoring.changed_file import ChangedFile
from checkrein.review.diff.file import Place

_LINES_AT_ONCE = 2000
_SEPARATORS = string.punctuation.replace("_", "").encode()
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))


def words_of(text: str) -> list[bytes]:
    # As bytes, because translating and splitting those is several times faster than a regular expression.
    return text.encode(errors="replace").translate(_TO_SPACES).split()


def squash(text: str) -> str:
    return "".join(text.split())


def _words_by_line(texts: Sequence[str]) -> Iterator[list[bytes]]:
    for start in range(0, len(texts), _LINES_AT_ONCE):
        batch = "\n".join(texts[start : start + _LINES_AT_ONCE]).encode(errors="replace")
        yield from map(bytes.split, batch.translate(_TO_SPACES).split(b"\n"))


class WordIndex:
    def __init__(self, file: ChangedFile, words: Iterable[bytes], whole_lines: Iterable[bytes]) -> None:
        """Each of `whole_lines` is the words of a line, joined."""
        self._file = file
        self._of_word: dict[bytes, array[int]] = defaultdict(partial(array, "i"))
        self._of_line: dict[bytes, array[int]] = defaultdict(partial(array, "i"))
        self.size = max(file.known_lines[-1:], default=0) + len(file.removed_texts)
        wanted_among, wanted_lines = set(words).intersection, set(whole_lines)
        removed = zip(map(neg, reversed(file.diff.removed)), _words_by_line(file.removed_texts[::-1]), strict=True)
        new = zip(file.known_lines, _words_by_line(file.new_texts), strict=True)
        of_word, of_line, join = self._of_word, self._of_line, b"".join
        for place, its_words in chain(removed, new):
            if wanted := wanted_among(its_words):
                for word in wanted:
                    of_word[word].append(place)
                if (joined := join(its_words)) in wanted_lines:
                    of_line[joined].append(place)

    def with_word(self, word: bytes) -> Sequence[Place]:
        """Sorted."""
        return self._of_word.get(word, ())

    def with_line(self, joined_words: bytes) -> Sequence[Place]:
        return self._of_line.get(joined_words, ())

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
