"""Reads values back, and checks each against its name."""

from collections.abc import Iterator

import sqlalchemy as sa

from checkrein.content.packing import NAME_BYTES, ContentLost, Packer, split_names
from checkrein.content.tables import objects, packs
from checkrein.store.engine import Store

_CACHED_PACKS = 48

_OBJECT = sa.select(objects.c.pack, objects.c.start, objects.c.size, objects.c.parts).where(
    objects.c.name == sa.bindparam("name")
)
_PACK = sa.select(packs.c.key_id, packs.c.data).where(packs.c.id == sa.bindparam("id"))


class Reader:
    """For one task in one thread. It remembers the packs that it opened last."""

    def __init__(self, store: Store, packer: Packer) -> None:
        self._store = store
        self._packer = packer
        self._opened: dict[int, bytes] = {}

    def read(self, name: bytes) -> bytes:
        return b"".join(self.stream(name))

    def stream(self, name: bytes) -> Iterator[bytes]:
        """Raises `ContentLost`, at the latest after the last chunk."""
        hasher = self._packer.hasher()
        data, parts = self._fetch(name)
        for chunk in (self._fetch(part)[0] for part in split_names(parts)) if parts else [data]:
            hasher.update(chunk)
            yield chunk
        if hasher.digest()[:NAME_BYTES] != name:
            raise ContentLost

    def _fetch(self, name: bytes) -> tuple[bytes, bytes]:
        """The value, or else the names of its parts."""
        with self._store.read() as transaction:
            if not (found := transaction.run(_OBJECT, name=name)):
                raise ContentLost
            pack, start, size, parts = found[0]
            if pack is None:
                return b"", parts
            if (plain := self._opened.pop(pack, None)) is None:
                if not (stored := transaction.run(_PACK, id=pack)):
                    raise ContentLost
                plain = self._packer.unpack(*stored[0])
        self._opened[pack] = plain
        if len(self._opened) > _CACHED_PACKS:
            del self._opened[next(iter(self._opened))]
        return plain[start : start + size], b""
