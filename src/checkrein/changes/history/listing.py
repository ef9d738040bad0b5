"""The list of changes and of refusals, newest first."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby

import sqlalchemy as sa

from checkrein.auth.permissions import authorize, may
from checkrein.auth.tokens import Principal, principals
from checkrein.changes.approvals.counting import as_it_stands
from checkrein.changes.change import RESULTS, Change, find_change, has_result
from checkrein.changes.config import ChangesConfig
from checkrein.changes.history.selection import Selection as Selection
from checkrein.changes.history.selection import select
from checkrein.changes.registry import Registry
from checkrein.changes.switch import switch_report, switch_state
from checkrein.changes.tables import NOT_DONE, changes, refusals
from checkrein.compat.answers import OF_EVERY_CHANGE
from checkrein.journal.journal import stored_arguments
from checkrein.journal.records import Json
from checkrein.store.engine import Store, Transaction
from checkrein.store.paging import split_page
from checkrein.times import format_time


class Listing:
    def __init__(self, store: Store, registry: Registry, config: ChangesConfig) -> None:
        self._store = store
        self._registry = registry
        self._config = config

    def overview(self, person: Principal, selection: Selection) -> Json:
        """A page of changes, with the switch. The newest refusals come with every page."""
        authorize(person, "view")
        newest = replace(selection, cursor=None)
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
        also = []
        if selection.result is None and selection.run is None and selection.search is None:
            mostly_looking = [target.name for target in self._registry.targets() if target.applied_by_caller]
            also.append((changes.c.result != "unchanged") | changes.c.target.not_in(mostly_looking))
        found = [Change(*row) for row in select(transaction, changes, selection, *also)]
        page, next_cursor = split_page(found, selection.limit, lambda change: change.id)
        return {"changes": self.describe(transaction, page), "next_cursor": next_cursor}

    def describe(self, transaction: Transaction, page: Sequence[Change]) -> list[Json]:
        page = [as_it_stands(transaction, one) if one.approvals and one.result == "held" else one for one in page]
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
            "requires": [one.describe(change.acts_for) for one in change.requirements],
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
    found = select(transaction, refusals, selection)
    page, next_cursor = split_page(found, selection.limit, lambda row: row.id)
    tried = stored_arguments(transaction, [row.id for row in page])
    return {"refusals": [_refusal(row._asdict(), tried.get(row.id)) for row in page], "next_cursor": next_cursor}


def _refusal(columns: Json, arguments: Json | None) -> Json:
    """A very large call's arguments aren't kept, nor those of calls that were only counted."""
    evidence = (arguments or {}).get("evidence")
    return columns | {
        "id": str(columns["id"]),
        "at": format_time(columns["at"]),
        "evidence": evidence if isinstance(evidence, str) else None,
        "arguments": arguments and {name: one for name, one in arguments.items() if name not in ("evidence", "run")},
    }
