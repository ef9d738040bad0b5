"""Encrypts the secret values inside JSON, leaving the rest readable.

A sealed value is the string `$sealed$<data key id>$<nonce and ciphertext, base64>$<masked text>`.
Of a long text, only the parts that are masked are encrypted, and the key's id ends in `+`.
"""

import base64
import os
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec
from cryptography.exceptions import InvalidTag

from checkrein.errors import Unavailable
from checkrein.journal.keys import Keyring
from checkrein.journal.records import Shape
from checkrein.redaction import MASK, hidden_parts, is_secret_name, mask, might_hold_secret, with_parts

PREFIX = "$sealed$"
_NONCE_BYTES = 12
_IN_PARTS = "+"
_SHORTEST_IN_PARTS = 1000
_SHORTEST_SECRET_NUMBER = 4


def to_json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def needs_sealing(encoded: bytes) -> bool:
    """False means that sealing would leave this JSON as it is."""
    return might_hold_secret(encoded) or PREFIX.encode() in encoded


@lru_cache(maxsize=1024)
def has_secret_field(shape: Shape) -> bool:
    return bool(shape.secret) or any(map(is_secret_name, shape.key + shape.fields))


def masked(value: Any, conceal: Callable[[str], str] | None = None) -> Any:
    """A value in clear, as it may be shown."""
    if conceal is None and not might_hold_secret(msgspec.json.encode(value)):
        return value
    return _hide_secrets(value, lambda _value, shown: shown, _masking_after(conceal))


def masked_field(name: str, value: Any) -> Any:
    return MASK if is_named_secret(name, value) else masked(value)


def shown(stored: Any) -> Any:
    """A stored value, as it may be shown. It needs no key."""
    return _map_sealed(stored, lambda sealed: sealed.split("$", 4)[-1])


class Sealer:
    def __init__(self, keyring: Keyring) -> None:
        self._keyring = keyring

    def dumps(self, value: Any, conceal: Callable[[str], str] | None = None) -> str:
        if conceal:
            return to_json(_hide_secrets(value, self._encrypt, _masking_after(conceal)))
        encoded = msgspec.json.encode(value)
        return to_json(self.seal(value)) if needs_sealing(encoded) else encoded.decode()

    def loads(self, stored: str) -> Any:
        value = msgspec.json.decode(stored)
        return self.unseal(value) if PREFIX in stored else value

    def seal(self, value: Any) -> Any:
        return _hide_secrets(value, self._encrypt)

    def seal_field(self, name: str, value: Any, *, secret: bool = False) -> Any:
        return self._encrypt(value, MASK) if secret or is_named_secret(name, value) else self.seal(value)

    def unseal(self, stored: Any) -> Any:
        return _map_sealed(stored, self._decrypt)

    def _encrypt(self, value: Any, shown: str) -> str:
        key_id, cipher = max(self._keyring.ciphers.items())
        nonce = os.urandom(_NONCE_BYTES)
        # Ciphertext neither compresses nor repeats, so one password mustn't turn a whole file into it.
        is_long = isinstance(value, str) and len(shown) >= _SHORTEST_IN_PARTS
        if is_long and with_parts(shown, parts := hidden_parts(value, shown)) == value:
            form, box = _IN_PARTS, cipher.encrypt(nonce, msgspec.json.encode(parts), shown.encode())
        else:
            form, box = "", cipher.encrypt(nonce, msgspec.json.encode(value), None)
        return f"{PREFIX}{key_id}{form}${base64.b64encode(nonce + box).decode()}${shown}"

    def _decrypt(self, sealed: str) -> Any:
        try:
            _, _, label, encoded, shown = sealed.split("$", 4)
            key_id, in_parts = int(label.removesuffix(_IN_PARTS)), label.endswith(_IN_PARTS)
            if key_id not in self._keyring.ciphers:
                self._keyring.refresh()
            box, cipher = base64.b64decode(encoded), self._keyring.ciphers[key_id]
            opened = cipher.decrypt(box[:_NONCE_BYTES], box[_NONCE_BYTES:], shown.encode() if in_parts else None)
            return with_parts(shown, msgspec.json.decode(opened)) if in_parts else msgspec.json.decode(opened)
        except (ValueError, KeyError, InvalidTag):
            raise Unavailable("A sealed value in the store is damaged. Run: checkrein verify") from None


def _masking_after(conceal: Callable[[str], str] | None) -> Callable[[str], str]:
    return mask if conceal is None else lambda text: mask(conceal(text))


def is_named_secret(name: str, value: Any) -> bool:
    return value not in (None, "", True, False) and is_secret_name(name)


def _hide_secrets(value: Any, hide: Callable[[Any, str], str], show: Callable[[str], str] = mask) -> Any:
    if isinstance(value, str):
        shown = show(value)
        # Text that only looks sealed is sealed too, so that the prefix is never ambiguous.
        return hide(value, shown) if shown != value or value.startswith(PREFIX) else value
    if isinstance(value, dict):
        return {
            _hide_secrets(name, hide): hide(item, MASK)
            if is_named_secret(name, item)
            else _hide_secrets(item, hide, show)
            for name, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_hide_secrets(item, hide, show) for item in value]
    if show is not mask and type(value) is int and len(digits := str(value)) >= _SHORTEST_SECRET_NUMBER:
        return hide(value, MASK) if show(digits) == MASK else value
    return value


def _map_sealed(value: Any, convert: Callable[[str], Any]) -> Any:
    if isinstance(value, str):
        return convert(value) if value.startswith(PREFIX) else value
    if isinstance(value, dict):
        return {_map_sealed(name, convert): _map_sealed(item, convert) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_sealed(item, convert) for item in value]
    return value
