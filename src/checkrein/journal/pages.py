"""Records as they are stored beside their entry: sealed, in pages, under one digest.

A small page is JSON that can be read as it is. A large one, and long arguments, only name their chunks.
"""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from checkrein.journal import columnar
from checkrein.journal.chunks import Chunks, Source, cut, joined_texts, split
from checkrein.journal.records import LONGEST_SMALL, Key, Records, Row, Shape, Values, batches, columns, looks_small
from checkrein.journal.sealing import PREFIX, Sealer, has_secret_field, needs_sealing, shown, to_json
from checkrein.redaction import is_secret_name


class Page(msgspec.Struct):
    shape: Shape
    rows: list[tuple[Key, tuple[Any, ...] | None, tuple[Any, ...] | None]]


class _PageShape(msgspec.Struct):
    shape: Shape


_decode_page = msgspec.json.Decoder(Page).decode
_decode_shape = msgspec.json.Decoder(_PageShape).decode
_decode_names = msgspec.json.Decoder(bytes).decode


@dataclass(frozen=True, slots=True)
class PackedRecords:
    pages: dict[int, str]
    """By the index of each page's first record."""
    count: int
    digest: str
    has_secrets: bool = False
    chunks: Chunks = field(default_factory=dict)


def digest_pages(pages: Iterable[Sequence[object]]) -> str:
    """Of `(position, data)` pairs."""
    digest = hashlib.sha256()
    for position, data in pages:
        digest.update(f"{position} {data}\n".encode())
    return digest.hexdigest()


def pack(records: Records, sealer: Sealer) -> PackedRecords:
    pages, count, has_secrets, chunks = {}, 0, False, Chunks()
    for shape, rows in batches(records):
        if looks_small(rows) and len(page := _encode(shape, rows, sealer)) <= LONGEST_SMALL:
            has_secrets |= PREFIX in page
        else:
            packer, first, last = columnar.ColumnPacker(shape, sealer, chunks), records[shape][0], records[shape][-1]
            page = to_json(packer.page(rows, backwards=to_json(first[0]) > to_json(last[0])))
            has_secrets |= packer.has_secrets
        pages[count] = page
        count += len(rows)
    return PackedRecords(pages, count, digest_pages(pages.items()), has_secrets, chunks)


def pack_arguments(sealed: str, chunks: Chunks) -> str:
    """Arguments are a JSON object. The page of long ones is a JSON string: the names of their chunks."""
    return sealed if len(sealed) <= LONGEST_SMALL else to_json(cut(sealed.encode(), chunks))


def unpack_arguments(stored: str, source: Source) -> str:
    if not stored.startswith('"'):
        return stored
    [text] = joined_texts([_decode_names(stored)], source)
    return text.decode(errors="replace")


def chunk_names(stored: object) -> list[bytes]:
    """Of any page. What a damaged store has there may not even be text."""
    if not (isinstance(stored, str) and stored.startswith(('"', columnar.START))):
        return []
    lists = [_decode_names(stored)] if stored.startswith('"') else columnar.decode_columnar(stored).chunk_lists()
    return [name for names in lists for name in split(names)]


def shown_columns(
    stored: str, source: Source, wanted: Callable[[str], object]
) -> tuple[Shape, Iterable[Key], list[tuple[str, Values]]]:
    """A page's shape, its keys in any order, and the columns of the key and of the wanted fields, all masked."""
    if stored.startswith(columnar.START):
        large = columnar.decode_columnar(stored)
        found = large.some_columns(list(filter(wanted, large.shape.fields)), source, shown)
        keys = zip(*(values for _, values in found[: len(large.shape.key)]), strict=False)
        return large.shape, keys if large.shape.key else [()], found
    page = unpack(stored, None, source)
    found = [pair for pair in columns(page.shape, page.rows) if pair[0] in page.shape.key or wanted(pair[0])]
    return page.shape, [key for key, _, _ in page.rows], found


def unpack(stored: str, sealer: Sealer | None, source: Source) -> Page:
    """With no sealer, secrets come back masked."""
    if stored.startswith(columnar.START):
        large = columnar.decode_columnar(stored)
        return Page(large.shape, large.rows(source, sealer.unseal if sealer else shown))
    page = _decode_page(stored)
    if PREFIX in stored:
        opened = sealer.unseal if sealer else shown
        page.rows = [
            (tuple(opened(key)), before and tuple(opened(before)), after and tuple(opened(after)))
            for key, before, after in page.rows
        ]
    return page


def may_hold_secret(stored: str) -> bool:
    """Sealed or not: an older release knew fewer kinds of secret. A large page's values aren't in its text."""
    if stored.startswith(columnar.START) or needs_sealing(stored.encode()):
        return True
    try:
        return has_secret_field(_decode_shape(stored).shape)
    except msgspec.DecodeError:
        return False


def _encode(shape: Shape, rows: list[Row], sealer: Sealer) -> str:
    if not has_secret_field(shape) and not needs_sealing(encoded := msgspec.json.encode(rows)):
        return to_json({"shape": shape, "rows": msgspec.Raw(encoded)})

    def seal(names: tuple[str, ...], images: Sequence[Values | None]) -> list[Values | None]:
        """A column at a time, since most hold no secret."""
        columns = [
            [sealer.seal_field(name, value, secret=name in shape.secret) for value in column]
            if name in shape.secret or is_secret_name(name) or needs_sealing(msgspec.json.encode(column))
            else column
            for name, column in zip(names, zip(*filter(None, images), strict=True), strict=False)
        ]
        sealed = zip(*columns, strict=True)
        return [image and next(sealed) for image in images]

    sides = map(seal, (shape.key, shape.fields, shape.fields), zip(*rows, strict=True))
    return to_json({"shape": shape, "rows": list(zip(*sides, strict=True))})
