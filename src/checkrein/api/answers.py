"""What the Python API returns. The HTTP API sends the same types, and its OpenAPI description is made from them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, PlainSerializer, WithJsonSchema

from checkrein.times import format_time

Time = Annotated[
    datetime, PlainSerializer(format_time, when_used="json"), WithJsonSchema({"type": "string", "format": "date-time"})
]


class _Answer(BaseModel):
    """A target, or a later release, may add fields. They are kept, and can be read as attributes."""

    model_config = ConfigDict(extra="allow", frozen=True, use_attribute_docstrings=True, defer_build=True)


class CallAnswer(_Answer):
    """What an agent is told about a write. The tool's own answer is in the further fields."""

    status: str
    """`created`, `updated`, `deleted`, `done`, `unchanged` or `already_exists`; `held`; or, from begin, `running`."""
    change_id: str | None
    """None for a dry run."""
    message: str | None = None


class Change(_Answer):
    id: str
    at: Time
    agent: str
    acts_for: str | None = None
    """The person for whom the agent acted."""
    run: str
    tool: str
    kind: str
    summary: str
    evidence: str | None
    result: str
    """`done`, `unchanged`, `failed`, `error`, `running`, `unknown`, `held`, `approved`, `denied` or `expired`."""
    message: str | None
    """Why it is held, was denied or failed, or why its result is unknown."""
    record_count: int | None
    undone_by: str | None
    undone_at: Time | None
    partly_undone: bool
    undo_unknown: bool
    """An undo or a redo was begun, and its result isn't known."""
    can_undo: bool
    can_redo: bool
    no_undo_reason: str | None
    cannot_undo: str | None
    """Why it could never be undone."""
    expires_at: Time | None
    """Set if it was ever held for a person."""
    decided_by: str | None
    approvers: list[str] = []
    """The people or groups who may approve it. With none, any approver may."""
    requires: list[str] = []
    """What each rule that held it asks of its approvers, in words. All must be met."""
    approved_by: list[str] = []
    """Those who have approved it, before the approval that lets it run."""
    approvals_needed: int = 0
    """How many more it needs, while it is held."""
    muted_alerts: int | None = None
    """How many alerts it has kept from people, if it is a mute."""


class Record(_Answer):
    """An image is None where the record doesn't exist. Secrets are masked."""

    kind: str
    key: dict[str, Any]
    before: dict[str, Any] | None
    after: dict[str, Any] | None
    changed: list[str]
    now: dict[str, Any] | None = None
    changed_since: list[str] | None = None
    """The fields that someone has changed since. None if the target couldn't be read."""
    record_id: str
    """The same in every change that touches it. It names the record's history."""


class HistoryEvent(_Answer):
    seq: str
    at: Time
    event: str
    """Such as `held`, `approved`, `done`, `undone`, `redone` or `person_edited`."""
    by: str
    merged: bool
    message: str | None


class RecordEvent(HistoryEvent):
    summary: str
    record: Record
    change: Change | None
    """None for a person's edit, whose id is its `seq`."""
    undoes: str | None = None
    """The `seq` of the person's edit that this one took back."""


class RecordHistory(_Answer):
    record_id: str
    events: list[RecordEvent]
    next_cursor: str | None


class ChangeDetail(Change):
    history: list[HistoryEvent]
    found_count: int
    """How many records there are to page through: all, or those that a search found."""
    previous_cursor: str | None
    arguments: dict[str, Any] | None
    records: list[Record]
    is_preview: bool
    no_approve_reason: str | None = None
    """Why the person who asks can't approve it, while it is held."""
    now_error: str | None
    """Why the target couldn't be read."""
    next_cursor: str | None


class Refusal(_Answer):
    id: str
    at: Time
    agent: str
    tool: str
    code: str
    message: str
    calls: int
    """How many refusals it stands for, when an agent was looping."""
    evidence: str | None
    arguments: dict[str, Any] | None
    """What the agent tried, with secrets masked. None if they weren't kept."""


class RefusalList(_Answer):
    refusals: list[Refusal]
    next_cursor: str | None


class SwitchState(_Answer):
    enabled: bool
    running: list[str] = []
    """The ids of calls that had begun before it was switched off, and haven't ended."""


class ChangeList(_Answer):
    changes: list[Change]
    next_cursor: str | None
    refusals: list[Refusal]
    enabled: bool
    """Whether agents may change anything."""
    held: int
    """How many calls wait for a person."""
    can_decide: bool
    """Whether the person who asks is an administrator."""
    can_approve: bool = False


class Decision(_Answer):
    status: str
    """`undone`, `partly_undone`, `redone`, `approved` or `denied`. That of a dry run starts with `would_`.

    It is `held` after an approval, if the call needs another.
    """
    change_id: str
    summary: str
    message: str | None = None
    """Whatever differs from how it was."""
    left: list[str] = []
    """Why a partial undo left records alone, for the first 50 of them."""
    left_count: int = 0


class RewindStep(_Answer):
    id: str
    summary: str
    outcome: Literal["would_undo", "undone", "conflict", "not_reached", "unknown"]
    message: str | None = None


class Rewind(_Answer):
    status: Literal["rewound", "would_rewind", "refused", "stopped"]
    """`refused` means that nothing was touched, and `stopped` that it failed part way."""
    summary: str
    changes: list[RewindStep]
    undone: int
    conflicts: int
    notes: list[str] = []
    """What it leaves in place: calls that ended in an error, and the agent's other changes around that time."""
    plan: str
    """Pass a dry run's plan to the real rewind, and it refuses unless it would undo the same changes."""
    can_merge: bool = False
    """Of a refusal or a dry run: with `merge`, there would be no conflicts."""


class Problem(_Answer):
    status: Literal["refused", "error"]
    code: str
    message: str
