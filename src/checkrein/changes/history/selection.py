"""Which changes or refusals to list, and the queries that find them at a cost that doesn't grow with the store."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from checkrein.changes.change import RESULTS, has_result
from checkrein.changes.runs import stored_run
from checkrein.changes.search.terms import CHANGE, REFUSAL, exact_term, terms_to_find
from checkrein.changes.search.text_index import NO_END, matches
from checkrein.changes.tables import NOT_DONE, changes, first_id_since
from checkrein.errors import BadInput
from checkrein.store.engine import Transaction
from checkrein.store.paging import DEFAULT_LIMIT, check_limit, cursor_number

Rows = list[sa.Row[*tuple[Any, ...]]]


@dataclass(frozen=True, slots=True)
class Selection:
    """Which rows to list. `kind`, `result` and `acts_for` apply to changes only."""

    agent: str | None = None
    run: str | None = None
    kind: str | None = None
    result: str | None = None
    since: datetime | None = None
    limit: int = DEFAULT_LIMIT
    cursor: str | None = None
    acts_for: str | None = None
    until: datetime | None = None
    """Only those from before this time."""
    search: str | None = None
    """Whole words that must all be in the summary, the evidence, the arguments or a record's key or name."""

    def __post_init__(self) -> None:
        check_limit(self.limit)
        if self.result not in (None, *RESULTS):
            raise BadInput(f"result must be one of {', '.join(RESULTS)}.")
        for name in ("agent", "run", "kind", "acts_for"):
            if not (getattr(self, name) or "").isprintable():
                raise BadInput(f"{name} must be one line of printable text.")
        if self.since and self.until and self.until <= self.since:
            raise BadInput("until must be later than since.")
        if self.search is not None:
            terms_to_find(self.search)


def select(transaction: Transaction, table: sa.Table, selection: Selection, *also: sa.ColumnElement[bool]) -> Rows:
    """Newest first, and one more than the limit if there are more."""
    query = _filtered(table, selection, transaction.now).where(*also)
    query = query.order_by(table.c.id.desc()).limit(selection.limit + 1)
    low, high = _id_range(transaction, table, selection)
    if selection.search is None:
        query = query.where(table.c.id >= low) if low else query
        return list(transaction.execute(query.where(table.c.id < high) if high < NO_END else query))
    exact = {"agent": selection.agent, "run": selection.run and stored_run(selection.run)}
    exact |= {"kind": selection.kind} if table is changes else {}
    terms = {CHANGE if table is changes else REFUSAL, *terms_to_find(selection.search)}
    terms |= {exact_term(name, value) for name, value in exact.items() if value}
    found: Rows = []
    for ids in matches(transaction, terms, selection.limit + 1, low, high):
        found += transaction.execute(query.where(table.c.id.in_(ids)))
        if len(found) > selection.limit:
            break
    return found[: selection.limit + 1]


def _id_range(transaction: Transaction, table: sa.Table, selection: Selection) -> tuple[int, int]:
    def first_id(time: datetime | None, otherwise: int) -> int:
        if time is None:
            return otherwise
        return transaction.execute(sa.select(first_id_since(table, time))).scalar() or NO_END

    high = first_id(selection.until, NO_END)
    return first_id(selection.since, 0), high if selection.cursor is None else min(
        high, cursor_number(selection.cursor)
    )


def _filtered(table: sa.Table, selection: Selection, now: datetime) -> sa.Select[Any]:
    is_rare = table is changes and selection.result not in (None, "done")
    has_better_index = bool(is_rare or selection.run or selection.search)
    query = table.select()
    if selection.agent is not None:
        query = query.where(_equals(table.c.agent, selection.agent, by_index=not has_better_index))
    if selection.run is not None:
        query = query.where(_equals(table.c.run, stored_run(selection.run), by_index=not selection.search))
    if table is not changes:
        return query
    if selection.kind is not None:
        query = query.where(_equals(changes.c.kind, selection.kind, by_index=not has_better_index))
    if selection.acts_for is not None:
        query = query.where(changes.c.acts_for == selection.acts_for)
    if selection.result is not None:
        query = query.where(has_result(selection.result, now))
    return query.where(NOT_DONE) if is_rare else query


def _equals(column: sa.ColumnElement[str], value: str, *, by_index: bool) -> sa.ColumnElement[bool]:
    """SQLite has no statistics here, and would as soon walk an agent's million changes as a run's hundred."""
    return (column if by_index else column.concat("")) == value
