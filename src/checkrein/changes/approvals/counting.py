"""Which approvals of a held call count, and towards what."""

from collections.abc import Sequence
from dataclasses import replace

import sqlalchemy as sa

from checkrein.auth.principals import principals
from checkrein.auth.requirements import Requirement
from checkrein.changes.change import Change
from checkrein.journal.sealing import to_json
from checkrein.store.engine import Transaction

_REVOKED = sa.select(principals.c.name).where(
    principals.c.name.in_(sa.bindparam("names", expanding=True)), principals.c.revoked_at.is_not(None)
)


def as_it_stands(transaction: Transaction, held: Change, today: Sequence[Requirement] = ()) -> Change:
    """With what today's policy asks besides, and without the approvals of people who have since been revoked."""
    names = [person.name for person in held.approved_by]
    revoked = set(transaction.execute(_REVOKED, {"names": names}).scalars()) if names else set()
    standing = [person for person in held.approved_by if person.name not in revoked]
    requirements = list(dict.fromkeys([*held.requirements, *today]))
    return replace(held, requires=to_json(requirements), approvals=to_json(standing))
