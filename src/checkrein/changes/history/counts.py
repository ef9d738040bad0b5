"""Counts over all changes and refusals, for monitoring."""

from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa

from checkrein.changes.change import has_result
from checkrein.changes.history.listing import count_held
from checkrein.changes.tables import NOT_DONE, changes, refusals
from checkrein.journal.records import Json
from checkrein.journal.removal import last_checkpoint
from checkrein.store.engine import Transaction


@dataclass(frozen=True, slots=True)
class Tally:
    changes: int
    refusals: dict[str, int]
    """By code."""
    held: int
    unknown: int


def tally(transaction: Transaction) -> Tally:
    unknown = sa.select(sa.func.count()).where(NOT_DONE, has_result("unknown", transaction.now))
    return Tally(**totals(transaction), held=count_held(transaction), unknown=transaction.execute(unknown).scalar_one())


def totals(transaction: Transaction, up_to: int | None = None) -> Json:
    """With all that retention has removed, since Prometheus takes a counter that falls for one that began anew."""
    checkpoint = last_checkpoint(transaction)
    earlier: Json = checkpoint.details["totals"] if checkpoint else {"changes": 0, "refusals": {}}
    count = sa.select(sa.func.count()).select_from(changes)
    by_code = sa.select(refusals.c.code, sa.func.sum(refusals.c.calls)).group_by(refusals.c.code)
    if up_to is not None:
        count, by_code = count.where(changes.c.id <= up_to), by_code.where(refusals.c.id <= up_to)
    refused = Counter(earlier["refusals"]) + Counter({row[0]: int(row[1]) for row in transaction.execute(by_code)})
    return {"changes": earlier["changes"] + transaction.execute(count).scalar_one(), "refusals": dict(refused)}
