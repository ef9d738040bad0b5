"""What is indexed and looked up. Terms are made here, so that both kinds of store find the same things."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import pairwise

import msgspec

from checkrein.errors import BadInput
from checkrein.journal.records import Key, Shape

CHANGE, REFUSAL = "_c", "_r"
"""Only terms that aren't words start with an underscore."""

LONGEST_SEARCH = 500
_LONGEST_WORD = 60
# These scripts put no space between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_MARK = re.compile(r"[^\x00-\x7f\w\s]")


def terms_in(texts: Iterable[str]) -> set[str]:
    """Each word, and each two that only punctuation parts, so that `payments-3` isn't found by any 3."""
    terms: set[str] = set()
    for words in _compounds(" ".join(texts)):
        terms.update(words, map("_".join, pairwise(words)))
    return terms


def terms_to_find(search: str) -> set[str]:
    if len(search) > LONGEST_SEARCH:
        raise BadInput(f"search may have up to {LONGEST_SEARCH} characters.")
    terms = {term for words in _compounds(search) for term in list(map("_".join, pairwise(words))) or words}
    if not terms:
        raise BadInput("search needs a letter or a digit. It finds whole words, and has no wildcards.")
    return terms


def exact_term(*parts: object) -> str:
    return f"_{hashlib.blake2b(msgspec.json.encode(parts), digest_size=8).hexdigest()}"


def record_id(shape: Shape, masked_key: Key) -> str:
    """Names a record in every entry that touched it, whatever its fields were then."""
    return exact_term(shape.kind, shape.scope, masked_key)[1:]


def _compounds(text: str) -> Iterator[list[str]]:
    if not text.isascii():
        text = _MARK.sub(_without_accent, unicodedata.normalize("NFKD", text))
    for chunk in set(text.casefold().split()):
        is_plain = chunk.isascii() and chunk.isalnum()
        yield [word[:_LONGEST_WORD] for word in ((chunk,) if is_plain else _WORD.findall(chunk))]


def _without_accent(found: re.Match[str]) -> str:
    return "" if unicodedata.category(found[0]).startswith("M") else found[0]
