"""The alerts that a change to a mute has muted. `attribution` decides which they are."""

from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from checkrein.auth.permissions import authorize
from checkrein.auth.tokens import Principal
from checkrein.changes.change import Change, find_change
from checkrein.changes.tables import changes
from checkrein.errors import Refused
from checkrein.journal.records import Json
from checkrein.journal.sealing import shown
from checkrein.store.engine import Store, Transaction
from checkrein.store.paging import DEFAULT_LIMIT, check_limit, cursor_number, split_page
from checkrein.targets.alerting.alerts import describe_alert
from checkrein.targets.alerting.tables import alerts, change_catches
from checkrein.times import format_time

_LAST = sa.select(sa.func.max(change_catches.c.ordinal)).where(change_catches.c.change_id == changes.c.id)
_COUNTS = sa.select(changes.c.id, sa.func.coalesce(_LAST.scalar_subquery(), 0)).where(
    changes.c.id.in_(sa.bindparam("ids", expanding=True))
)


def _is_finished_mute_change(change: Change) -> bool:
    return change.kind == "mute" and change.done_seq is not None


def count_catches(transaction: Transaction, listed: Sequence[Change]) -> dict[int, int]:
    ids = [change.id for change in listed if _is_finished_mute_change(change)]
    return {row[0]: row[1] for row in transaction.execute(_COUNTS, {"ids": ids})}


class MutedAlerts:
    def __init__(self, store: Store) -> None:
        self._store = store

    def page(self, person: Principal, change_id: str, limit: int = DEFAULT_LIMIT, cursor: str | None = None) -> Json:
        """Newest first, with secrets masked."""
        authorize(person, "view")
        check_limit(limit)
        with self._store.read() as transaction:
            change = find_change(transaction, change_id)
            if not _is_finished_mute_change(change):
                raise Refused("not_a_mute", f"Change {change.id} isn't a finished change to a mute.")
            total = count_catches(transaction, [change])[change.id]
            newest = total if cursor is None else cursor_number(cursor) - 1
            query = (
                sa.select(alerts, change_catches.c.ordinal, change_catches.c.at)
                .join(change_catches, change_catches.c.alert_id == alerts.c.id)
                .where(change_catches.c.change_id == change.id, change_catches.c.ordinal <= newest)
                .order_by(change_catches.c.ordinal.desc())
            )
            found = transaction.execute(query.limit(limit + 1)).all()
        page, next_cursor = split_page(found, limit, lambda row: row.ordinal)
        described = [describe_alert(row, _masked_content) | {"muted_at": format_time(row.at)} for row in page]
        return {"alerts": described, "alerts_returned": len(page), "total": total, "next_cursor": next_cursor}


def _masked_content(stored: str) -> Json:
    content: Json = shown(msgspec.json.decode(stored))
    return content
