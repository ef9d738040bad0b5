"""Settings' ids, and digests by which things are compared."""

import hashlib
import secrets
import time

import msgspec

from checkrein.journal.records import Json

TURNED_OFF = "off:"


def subject_of(row_id: str, after: Json | None) -> str:
    """A change's subject. One that disables or deletes a mute isn't behind whatever that mute catches later."""
    return row_id if after and after.get("enabled", True) else f"{TURNED_OFF}{row_id}"


def new_id() -> str:
    """Sorts by creation, and is never used again, so that undo can put a deleted setting back under its own id."""
    return f"{time.time_ns() // 1000:013x}{secrets.token_hex(3)}"


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:32]
