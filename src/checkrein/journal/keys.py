"""The key file, which stays outside the store, and the data keys inside the store that it unlocks."""

import base64
import os
import tempfile
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap, aes_key_wrap

from checkrein.errors import Unavailable
from checkrein.journal.tables import data_keys
from checkrein.store.engine import Store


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
            transaction.lock("data keys")
            if transaction.execute(data_keys.select()).first() is None:
                self._create_key_file()
                wrapped = aes_key_wrap(self._read_key_file(), os.urandom(32))
                transaction.execute(data_keys.insert().values(id=1, wrapped=wrapped.hex()))

    @cached_property
    def ciphers(self) -> dict[int, AESGCM]:
        """By data key id. Loaded on first use, so that lists and the switch work without the key file."""
        master = self._read_key_file()
        try:
            return {id_: AESGCM(aes_key_unwrap(master, wrapped)) for id_, wrapped in self._wrapped_keys().items()}
        except InvalidUnwrap:
            raise Unavailable(
                f"The key in {self._key_file} isn't the key of the store {self._store.location}. "
                "Point CHECKREIN_KEY_FILE at the file that was made with this store."
            ) from None

    def _wrapped_keys(self) -> dict[int, bytes]:
        with self._store.read() as transaction:
            return {row.id: bytes.fromhex(row.wrapped) for row in transaction.execute(data_keys.select())}

    def _read_key_file(self) -> bytes:
        try:
            key = base64.b64decode(self._key_file.read_bytes())
        except OSError as error:
            raise Unavailable(
                f"The key file {self._key_file} can't be read: {error.strerror}. It unlocks this store's secrets, "
                "so it is never made anew. Restore it, or point CHECKREIN_KEY_FILE at it."
            ) from error
        except ValueError:
            key = b""
        if len(key) != 32:
            raise Unavailable(f"The key file {self._key_file} must hold 32 bytes in base64.")
        return key

    def _create_key_file(self) -> None:
        if self._key_file.exists():
            return
        try:
            self._key_file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with tempfile.NamedTemporaryFile(dir=self._key_file.parent) as draft:
                draft.write(base64.b64encode(os.urandom(32)) + b"\n")
                draft.flush()
                os.fsync(draft.fileno())
                # A link appears whole, and never replaces a key that another process has just made.
                with suppress(FileExistsError):
                    os.link(draft.name, self._key_file)
        except OSError as error:
            raise Unavailable(
                f"The key file {self._key_file} can't be created: {error.strerror}. Set CHECKREIN_KEY_FILE."
            ) from error
