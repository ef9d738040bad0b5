"""Puts a call in the queue for a person."""

import hashlib
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from datetime import timedelta
from typing import Any

import msgspec
import sqlalchemy as sa
from msgspec.structs import replace

from checkrein.changes.approvals.previews import difference
from checkrein.changes.change import Change, find_change
from checkrein.changes.ledger import Ledger
from checkrein.changes.tables import NOT_DONE, changes
from checkrein.changes.target import Call, Plan, Scope
from checkrein.errors import Refused, Unavailable
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.records import Json, Records
from checkrein.redaction import mask
from checkrein.store.engine import Store, Transaction
from checkrein.times import format_time

MAX_HELD_PER_AGENT = 200
SUPERSEDER = "server:superseded"

_WHAT_NEXT = "Don't send it again: wait_for_change waits for the decision, and get_my_changes will show it."
_WAITING = sa.select(changes.c.id, changes.c.fingerprint, changes.c.expires_at).where(
    NOT_DONE,
    changes.c.result == sa.bindparam("result"),
    changes.c.agent.concat("") == sa.bindparam("agent"),  # So that the small index of results is the one used.
    changes.c.expires_at > sa.bindparam("now"),
)


class Holds:
    def __init__(self, store: Store, ledger: Ledger, lifetime: timedelta) -> None:
        self._store = store
        self._ledger = ledger
        self._lifetime = lifetime

    def hold(self, transaction: Transaction, called: Draft, plan: Plan, why: str, stale: Sequence[int]) -> Json:
        """`called` is the entry that the call would have had. The caller holds the agent's lock."""
        if plan.cannot_wait:
            raise Refused(
                "not_undoable" if plan.cannot_undo else "not_allowed",
                f"{why} {plan.cannot_wait} So it can't wait for a person: ask one to allow it by policy.",
            )
        agent, fingerprint = called.actor.removeprefix("agent:"), fingerprint_of(plan.call)
        waiting = [row for row in _waiting(transaction, agent, "held") if row[0] not in stale]
        if same := [row for row in waiting if row[1] == fingerprint]:
            change_id, _, expires_at = same[0]
        elif len(waiting) >= MAX_HELD_PER_AGENT:
            raise Refused(
                "over_budget",
                f"{agent} already has {MAX_HELD_PER_AGENT} calls waiting for a person. It lifts when one is decided.",
            )
        else:
            expires_at = transaction.now + self._lifetime
            details = {
                "summary": f"Proposed: {plan.summary}",
                "message": why,
                "fingerprint": fingerprint,
                "expires_at": format_time(expires_at),
                "volatile": [
                    {"kind": shape.kind, "scope": dict(shape.scope), "fields": list(fields)}
                    for shape, fields in (plan.volatile or {}).items()
                    if fields
                ],
            }
            details |= {"needs_connection": plan.needs_connection} if plan.needs_connection else {}
            held = replace(called, event=Event.ACTION_HELD, details=called.details | details)
            change_id = self._ledger.write(transaction, held, change="new").seq
        return {
            "status": "held",
            "change_id": str(change_id),
            "expires_at": format_time(expires_at),
            "message": f"Nothing has changed yet. {why} {_WHAT_NEXT}",
            **({"cannot_undo": mask(plan.cannot_undo)} if plan.cannot_undo else {}),
        }

    def approved(self, transaction: Transaction, agent: str, call: Call) -> int | None:
        """The change in which this very call was approved and not yet made. The caller holds the agent's lock."""
        fingerprint = fingerprint_of(call)
        same = [row[0] for row in _waiting(transaction, agent, "approved") if row[1] == fingerprint]
        return find_change(transaction, same[0], lock=True).id if same else None

    def stale(self, agent: str, plan: Plan, scope: Scope) -> list[int]:
        """The holds of this very call that could no longer be approved."""
        fingerprint = fingerprint_of(plan.call)
        with nullcontext(scope.store) if scope.store else self._store.read() as transaction:
            waiting = _waiting(transaction, agent, "held")
            same = [find_change(transaction, row[0]) for row in waiting if row[1] == fingerprint]
            return [change.id for change in same if mismatch(change, self.shown(transaction, change), plan)]

    def supersede(self, stale: Sequence[int], by: str) -> None:
        """Each in a transaction of its own, because a change's lock comes before its target's."""
        message = f"Its preview no longer held. The agent sent it again, and that is call {by}."
        for change_id in stale:
            # The new call is held whatever happens here, and a stale one can't be approved even if it stays.
            with suppress(Unavailable), self._store.write() as transaction:
                if find_change(transaction, change_id, lock=True).result_at(transaction.now) == "held":
                    superseded = Draft(Event.ACTION_DENIED, SUPERSEDER, {"message": message})
                    self._ledger.write(transaction, superseded, change=change_id)

    def shown(self, transaction: Transaction, change: Change) -> Records | None:
        """A held call's preview. None if it had none, or if that is damaged."""
        if change.record_count == 0:
            return {}
        return self._ledger.journal.records(transaction, change.id) if change.record_count else None


def _waiting(transaction: Transaction, agent: str, result: str) -> Sequence[Sequence[Any]]:
    return transaction.run(_WAITING, agent=agent, result=result, now=transaction.now)


def mismatch(change: Change, shown: Records | None, fresh: Plan) -> str | None:
    if fresh.cannot_undo and not change.cannot_undo:
        return "it could no longer be undone"
    return None if shown is None else difference(shown, fresh)


def fingerprint_of(call: Call) -> str:
    return hashlib.sha256(msgspec.json.encode([call.tool, call.arguments], order="sorted")).hexdigest()
