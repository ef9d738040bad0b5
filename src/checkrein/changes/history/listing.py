"""The list of changes and of refusals, newest first."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

import sqlalchemy as sa

from checkrein.auth.permissions import authorize, may
from checkrein.auth.tokens import Principal, principals
from checkrein.changes.change import RESULTS, Change, find_change, has_result
from checkrein.changes.config import ChangesConfig
from checkrein.changes.registry import Registry
from checkrein.changes.runs import stored_run
from checkrein.changes.switch import switch_report, switch_state
from checkrein.changes.tables import NOT_DONE, changes, first_id_since, refusals
from checkrein.compat.answers import OF_EVERY_CHANGE
from checkrein.errors import BadInput
from checkrein.journal.records import Json
from checkrein.store.engine import Store, Transaction
from checkrein.store.paging import DEFAULT_LIMIT, check_limit, cursor_number, split_page
from checkrein.times import format_time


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

    def __post_init__(self) -> None:
        check_limit(self.limit)
        if self.result not in (None, *RESULTS):
            raise BadInput(f"result must be one of {', '.join(RESULTS)}.")
        for name in ("agent", "run", "kind", "acts_for"):
            if not (getattr(self, name) or "").isprintable():
                raise BadInput(f"{name} must be one line of printable text.")


class Listing:
    def __init__(self, store: Store, registry: Registry, config: ChangesConfig) -> None:
        self._store = store
        self._registry = registry
        self._config = config

    def overview(self, person: Principal, selection: Selection) -> Json:
        """A page of changes, with the switch. The newest refusals come with every page."""
        authorize(person, "view")
        newest = Selection(selection.agent, selection.run, since=selection.since, limit=selection.limit)
        with self._store.read() as transaction:
            switch = switch_state(transaction)
            page = self.changes_page(transaction, selection)
            refused = refusals_page(transaction, newest)
            held = count_held(transaction)
        return {
            "enabled": switch["enabled"],
            "can_decide": may(person, "undo"),
            "can_approve": may(person, "approve"),
            "changes": page["changes"],
            "refusals": refused["refusals"],
            "next_cursor": page["next_cursor"],
            "refusals_next_cursor": refused["next_cursor"],
            "switch": switch,
            "held": held,
        }

    def one(self, change_id: str) -> Json:
        with self._store.read() as transaction:
            return self.describe(transaction, [find_change(transaction, change_id)])[0]

    def several(self, person: Principal, change_ids: Sequence[int]) -> list[Json]:
        """Those that retention has removed are left out."""
        authorize(person, "view")
        query = changes.select().where(changes.c.id.in_(change_ids))
        with self._store.read() as transaction:
            return self.describe(transaction, [Change(*row) for row in transaction.execute(query)])

    def status(self) -> Json:
        """What every page shows: the switch, and how many calls wait for a person."""
        with self._store.read() as transaction:
            return {"switch": switch_report(transaction, None), "held": count_held(transaction)}

    def refusals(self, person: Principal, selection: Selection) -> Json:
        authorize(person, "view")
        with self._store.read() as transaction:
            return refusals_page(transaction, selection)

    def choices(self) -> dict[str, list[str]]:
        """The values worth offering as filters."""
        agents = sa.select(principals.c.name).where(principals.c.role == "agent").order_by(principals.c.name)
        with self._store.read() as transaction:
            return {
                "agent": list(transaction.execute(agents).scalars()),
                "kind": self._registry.kinds(),
                "result": list(RESULTS),
            }

    def changes_page(self, transaction: Transaction, selection: Selection) -> Json:
        is_rare = selection.result not in (None, "done")
        query = _selected(changes, selection, has_better_index=is_rare)
        if selection.kind is not None:
            query = query.where(_equals(changes.c.kind, selection.kind, by_index=not (is_rare or selection.run)))
        if selection.acts_for is not None:
            query = query.where(changes.c.acts_for == selection.acts_for)
        if selection.result is not None:
            query = query.where(has_result(selection.result, transaction.now))
            query = query if selection.result == "done" else query.where(NOT_DONE)
        elif selection.run is None:
            mostly_looking = [target.name for target in self._registry.targets() if target.applied_by_caller]
            query = query.where((changes.c.result != "unchanged") | changes.c.target.not_in(mostly_looking))
        found = [Change(*row) for row in transaction.execute(query)]
        page, next_cursor = split_page(found, selection.limit, lambda change: change.id)
        return {"changes": self.describe(transaction, page), "next_cursor": next_cursor}

    def describe(self, transaction: Transaction, page: Sequence[Change]) -> list[Json]:
        extra: dict[int, Json] = {}
        for name, of_target in groupby(sorted(page, key=lambda change: change.target), lambda change: change.target):
            if target := self._registry.target(name):
                extra |= target.list_fields(transaction, list(of_target))
        return [self._describe(change, transaction.now) | extra.get(change.id, {}) for change in page]

    def _describe(self, change: Change, now: datetime) -> Json:
        obstacle = change.undo_obstacle(now, self._config.undo_window)
        has_target = self._registry.target(change.target) is not None
        return {
            "id": str(change.id),
            "at": format_time(change.at),
            "agent": change.agent,
            "acts_for": change.acts_for,
            "run": change.run,
            "tool": change.tool,
            "kind": change.kind,
            "summary": change.summary,
            "evidence": change.evidence,
            "result": change.result_at(now),
            "message": change.message,
            "record_count": change.record_count,
            "undone_by": change.undone_by,
            "undone_at": change.undone_at and format_time(change.undone_at),
            "partly_undone": change.partial_seq is not None,
            "undo_unknown": change.restoring_by is not None and not change.is_leased(now),
            "can_undo": obstacle is None and has_target,
            "can_redo": has_target and change.redo_obstacle(now, self._config.undo_window) is None,
            "cannot_undo": change.cannot_undo,
            "expires_at": change.expires_at and format_time(change.expires_at),
            "decided_by": change.decided_by,
            "approvers": [name for one in change.requirements for name in one.approvers],
            "approved_by": [person.actor for person in change.approved_by],
            "approvals_needed": max(1, change.missing_approvals) if change.result_at(now) == "held" else 0,
            "no_undo_reason": obstacle and obstacle.message,
            "remarks": [],
            **OF_EVERY_CHANGE,
        }


def count_held(transaction: Transaction) -> int:
    waiting = sa.select(sa.func.count()).where(NOT_DONE, has_result("held", transaction.now))
    return int(transaction.execute(waiting).scalar_one())


def refusals_page(transaction: Transaction, selection: Selection) -> Json:
    found = transaction.execute(_selected(refusals, selection)).all()
    page, next_cursor = split_page(found, selection.limit, lambda row: row.id)
    described = [row._asdict() | {"id": str(row.id), "at": format_time(row.at)} for row in page]
    return {"refusals": described, "next_cursor": next_cursor}


def _equals(column: sa.ColumnElement[str], value: str, *, by_index: bool) -> sa.ColumnElement[bool]:
    """SQLite has no statistics here, and would as soon walk an agent's million changes as a run's hundred."""
    return (column if by_index else column.concat("")) == value


def _selected(table: sa.Table, selection: Selection, *, has_better_index: bool = False) -> sa.Select[Any]:
    query = table.select().order_by(table.c.id.desc()).limit(selection.limit + 1)
    if selection.agent is not None:
        query = query.where(_equals(table.c.agent, selection.agent, by_index=not (has_better_index or selection.run)))
    if selection.run is not None:
        query = query.where(table.c.run == stored_run(selection.run))
    if selection.since is not None:
        query = query.where(table.c.id >= first_id_since(table, selection.since))
    if selection.cursor is not None:
        query = query.where(table.c.id < cursor_number(selection.cursor))
    return query
