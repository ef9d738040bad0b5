"""Which approvals of a held call count, and towards what."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from checkrein.auth.principals import Principal, principals
from checkrein.auth.requirements import Requirement
from checkrein.changes.change import Change
from checkrein.changes.tables import change_events
from checkrein.journal.entries import Event
from checkrein.journal.journal import read_entry
from checkrein.journal.sealing import to_json
from checkrein.store.engine import Transaction

_EVENTS = sa.select(change_events.c.seq).filter_by(change_id=sa.bindparam("id")).order_by(change_events.c.seq)


def as_it_stands(transaction: Transaction, held: Change, today: Sequence[Requirement] = ()) -> Change:
    """With what today's policy asks besides, and without the approvals of people who have since been revoked."""
    standing = _standing(transaction, held) if held.approvals else []
    requirements = list(dict.fromkeys([*held.requirements, *today]))
    return replace(held, requires=to_json(requirements), approvals=to_json(standing))


def _standing(transaction: Transaction, held: Change) -> list[Principal]:
    """Letting a name back in doesn't revive its approval, which may have been given with a stolen token."""
    entries = filter(None, (read_entry(transaction, seq) for (seq,) in transaction.run(_EVENTS, id=held.id)))
    given_at = {entry.actor: entry.at for entry in entries if entry.event == Event.APPROVAL_GIVEN}
    accounts = principals.select().where(principals.c.name.in_([person.name for person in held.approved_by]))
    lapsed = {
        account.name
        for account in transaction.execute(accounts)
        if account.revoked_at or account.created_at > given_at.get(f"person:{account.name}", held.at)
    }
    return [person for person in held.approved_by if person.name not in lapsed]
