"""What is indexed and looked up. Terms are made here, so that both kinds of store find the same things."""

import hashlib
import re
import struct
import unicodedata
from collections.abc import Iterable
from itertools import pairwise

import msgspec

from checkrein.errors import BadInput
from checkrein.journal.records import Key, Shape

CHANGE, REFUSAL = "_c", "_r"
"""Only terms that aren't words start with an underscore."""

LONGEST_SEARCH = 500
_LONGEST_WORD = 60
_LOW_64_BITS = 2**64 - 1
# These scripts put no space between words, so each character counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\W_{_UNSPACED}]+")
_MARK = re.compile(r"[^\x00-\x7f\w\s]")


def terms_in(texts: Iterable[str]) -> set[str]:
    """Each word, and each two that only punctuation parts, so that `payments-3` isn't found by any 3."""
    chunks = _chunks(" ".join(texts))
    terms = {chunk for chunk in chunks if chunk.isalnum() and chunk.isascii() and len(chunk) <= _LONGEST_WORD}
    for words in map(_words, chunks - terms):
        terms.update(words, map("_".join, pairwise(words)))
    return terms


def terms_to_find(search: str) -> set[str]:
    if len(search) > LONGEST_SEARCH:
        raise BadInput(f"search may have up to {LONGEST_SEARCH} characters.")
    terms = {term for words in map(_words, _chunks(search)) for term in list(map("_".join, pairwise(words))) or words}
    if not terms:
        raise BadInput("search needs a letter or a digit. It finds whole words, and has no wildcards.")
    return terms


def exact_term(*parts: object) -> str:
    return f"_{hashlib.blake2b(msgspec.json.encode(parts), digest_size=8).hexdigest()}"


def record_id(shape: Shape, masked_key: Key) -> str:
    """Names a record in every entry that touched it, whatever its fields were then."""
    return record_ids(shape, [masked_key])[0]


def record_ids(shape: Shape, masked_keys: Iterable[Key]) -> list[str]:
    """A number for the table plus one for the key. Most keys are numbers already, which saves hashing them."""
    base = int(exact_term(shape.kind, shape.scope)[1:], 16)
    numbers = [
        (base + (key[0] if len(key) == 1 and type(key[0]) is int else int(exact_term(*key)[1:], 16))) & _LOW_64_BITS
        for key in masked_keys
    ]
    return struct.pack(f">{len(numbers)}Q", *numbers).hex(" ", 8).split()


def _chunks(text: str) -> set[str]:
    if not text.isascii():
        text = _MARK.sub(_without_accent, unicodedata.normalize("NFKD", text))
    return set(text.casefold().split())


def _words(chunk: str) -> list[str]:
    return [word[:_LONGEST_WORD] for word in _WORD.findall(chunk)]


def _without_accent(found: re.Match[str]) -> str:
    return "" if unicodedata.category(found[0]).startswith("M") else found[0]
