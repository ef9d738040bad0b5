"""The key file, which stays outside the store, and the data keys inside the store that it unlocks."""

import base64
import hmac
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap, aes_key_wrap

from checkrein.errors import BadInput, Unavailable
from checkrein.journal.tables import data_keys
from checkrein.store.engine import Store, Transaction
from checkrein.store.files import sync_to_disk

KEYS_LOCK = "data keys"


class Keyring:
    """Sealed values can never be rewritten, so they use a data key, and only its wrapping depends on the file."""

    def __init__(self, store: Store, key_file: Path) -> None:
        self._store = store
        self._key_file = key_file

    def create_if_new(self) -> None:
        """Give a store that has no data key its first, making the key file too if there is none."""
        if self._wrapped_keys():
            return
        with self._store.write() as transaction:
            transaction.lock(KEYS_LOCK)
            if transaction.execute(data_keys.select()).first() is None:
                if not self._key_file.exists():
                    self._write_key_file([os.urandom(32)], _unless_there)
                wrapped = aes_key_wrap(self._read_key_file()[0], os.urandom(32))
                transaction.execute(data_keys.insert().values(id=1, wrapped=wrapped.hex()))

    @cached_property
    def ciphers(self) -> dict[int, AESGCM]:
        """By data key id. Loaded on first use, so that lists and the switch work without the key file."""
        return {id_: AESGCM(key) for id_, key in self._unwrapped(self._wrapped_keys()).items()}

    def derive(self, purpose: str) -> bytes:
        """A key that no rotation changes, since it comes from the first data key."""
        _, first = min(self._unwrapped(self._wrapped_keys()).items())
        return hmac.digest(first, purpose.encode(), "sha256")

    def refresh(self) -> None:
        """Take up a rotation that another process made."""
        if "ciphers" in vars(self) and self._wrapped_keys().keys() != self.ciphers.keys():
            vars(self).pop("ciphers", None)

    def rotate(self, transaction: Transaction, *, make_key: bool) -> int:
        """Put all data keys under the file's first key, and add one for what is sealed from now on. Returns its id.

        A key that is made goes above the old ones, which a crash here, a backup or another store may still need.
        """
        transaction.lock(KEYS_LOCK)
        wrapped = _wrapped_in(transaction)
        keys = self._unwrapped(wrapped)
        if make_key:
            self._write_key_file([os.urandom(32), *self._read_key_file()], Path.replace)
        master = self._read_key_file()[0]
        if _unwrap(master, wrapped):
            raise BadInput(f"The first key in {self._key_file} is the one in use. Put a new one on a line above it.")
        keys[max(keys) + 1] = os.urandom(32)
        transaction.execute(data_keys.delete())
        transaction.execute(
            data_keys.insert(), [{"id": id_, "wrapped": aes_key_wrap(master, key).hex()} for id_, key in keys.items()]
        )
        return max(keys)

    def _unwrapped(self, wrapped: dict[int, bytes]) -> dict[int, bytes]:
        for master in self._read_key_file():
            if keys := _unwrap(master, wrapped):
                return keys
        raise Unavailable(
            f"The key in {self._key_file} isn't the key of the store {self._store.location}. "
            "Point CHECKREIN_KEY_FILE at the file that was made with this store, or at its latest rotation."
        )

    def _wrapped_keys(self) -> dict[int, bytes]:
        with self._store.read() as transaction:
            return _wrapped_in(transaction)

    def _read_key_file(self) -> list[bytes]:
        """Newest first."""
        try:
            keys = [key for line in self._key_file.read_bytes().splitlines() if (key := base64.b64decode(line))]
        except OSError as error:
            raise Unavailable(
                f"The key file {self._key_file} can't be read: {error.strerror}. It unlocks this store's secrets, "
                "so it is never made anew. Restore it, or point CHECKREIN_KEY_FILE at it."
            ) from error
        except ValueError:
            keys = []
        if set(map(len, keys)) != {32}:
            raise Unavailable(f"The key file {self._key_file} must hold 32 bytes in base64, on each of its lines.")
        return keys

    def _write_key_file(self, keys: Sequence[bytes], put: Callable[[Path, Path], object]) -> None:
        """It appears whole, and is on the disk before the store comes to depend on it."""
        path = self._key_file.resolve()
        try:
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                draft = Path(folder, "key")
                draft.touch(0o600)
                draft.write_bytes(b"".join(base64.b64encode(key) + b"\n" for key in keys))
                if path.exists():  # The server may run under another account than this command.
                    shutil.copymode(path, draft)
                    os.chown(draft, path.stat().st_uid, path.stat().st_gid)
                sync_to_disk(draft)
                put(draft, path)
            sync_to_disk(path.parent)
        except OSError as error:
            raise Unavailable(
                f"The key file {self._key_file} can't be created: {error.strerror}. Set CHECKREIN_KEY_FILE."
            ) from error


def _unless_there(draft: Path, path: Path) -> None:
    """Another process may have just made its key."""
    with suppress(FileExistsError):
        os.link(draft, path)


def _wrapped_in(transaction: Transaction) -> dict[int, bytes]:
    return {row.id: bytes.fromhex(row.wrapped) for row in transaction.execute(data_keys.select())}


def _unwrap(master: bytes, wrapped: dict[int, bytes]) -> dict[int, bytes] | None:
    try:
        return {id_: aes_key_unwrap(master, key) for id_, key in wrapped.items()}
    except InvalidUnwrap:
        return None
