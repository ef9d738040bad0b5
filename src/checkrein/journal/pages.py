"""Records as they are stored beside their entry: sealed, in pages, under one digest."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from checkrein.journal.records import Key, Records, Row, Shape, Values, batches
from checkrein.journal.sealing import PREFIX, Sealer, has_secret_field, needs_sealing, shown, to_json
from checkrein.redaction import is_secret_name


class Page(msgspec.Struct):
    shape: Shape
    rows: list[tuple[Key, tuple[Any, ...] | None, tuple[Any, ...] | None]]


class _PageShape(msgspec.Struct):
    shape: Shape


_decode_page = msgspec.json.Decoder(Page).decode
_decode_shape = msgspec.json.Decoder(_PageShape).decode


@dataclass(frozen=True, slots=True)
class PackedRecords:
    pages: dict[int, str]
    """By the index of each page's first record."""
    count: int
    digest: str
    batch: str | None = None
    """Set once the pages have been stored ahead of their entry."""

    @property
    def has_secrets(self) -> bool:
        return any(PREFIX in page for page in self.pages.values())


def digest_pages(pages: Iterable[Sequence[object]]) -> str:
    """Of `(position, data)` pairs."""
    digest = hashlib.sha256()
    for position, data in pages:
        digest.update(f"{position} {data}\n".encode())
    return digest.hexdigest()


def pack(records: Records, sealer: Sealer) -> PackedRecords:
    pages, count = {}, 0
    for shape, rows in batches(records):
        pages[count] = _encode(shape, rows, sealer)
        count += len(rows)
    return PackedRecords(pages, count, digest_pages(pages.items()))


def unpack(stored: str, sealer: Sealer | None) -> Page:
    """With no sealer, secrets come back masked."""
    page = _decode_page(stored)
    if PREFIX in stored:
        opened = sealer.unseal if sealer else shown
        page.rows = [
            (tuple(opened(key)), before and tuple(opened(before)), after and tuple(opened(after)))
            for key, before, after in page.rows
        ]
    return page


def may_hold_secret(stored: str) -> bool:
    """Sealed or not: an older release knew fewer kinds of secret."""
    if needs_sealing(stored.encode()):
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
