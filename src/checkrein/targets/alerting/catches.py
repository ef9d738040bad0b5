"""The alerts that a mute change has muted: those its mute caught after the change, and before any undo."""

from collections.abc import Sequence

import msgspec
import sqlalchemy as sa

from checkrein.auth.permissions import require_person
from checkrein.auth.tokens import Principal
from checkrein.changes.change import Change, find_change
from checkrein.changes.tables import changes
from checkrein.errors import Refused
from checkrein.journal.records import Json
from checkrein.journal.sealing import shown
from checkrein.store.engine import Store, Transaction
from checkrein.store.paging import DEFAULT_LIMIT, check_limit, cursor_number, split_page
from checkrein.targets.alerting.alerts import describe_alert
from checkrein.targets.alerting.tables import alerts, catches
from checkrein.times import format_time

_NO_END = sa.literal_column(str(2**62), sa.BigInteger)


def _caught_before(seq: sa.ColumnElement[int]) -> sa.ColumnElement[int]:
    last = sa.select(catches.c.ordinal).where(catches.c.mute_id == changes.c.subject, catches.c.journal_seq < seq)
    last = last.order_by(catches.c.journal_seq.desc(), catches.c.ordinal.desc()).limit(1)
    return sa.func.coalesce(last.scalar_subquery(), 0)


_SPANS = sa.select(
    changes.c.id,
    _caught_before(changes.c.done_seq),
    _caught_before(sa.case((changes.c.undone_by.is_(None), _NO_END), else_=changes.c.applied_seq)),
).where(changes.c.id.in_(sa.bindparam("ids", expanding=True)))


def _is_finished_mute_change(change: Change) -> bool:
    return change.kind == "mute" and change.done_seq is not None


def count_catches(transaction: Transaction, listed: Sequence[Change]) -> dict[int, int]:
    ids = [change.id for change in listed if _is_finished_mute_change(change)]
    return {id_: last - first for id_, first, last in transaction.execute(_SPANS, {"ids": ids})}


class MutedAlerts:
    def __init__(self, store: Store) -> None:
        self._store = store

    def page(self, person: Principal, change_id: str, limit: int = DEFAULT_LIMIT, cursor: str | None = None) -> Json:
        """Newest first, with secrets masked."""
        require_person(person)
        check_limit(limit)
        with self._store.read() as transaction:
            change = find_change(transaction, change_id)
            if not _is_finished_mute_change(change):
                raise Refused("not_a_mute", f"Change {change.id} isn't a finished change to a mute.")
            _, first, last = transaction.execute(_SPANS, {"ids": [change.id]}).one()
            newest = last if cursor is None else min(last, cursor_number(cursor) - 1)
            query = (
                sa.select(alerts, catches.c.ordinal, catches.c.at)
                .join(catches, catches.c.alert_id == alerts.c.id)
                .where(catches.c.mute_id == change.subject, catches.c.ordinal > first, catches.c.ordinal <= newest)
                .order_by(catches.c.ordinal.desc())
            )
            found = transaction.execute(query.limit(limit + 1)).all()
        page, next_cursor = split_page(found, limit, lambda row: row.ordinal)
        described = [describe_alert(row, _masked_content) | {"muted_at": format_time(row.at)} for row in page]
        return {"alerts": described, "alerts_returned": len(page), "total": last - first, "next_cursor": next_cursor}


def _masked_content(stored: str) -> Json:
    content: Json = shown(msgspec.json.decode(stored))
    return content
