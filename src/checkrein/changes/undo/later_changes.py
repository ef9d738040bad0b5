"""Finds the later changes that stand in the way of an undo or a redo, so that its refusal can name them."""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from checkrein.changes.change import Change
from checkrein.changes.compare import Conflict, differing_fields
from checkrein.changes.search.terms import record_id
from checkrein.changes.search.text_index import matches
from checkrein.changes.tables import changes
from checkrein.journal.journal import Journal
from checkrein.journal.records import RECORDS_PER_PAGE, RecordId, Row, Shape, Values
from checkrein.journal.sealing import masked_field
from checkrein.redaction import MASK
from checkrein.store.engine import Transaction

# These bound the cost of a refusal, so there may be later changes that aren't found.
_MOST_RECORDS = 20
_MOST_HITS_PER_RECORD = 20
_MOST_PAGES = 5


class Later(NamedTuple):
    changes: list[Change]
    """Newest first."""
    explain_all: bool
    """Undoing them would put back what was expected, in each conflicting record that was looked at."""


def later_changes(transaction: Transaction, journal: Journal, change: Change, conflicts: Sequence[Conflict]) -> Later:
    """Some of those that wrote a conflicting record after `change` did, and are still in effect."""
    sample = conflicts[:_MOST_RECORDS]
    histories = [next(matches(transaction, [_term(one)], _MOST_HITS_PER_RECORD), {}) for one in sample]
    # Ids don't give the order, since an approval or a redo takes effect long after its call.
    standing = changes.select().where(
        changes.c.id.in_({seq for history in histories for seq in history}),
        changes.c.target == change.target,
        changes.c.result == "done",
        changes.c.undone_by.is_(None),
        changes.c.applied_seq > change.last_seq,
    )
    rows = transaction.execute(standing.order_by(changes.c.applied_seq.desc())).all()
    # Each record as it would be, were the changes that have been found so far undone.
    images = {RecordId.of(one.shape, one.key): one.current for one in sample}
    found, pages_left, is_unbroken = dict[int, Change](), _MOST_PAGES, True
    for other in (Change(*row) for row in rows):
        # If a partial undo is in a record's history, it has restored that record.
        pages = {history[other.id] for history in histories if other.id in history and other.partial_seq not in history}
        for position in sorted(pages)[:pages_left]:
            pages_left -= 1
            for shape, (key, before, after) in _written(transaction, journal, other, position):
                if (record := RecordId.of(shape, key)) in images:
                    is_unbroken &= _are_same(shape, after, images[record])
                    found[other.id], images[record] = other, before
    is_back = all(_are_same(one.shape, one.expected, images[RecordId.of(one.shape, one.key)]) for one in sample)
    return Later(list(found.values()), is_unbroken and is_back)


def naming(later: Sequence[Change], conflict_count: int) -> str:
    """It doesn't say that they caused the conflict, since someone else may have been at work too."""
    what = "the same record" if conflict_count == 1 else "at least one of the same records"
    if len(later) == 1:
        return f"Change {later[0].id}, by {later[0].agent}, touched {what} later."
    *others, oldest = (f"{one.id} by {one.agent}" for one in later)
    return f"Several changes touched {what} later, including {', '.join(others)} and {oldest}."


def advice(transaction: Transaction, later: Sequence[Change], window: timedelta) -> str | None:
    if any(one.undo_obstacle(transaction.now, window) for one in later):
        return None
    return "Undo that first." if len(later) == 1 else "Undo those first, in that order."


def _term(conflict: Conflict) -> str:
    shape = conflict.shape
    named = zip(shape.key, conflict.key, strict=True)
    masked_key = tuple(MASK if name in shape.secret else masked_field(name, value) for name, value in named)
    return f"_{record_id(shape, masked_key)}"


def _written(transaction: Transaction, journal: Journal, change: Change, position: int) -> list[tuple[Shape, Row]]:
    """The index can't tell one secret key from another, and it also has the records that a change only relied on."""
    rows = journal.record_range(transaction, change.done_seq or 0, position, position + RECORDS_PER_PAGE, unseal=True)
    return [(shape, row) for shape, row in rows if row[1] != row[2]]


def _are_same(shape: Shape, one: Values | None, other: Values | None) -> bool:
    """They aren't if a table has gained or lost a column between them."""
    fit = all(image is None or len(image) == len(shape.fields) for image in (one, other))
    return fit and not differing_fields(shape, one, other)
