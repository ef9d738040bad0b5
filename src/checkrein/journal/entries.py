"""An entry's header, which is hashed exactly as it is stored."""

import hashlib
from datetime import datetime
from enum import StrEnum

import msgspec

from checkrein.journal.records import Json

HEADER_VERSION = 2
"""In version 1, the text beside a change's records may repeat their secrets. See `old_entries`."""
GENESIS_HASH = "0" * 64


class Event(StrEnum):
    ACTION_HELD = "action_held"
    APPROVAL_GIVEN = "approval_given"
    ACTION_APPROVED = "action_approved"
    ACTION_DENIED = "action_denied"
    ACTION_CALLED = "action_called"
    ACTION_DONE = "action_done"
    ACTION_FAILED = "action_failed"
    ACTION_ERROR = "action_error"
    ACTION_UNKNOWN = "action_unknown"
    ACTION_UNDONE = "action_undone"
    ACTION_PARTLY_UNDONE = "action_partly_undone"
    ACTION_REDONE = "action_redone"
    RESTORE_STARTED = "restore_started"
    RESTORE_FAILED = "restore_failed"
    REFUSED = "refused"
    SWITCH_CHANGED = "switch_changed"
    PERSON_EDITED = "person_edited"
    CHECKPOINT = "checkpoint"
    RECORDS_ERASED = "records_erased"
    CONTENT_REMOVED = "content_removed"
    KEY_ROTATED = "key_rotated"
    TOKEN_ADDED = "token_added"
    TOKEN_REVOKED = "token_revoked"
    SIGN_IN_LINK_MADE = "sign_in_link_made"
    SIGNED_IN = "signed_in"
    AGENT_ADMITTED = "agent_admitted"
    READ = "read"


class RecordsDigest(msgspec.Struct, frozen=True):
    count: int
    digest: str


class Entry(msgspec.Struct, frozen=True, omit_defaults=True):
    version: int
    seq: int
    previous: str
    at: datetime
    event: Event
    actor: str
    details: Json
    change: int | None = None
    """The change that this entry is about. A change's id is the `seq` of its first entry."""
    arguments: str | None = None
    """The digest of the call's arguments."""
    records: RecordsDigest | None = None


decode_entry = msgspec.json.Decoder(Entry).decode


def hash_header(header: str) -> str:
    return hashlib.sha256(header.encode()).hexdigest()
