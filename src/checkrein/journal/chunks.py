"""Long JSON, cut where its content says, so that two texts that are mostly alike are mostly the same chunks.

A chunk is named by its SHA-256, and a page holds the names. So the chain covers the chunks, and no key is needed.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice

import msgspec
import zstandard

Chunks = dict[bytes, bytes]
"""Compressed, by name."""
Source = Callable[[Sequence[bytes]], Mapping[bytes, bytes]]
"""Given names, it finds the chunks that exist."""

NAME_BYTES = 32
_USUAL_BYTES = 32 * 1024
_MOST_BYTES = 128 * 1024
_COMPRESSION_LEVEL = 1
_READ_AT_A_TIME = 100


class DamagedChunk(msgspec.DecodeError):
    """To whoever reads it, this is one more way in which a page can't be decoded."""


def cut(text: bytes, chunks: Chunks) -> bytes:
    """Adds the text's chunks to `chunks`, and returns their names, end to end."""
    names = []
    for piece in _pieces(text):
        names.append(name := hashlib.sha256(piece).digest())
        if name not in chunks:
            # What the library returns keeps all the memory that the worst case would have needed.
            chunks[name] = bytes(memoryview(zstandard.compress(piece, _COMPRESSION_LEVEL)))
    return b"".join(names)


def joined_texts(lists: Sequence[bytes], source: Source) -> Iterator[bytearray]:
    """The text of each list of names, in turn."""
    pieces = checked_pieces([name for names in lists for name in split(names)], source)
    for names in lists:
        yield _joined(islice(pieces, len(split(names))))


def checked_pieces(names: Sequence[bytes], source: Source) -> Iterator[bytes]:
    """Raises `DamagedChunk` at the first that is missing or isn't what its name says."""
    for start in range(0, len(names), _READ_AT_A_TIME):
        found = source(batch := names[start : start + _READ_AT_A_TIME])
        for name in batch:
            yield _opened(name, found.get(name))


def split(names: bytes) -> list[bytes]:
    return [names[start : start + NAME_BYTES] for start in range(0, len(names), NAME_BYTES)]


def _joined(pieces: Iterator[bytes]) -> bytearray:
    text = bytearray()  # Unlike `join`, this doesn't hold the text twice.
    for piece in pieces:
        text += piece
    return text


def _pieces(text: bytes) -> Iterator[bytes | memoryview]:
    if len(text) <= 2 * _USUAL_BYTES:
        return iter([text])
    from pyfastcdc import FastCDC  # It is slow to import, and few changes need it.

    return (chunk.data for chunk in FastCDC(_USUAL_BYTES, max_size=_MOST_BYTES).cut_buf(text))


def _opened(name: bytes, stored: object) -> bytes:
    try:
        if isinstance(stored, bytes) and 0 < zstandard.frame_content_size(stored) <= _MOST_BYTES:
            piece = zstandard.decompress(stored)
            if hashlib.sha256(piece).digest() == name:
                return piece
    except zstandard.ZstdError:
        pass
    raise DamagedChunk("A chunk is missing or was altered.")
