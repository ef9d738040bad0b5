"""Counts over all changes and refusals, for monitoring."""

import json
from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa

from checkrein.changes.change import has_result
from checkrein.changes.history.listing import count_held
from checkrein.changes.tables import NOT_DONE, changes, noted_totals, refusals
from checkrein.journal.journal import read_head
from checkrein.journal.records import Json
from checkrein.journal.removal import last_checkpoint
from checkrein.store.engine import Store, Transaction

NOTE_EVERY = 1000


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
    after, earlier = _latest_totals(transaction, up_to)
    count = sa.select(sa.func.count()).where(changes.c.id > after)
    by_code = sa.select(refusals.c.code, sa.func.sum(refusals.c.calls)).group_by(refusals.c.code)
    by_code = by_code.where(refusals.c.id > after)
    if up_to is not None:
        count, by_code = count.where(changes.c.id <= up_to), by_code.where(refusals.c.id <= up_to)
    refused = Counter(earlier["refusals"]) + Counter({row[0]: int(row[1]) for row in transaction.execute(by_code)})
    return {"changes": earlier["changes"] + transaction.execute(count).scalar_one(), "refusals": dict(refused)}


def note_totals(store: Store) -> None:
    """Keeps the entries that `totals` has to count few, without adding to the work of each change."""
    with store.read() as transaction:
        head, _ = read_head(transaction)
        if head - _latest_totals(transaction)[0] < NOTE_EVERY:
            return
        note = {"up_to": head, "totals": json.dumps(totals(transaction, head))}
    with store.write() as transaction:
        transaction.lock("noted totals")
        transaction.execute(noted_totals.delete())
        transaction.execute(noted_totals.insert(), note)


def _latest_totals(transaction: Transaction, up_to: int | None = None) -> tuple[int, Json]:
    checkpoint = last_checkpoint(transaction)
    pruned: Json = checkpoint.details if checkpoint else {"up_to": 0, "totals": {"changes": 0, "refusals": {}}}
    note = transaction.execute(noted_totals.select()).first()
    if note and note.up_to > pruned["up_to"] and (up_to is None or note.up_to <= up_to):
        return note.up_to, json.loads(note.totals)
    return pruned["up_to"], pruned["totals"]
