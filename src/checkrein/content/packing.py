"""How values are named, and how several become one compressed, encrypted pack."""

import hashlib
import hmac
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import zstandard
from cryptography.exceptions import InvalidTag

from checkrein.errors import Unavailable
from checkrein.journal.keys import Keyring

NAME_BYTES = 16
PACK_BYTES = 256 * 1024
_NONCE_BYTES = 12
_COMPRESSION_LEVEL = 1


class ContentLost(Unavailable):
    def __init__(self) -> None:
        super().__init__("Some stored content is missing or damaged. Run: checkrein verify")


@dataclass(frozen=True, slots=True)
class Pack:
    slices: list[tuple[bytes, int, int]]
    """Each value's name, start and size."""
    key_id: int
    data: bytes

    def columns(self) -> dict[str, object]:
        return {
            "stored_size": len(self.data),
            "plain_size": sum(size for _, _, size in self.slices),
            "key_id": self.key_id,
            "digest": pack_digest(self.data),
            "data": self.data,
        }


def pack_digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:NAME_BYTES]


def split_names(joined: bytes) -> list[bytes]:
    return [joined[start : start + NAME_BYTES] for start in range(0, len(joined), NAME_BYTES)]


class Packer:
    def __init__(self, keyring: Keyring) -> None:
        self._keyring = keyring

    @cached_property
    def _keyed(self) -> hmac.HMAC:
        return hmac.new(self._keyring.derive("content names"), digestmod="sha256")

    def hasher(self) -> hmac.HMAC:
        """Keyed, so that a name doesn't confirm a guess at a short secret."""
        return self._keyed.copy()

    def name_of(self, data: bytes | memoryview) -> bytes:
        hasher = self.hasher()
        hasher.update(data)
        return hasher.digest()[:NAME_BYTES]

    def pack(self, values: Mapping[bytes, bytes]) -> Iterator[Pack]:
        """Neighbours share a pack, since small files compress far better together."""
        group: dict[bytes, bytes] = {}
        size = 0
        for name, value in values.items():
            group[name] = value
            if (size := size + len(value)) >= PACK_BYTES:
                yield self._seal(group)
                group, size = {}, 0
        if group:
            yield self._seal(group)

    def unpack(self, key_id: int, data: bytes) -> bytes:
        if key_id not in self._keyring.ciphers:
            self._keyring.refresh()
        try:
            compressed = self._keyring.ciphers[key_id].decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None)
        except (KeyError, ValueError, InvalidTag):
            raise ContentLost from None
        return zstandard.decompress(compressed)

    def _seal(self, values: Mapping[bytes, bytes]) -> Pack:
        slices, start = [], 0
        for name, value in values.items():
            slices.append((name, start, len(value)))
            start += len(value)
        key_id, cipher = max(self._keyring.ciphers.items())
        nonce = os.urandom(_NONCE_BYTES)
        compressed = zstandard.compress(b"".join(values.values()), _COMPRESSION_LEVEL)
        return Pack(slices, key_id, nonce + cipher.encrypt(nonce, compressed, None))
