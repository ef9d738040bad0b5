"""What a rewind leaves in place, though whoever asks for it may expect that to go too."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

import sqlalchemy as sa

from checkrein.changes.change import Change
from checkrein.changes.history.change_range import ChangeRange
from checkrein.changes.tables import changes, first_id_since
from checkrein.store.engine import Transaction
from checkrein.text import counted, listed

_MARGIN = timedelta(minutes=5)


def rewind_notes(transaction: Transaction, change_range: ChangeRange, found: Sequence[Change]) -> Iterator[str]:
    if errors := [str(change.id) for change in found if change.result == "error"]:
        calls = counted(len(errors), "call")
        yield f"{calls} ended in an error, and may have had an effect that stays: {listed(errors, 10)}."
    if change_range.run is None or not found:
        return
    times = [time for change in found for time in (change.at, change.decided_at) if time]
    others = sa.select(changes.c.run, sa.func.count()).where(
        changes.c.agent == change_range.agent,
        changes.c.id >= first_id_since(changes, min(times) - _MARGIN),
        changes.c.at <= max(times) + _MARGIN,
        changes.c.run != change_range.run,
        changes.c.result == "done",
        changes.c.undone_by.is_(None),
    )
    if by_run := transaction.execute(others.group_by(changes.c.run).order_by(sa.func.min(changes.c.id))).all():
        count, runs = sum(count for _, count in by_run), listed([run for run, _ in by_run], 5)
        yield (
            f"Around that time, {change_range.agent} also made {counted(count, 'other change')}, "
            f"which this leaves in effect. See the run{'s' * (len(by_run) > 1)} {runs}."
        )
