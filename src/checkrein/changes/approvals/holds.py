"""Puts a call in the queue for a person."""

import hashlib
from dataclasses import replace
from datetime import timedelta

import msgspec
import sqlalchemy as sa

from checkrein.changes.ledger import Ledger
from checkrein.changes.tables import NOT_DONE, changes
from checkrein.changes.target import Plan
from checkrein.errors import Refused
from checkrein.journal.entries import Event
from checkrein.journal.journal import Draft
from checkrein.journal.masking import mask
from checkrein.journal.records import Json
from checkrein.store.engine import Transaction
from checkrein.times import format_time

MAX_HELD_PER_AGENT = 200

_WAITING = sa.select(changes.c.fingerprint, changes.c.id, changes.c.expires_at).where(
    NOT_DONE,
    changes.c.result == "held",
    changes.c.agent.concat("") == sa.bindparam("agent"),  # So that the small index of results is the one used.
    changes.c.expires_at > sa.bindparam("now"),
)


def hold(transaction: Transaction, ledger: Ledger, called: Draft, plan: Plan, why: str, lifetime: timedelta) -> Json:
    """`called` is the entry that the call would have had. The caller holds the agent's lock."""
    if plan.cannot_wait:
        raise Refused(
            "not_undoable" if plan.cannot_undo else "not_allowed",
            f"{why} {plan.cannot_wait} So it can't wait for a person: ask one to allow it by policy.",
        )
    agent = called.actor.removeprefix("agent:")
    fingerprint = hashlib.sha256(msgspec.json.encode([plan.call.tool, plan.call.arguments], order="sorted")).hexdigest()
    waiting = {row[0]: row[1:] for row in transaction.run(_WAITING, agent=agent, now=transaction.now)}
    if fingerprint in waiting:
        change_id, expires_at = waiting[fingerprint]
    elif len(waiting) >= MAX_HELD_PER_AGENT:
        raise Refused(
            "over_budget",
            f"{agent} already has {MAX_HELD_PER_AGENT} calls waiting for a person. It lifts when one is decided.",
        )
    else:
        expires_at = transaction.now + lifetime
        details = called.details | {"message": why, "fingerprint": fingerprint, "expires_at": format_time(expires_at)}
        details["summary"] = f"Proposed: {plan.summary}"
        held = replace(called, event=Event.ACTION_HELD, details=details, records=plan.preview)
        change_id = ledger.write(transaction, held, change="new").seq
    return {
        "status": "held",
        "change_id": str(change_id),
        "expires_at": format_time(expires_at),
        "message": f"Nothing has changed yet. {why} Don't send it again: get_my_changes will show what is decided.",
        **({"cannot_undo": mask(plan.cannot_undo)} if plan.cannot_undo else {}),
    }
