"""Counts over all changes and refusals, for monitoring."""

from dataclasses import dataclass

import sqlalchemy as sa

from checkrein.changes.change import has_result
from checkrein.changes.listing import count_held
from checkrein.changes.tables import NOT_DONE, changes, refusals
from checkrein.store.engine import Transaction


@dataclass(frozen=True, slots=True)
class Tally:
    changes: int
    refusals: dict[str, int]
    """By code."""
    held: int
    unknown: int


def tally(transaction: Transaction) -> Tally:
    count = sa.select(sa.func.count()).select_from(changes)
    by_code = sa.select(refusals.c.code, sa.func.sum(refusals.c.calls)).group_by(refusals.c.code)
    return Tally(
        transaction.execute(count).scalar_one(),
        {row[0]: int(row[1]) for row in transaction.execute(by_code)},
        count_held(transaction),
        transaction.execute(count.where(NOT_DONE, has_result("unknown", transaction.now))).scalar_one(),
    )
